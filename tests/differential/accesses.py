"""Loads, stores and transfers, at indices that are often just in bounds or just out."""

from differential.builder import listed
from differential.integers import arithmetic, binary, cast, compare
from differential.program import BOUNDS, INVALID, NO_EVIDENCE, bits
from differential.shaped import pick, size_of, zero


def _index(b, value, dim):
    x = arithmetic(b) if b.chance(0.25) else b.any_integer()
    way = b.rng.choice(["as it is"] * 3 + ["remainder"] * 2 + ["clamped", "chosen", "constant"])
    if way == "constant":
        return b.constant(b.rng.randint(-2, 4))
    if way == "as it is":
        return cast(b, x)
    if value.shape[dim]:
        size = b.constant(value.shape[dim], x.kind)
    else:
        size = cast(b, size_of(b, value, dim), x.kind)
    if way == "remainder":
        if b.chance(0.4):
            x = binary(b, "maxsi", x, b.constant(0, x.kind))
            # As a hash does: only a wrap makes it negative.
            factor = b.constant(b.rng.randrange(1 << min(bits(x.kind), 32) - 1), x.kind)
            x = binary(b, b.rng.choice(["addi", "muli", "muli"]), x, factor)
            return cast(b, binary(b, "remsi", x, size))
        return cast(b, binary(b, b.rng.choice(["remsi", "remui"]), x, size))
    if way == "chosen":
        fits, first = compare(b, b.rng.choice(["ult", "slt"]), x, size), b.constant(0, x.kind)
        return cast(b, b.define(x.kind, f"arith.select {fits}, {x}, {first} : {x.kind}"))
    last = binary(b, "subi", size, b.constant(1, x.kind))
    if b.chance(0.7):
        x = binary(b, "maxsi", x, b.constant(0, x.kind))
    return cast(b, binary(b, b.rng.choice(["minsi", "minui", "andi"]), x, last))


def _indices(b, value):
    return [_index(b, value, dim) for dim in range(len(value.shape))]


def _point_fault(indices, sizes):
    return None if all(0 <= at < n for at, n in zip(indices, sizes, strict=True)) else BOUNDS


def element(b):
    value = pick(b)
    indices, stored = _indices(b, value), zero(b) if b.chance(0.3) else None
    place = f"{value}[{listed(indices)}] : {value.type}"
    b.check(_point_fault, indices, value.sizes, is_access=True)
    if value.kind == "memref":
        text = f"memref.store {stored}, " if stored else f"{b.name('%e')} = memref.load "
    else:
        text = f"{b.name('%e')} = tensor.{f'insert {stored} into' if stored else 'extract'} "
    b.write(text + place, "")


def affine_element(b):
    value = pick(b, "memref")
    terms, indices = [], []
    for _ in value.shape:
        x = b.recent(lambda each: each.role == "dim") or b.recent(lambda each: each.role)
        x = x or b.constant(1)
        scale, shift = b.rng.choice([1, 1, 1, 2, -1]), b.rng.choice([0, 0, 0, 1, -1, 3])
        terms.append(f"{x if x.role == 'dim' else f'symbol({x})'} * {scale} + {shift}")
        indices.append([x, scale, shift])
    b.expect(lambda found: all(abs(x) < 2**60 for x, _, _ in found), indices)
    b.check(
        lambda found, sizes: _point_fault([x * k + c for x, k, c in found], sizes),
        indices,
        value.sizes,
        is_access=True,
    )
    b.write(f"{b.name('%e')} = affine.load {value}[{listed(terms)}] : {value.type}", "")


def _vector(b, lanes):
    name = b.name("%v")
    b.write(f"{name} = arith.constant dense<0.0> : vector<{lanes}xf32>", "")
    return name


def vector_access(b):
    value, lanes = pick(b, "memref", dense=True), b.rng.choice([2, 4])
    indices, stored = _indices(b, value), _vector(b, lanes) if b.chance(0.4) else None

    def fault(at, sizes):
        if at[-1] + lanes <= sizes[-1] or _point_fault(at, sizes):
            return _point_fault(at, sizes)
        # What a load past the end of a row does depends on the target.
        return BOUNDS if len(at) == 1 else NO_EVIDENCE

    b.check(fault, indices, value.sizes, is_access=True)
    place = f"{value}[{listed(indices)}] : {value.type}, vector<{lanes}xf32>"
    if not stored:
        b.write(f"{b.name('%e')} = vector.load {place}", "")
    else:
        b.write(f"vector.store {stored}, {place}", "")


