"""Loop transformations, done with no regard to whether they are legal, and slips in them."""

import itertools
from dataclasses import replace

from differential.pairs.kernels import Cell, For, If, Store, substituted


def _is_plain(loop):
    return loop.step == "1" and len(loop.lowers) == len(loop.uppers) == 1 and not loop.register


def _inner(loop):
    """The one loop that is its whole body, if the two form a box."""
    (inner, *rest) = loop.body
    is_box = (
        not rest
        and isinstance(inner, For)
        and substituted(inner.uppers + inner.lowers, loop.var, "0") == inner.uppers + inner.lowers
    )
    return inner if is_box and not loop.register else None


def tile(rng, loop, fresh):
    width, (lower,), (upper,) = rng.choice(["2", "3", "4", "t"]), loop.lowers, loop.uppers
    if rng.random() < 0.5:
        point = replace(loop, lowers=(fresh,), uppers=(f"{fresh} + {width}", upper))
        return [For(fresh, (lower,), (upper,), (point,), width)]
    start = f"{lower} + {fresh} * {width}"
    body = substituted(loop.body, loop.var, f"{start} + {loop.var}")
    point = For(loop.var, ("0",), (width, f"{upper} - ({start})"), body)
    return [For(fresh, ("0",), (f"({upper} - ({lower})) ceildiv {width}",), (point,))]


def tile_outward(rng, loop, fresh):
    if (inner := _inner(loop)) is not None and _is_plain(inner):
        (tiles,) = tile(rng, inner, fresh)
        return [replace(tiles, body=(replace(loop, body=tiles.body),))]


def unroll(rng, loop, _):
    count, (lower,), (upper,) = rng.choice([2, 3]), loop.lowers, loop.uppers
    end = f"{lower} + ({upper} - ({lower})) floordiv {count} * {count}"
    body = sum((substituted(loop.body, loop.var, f"{loop.var} + {k}") for k in range(count)), ())
    return [For(loop.var, (lower,), (end,), body, str(count)), replace(loop, lowers=(lower, end))]


def interchange(_, loop, __):
    if (inner := _inner(loop)) is not None and not inner.register:
        return [replace(inner, body=(replace(loop, body=inner.body),))]


def reverse(_, loop, __):
    mirrored = f"{loop.lowers[0]} + {loop.uppers[0]} - 1 - {loop.var}"
    return [replace(loop, body=substituted(loop.body, loop.var, mirrored))]


def shift(rng, loop, _):
    by = rng.choice(["1", "5", "m"])
    ends = {name: (f"{getattr(loop, name)[0]} + {by}",) for name in ("lowers", "uppers")}
    return [replace(loop, **ends, body=substituted(loop.body, loop.var, f"{loop.var} - {by}"))]


def peel(rng, loop, _):
    cut = rng.choice([f"{loop.lowers[0]} + 1", f"{loop.uppers[0]} - 2", "t"])
    return [replace(loop, uppers=(*loop.uppers, cut)), replace(loop, lowers=(*loop.lowers, cut))]


def distribute(_, loop, __):
    return [replace(loop, body=(each,)) for each in loop.body] if len(loop.body) > 1 else None


def coalesce(_, loop, fresh):
    if (inner := _inner(loop)) is not None and _is_plain(inner) and inner.uppers == ("m",):
        if loop.lowers == inner.lowers == ("0",) and loop.uppers == ("n",):
            body = substituted(inner.body, inner.var, f"{fresh} mod m")
            body = substituted(body, loop.var, f"{fresh} floordiv m")
            return [For(fresh, ("0",), ("n * m",), body)]


def parallelize(_, loop, __):
    return [replace(loop, is_parallel=True)]


def keep_in_register(_, loop, __):
    if all(isinstance(each, Store) for each in loop.body):
        cell = loop.body[0].cell
        if substituted(cell, loop.var, "0") == cell:
            test = f"{loop.uppers[0]} - ({loop.lowers[0]}) - 1"
            return [If(test, (replace(loop, register=cell, is_parallel=False),))]


def through_buffer(_, loop, __):
    if isinstance(last := loop.body[-1], Store) and last.cell.array != "v":
        cell = Cell("w", last.cell.subscripts)
        return [
            replace(loop, body=(*loop.body[:-1], Store(cell, last.value), Store(last.cell, cell)))
        ]


def commute(_, loop, __):
    if isinstance(last := loop.body[-1], Store) and isinstance(last.value, tuple):
        name, a, b = last.value
        return [replace(loop, body=(*loop.body[:-1], Store(last.cell, (name, b, a))))]


def slip(rng, loop, _):
    kind, off = rng.randrange(5), rng.choice(["+ 1", "- 1"])
    if kind == 0:
        return [replace(loop, uppers=(f"{loop.uppers[0]} {off}", *loop.uppers[1:]))]
    if kind == 1:
        return [replace(loop, lowers=(*loop.lowers[:-1], f"{loop.lowers[-1]} {off}"))]
    if kind == 2:
        return [replace(loop, uppers=loop.uppers[:1] if loop.uppers[1:] else (*loop.uppers, "11"))]
    at = rng.randrange(len(loop.body))
    moved = [substituted(loop.body[at], loop.var, f"{loop.var} {off}")] if kind == 3 else []
    return [replace(loop, body=(*loop.body[:at], *moved, *loop.body[at + 1 :]))]


CHANGES = [tile, tile, tile_outward, unroll, interchange, reverse, shift, peel, distribute]
CHANGES += [coalesce, parallelize, keep_in_register, through_buffer, commute]


def _loops(body):
    for each in body:
        if isinstance(each, For):
            yield each
        if not isinstance(each, Store):
            yield from _loops(each.body)


def _with(body, old, new):
    parts = (
        new
        if each is old
        else [each if isinstance(each, Store) else replace(each, body=_with(each.body, old, new))]
        for each in body
    )
    return tuple(itertools.chain.from_iterable(parts))


def changed(rng, body, count, has_slip):
    names = (f"p{number}" for number in itertools.count())
    for _ in range(40):
        plain = [loop for loop in _loops(body) if _is_plain(loop)]
        if (
            count
            and plain
            and (new := rng.choice(CHANGES)(rng, old := rng.choice(plain), next(names)))
        ):
            body, count = _with(body, old, new), count - 1
    if has_slip:
        old = rng.choice(list(_loops(body)))
        body = _with(body, old, slip(rng, old, None))
    return body