def transfer(b):
    value, lanes, in_bounds = pick(b, dense=True), b.rng.choice([2, 4]), b.chance(0.4)
    indices, filler, vector = _indices(b, value), zero(b), f"vector<{lanes}xf32>"
    along = b.rng.randrange(len(indices))
    active, mask = lanes, ""
    if b.chance(0.3):
        active, mask = b.operand(), f", {b.name('%mask')}"
        b.expect(lambda count: abs(count) < 2**31, active)
        b.write(f"{mask[2:]} = vector.create_mask {active} : vector<{lanes}xi1>", "")
    dims = listed(f"d{dim}" for dim in range(len(indices)))
    options = f"in_bounds = [{str(in_bounds).lower()}]"
    options += f", permutation_map = affine_map<({dims}) -> (d{along})>"
    place = f"{value}[{listed(indices)}]"
    if b.chance(0.5):
        text = f"{b.name('%e')} = vector.transfer_read {place}, {filler}{mask} {{{options}}}"
        text += f" : {value.type}, {vector}"
    else:
        text = f"{b.name('%e')} = " * (value.kind == "tensor")
        text += f"vector.transfer_write {_vector(b, lanes)}, {place}{mask} {{{options}}}"
        text += f" : {vector}, {value.type}"

    def fault(at, sizes, count):
        start, size = at.pop(along), sizes.pop(along)

        def leaves(width):
            return _point_fault(at, sizes) or start < 0 or (in_bounds and start + width > size)

        if not leaves(lanes):
            return None
        # Lanes that are masked off break the promise of `in_bounds`, but touch nothing.
        return BOUNDS if count > 0 and leaves(min(count, lanes)) else NO_EVIDENCE

    b.check(fault, indices, value.sizes, active, is_access=True)
    b.write(text, "")


def _compared_mask(b, lanes):
    """The flags `start + lane < end`, or the like, and a function of the two that gives them."""
    start, end, relation = b.operand(), b.operand(), b.rng.choice(["slt", "slt", "ult", "sge"])
    b.expect(lambda *numbers: max(map(abs, numbers)) < 2**60, start, end)
    steps, starts, sums, ends, mask = (b.name("%v") for _ in range(5))
    kind = f"vector<{lanes}xindex>"
    b.write(f"{steps} = vector.step : {kind}", "")
    b.write(f"{starts} = vector.broadcast {start} : index to {kind}", "")
    b.write(f"{sums} = arith.addi {starts}, {steps} : {kind}", "")
    b.write(f"{ends} = vector.broadcast {end} : index to {kind}", "")
    b.write(f"{mask} = arith.cmpi {relation}, {sums}, {ends} : {kind}", "")
    holds = {
        "slt": lambda x, y: x < y,
        "sge": lambda x, y: x >= y,
        "ult": lambda x, y: x % 2**64 < y % 2**64,
    }[relation]
    return mask, steps, [start, end], lambda x, y: [n for n in range(lanes) if holds(x + n, y)]


def masked_access(b):
    """Lanes side by side, or spread out by a gather or a scatter, under a mask of comparisons."""
    value, lanes = pick(b, "memref", dense=True), b.rng.choice([2, 4])
    mask, steps, ends, active = _compared_mask(b, lanes)
    indices, data = _indices(b, value), _vector(b, lanes)
    if b.chance(0.5) and len(indices) == 1:
        indices = [ends[0]]
    place, kinds, spread = f"{value}[{listed(indices)}]", value.type, b.rng.choice([None, 2, -1])
    if spread:
        factor, offsets, kind = b.name("%v"), b.name("%v"), f"vector<{lanes}xindex>"
        b.write(f"{factor} = arith.constant dense<{spread}> : {kind}", "")
        b.write(f"{offsets} = arith.muli {steps}, {factor} : {kind}", "")
        place, kinds = f"{place}[{offsets}]", f"{kinds}, {kind}"

    def fault(at, sizes, numbers):
        reached = [[*at[:-1], at[-1] + lane * (spread or 1)] for lane in active(*numbers)]
        if not any(_point_fault(each, sizes) for each in reached):
            return None
        # A lane past the end of a row is in the next one.
        return BOUNDS if len(at) == 1 else NO_EVIDENCE

    b.check(fault, indices, value.sizes, ends, is_access=True)
    rest = f"{place}, {mask}, {data} : {kinds}, vector<{lanes}xi1>, vector<{lanes}xf32>"
    if b.chance(0.5):
        b.write(f"vector.{'scatter' if spread else 'maskedstore'} {rest}", "")
    else:
        name = "gather" if spread else "maskedload"
        b.write(f"{b.name('%e')} = vector.{name} {rest} into vector<{lanes}xf32>", "")


def table(b):
    """Picks one of two integers out of a small tensor, as shape computations do."""
    first, at = b.any_integer(), b.operand()
    second, kind, name = b.operand(first.kind), first.kind, b.name("%table")
    b.write(f"{name} = tensor.from_elements {first}, {second} : tensor<2x{kind}>", "")
    result = b.fresh(kind)
    b.write_twin(f"{name} = arith.index_cast {at} : index to i1")
    b.check(lambda i: None if 0 <= i < 2 else INVALID, at, is_access=True)
    b.write(
        f"{result} = tensor.extract {name}[{at}] : tensor<2x{kind}>",
        f"{result} = arith.select {name}, {second}, {first} : {kind}",
    )
    b.show(result)


STATEMENTS = {element: 14, affine_element: 2, table: 0.7, vector_access: 1.5, transfer: 3}
