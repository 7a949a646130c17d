"""Makes text that MLIR 22 has printed ready to run: none of its passes lowers a pack, and a
parallel loop that runs forwards hides its races."""

import itertools
import re

from differential.builder import listed

_PACK = re.compile(
    r"(?P<result>%\S+) = linalg\.(?P<kind>pack|unpack) (?P<source>%\S+) "
    r"(?:padding_value\((?P<padding>\S+) : i64\) )?(?:outer_dims_perm = \[(?P<order>.*?)\] )?"
    r"inner_dims_pos = \[(?P<dims>.*?)\] inner_tiles = \[(?P<tiles>.*?)\] "
    r"into (?P<target>%\S+) : (?P<old>\S+) -> (?P<new>\S+)"
)
_PARALLEL = re.compile(r"scf\.parallel \((%\w+)\) = \((\S+)\) to \((\S+)\) step \((\S+)\)(.*)")


def _numbers(text):
    return [int(each) for each in re.findall(r"\d+", text or "")]


def _element_by_element(op):
    lines, names = [], (f"%p{op.start()}_{count}" for count in itertools.count())

    def define(text):
        lines.append(f"{(name := next(names))} = {text}")
        return name

    def size(role, type, dim):
        return define(f"tensor.dim {op[role]}, {define(f'arith.constant {dim} : index')} : {type}")

    def applied(formula):
        dims = listed(f"d{at}" for at in range(len(indices)))
        return define(f"affine.apply affine_map<({dims}) -> ({formula})>({listed(indices)})")

    shape = op["new"].removeprefix("tensor<").split("x")[:-1]
    indices = [next(names) for _ in shape]
    tiles = dict(zip(_numbers(op["dims"]), _numbers(op["tiles"]), strict=True))
    rank = len(shape) - len(tiles) * (op["kind"] == "pack")
    order = _numbers(op["order"]) or list(range(rank))
    dynamic = [size("target", op["new"], dim) for dim, n in enumerate(shape) if n == "?"]
    lines.append(f"{op['result']} = tensor.generate {listed(dynamic)} {{")
    lines.append(f"^bb0({listed(f'{index}: index' for index in indices)}):")
    if op["kind"] == "unpack":
        formulas = [f"d{dim} floordiv {tiles.get(dim, 1)}" for dim in order]
        formulas += [f"d{dim} mod {tile}" for dim, tile in tiles.items()]
    else:
        formulas = [f"d{order.index(dim)}" for dim in range(rank)]
        for at, (dim, tile) in enumerate(tiles.items(), rank):
            formulas[dim] += f" * {tile} + d{at}"
    places = [applied(formula) for formula in formulas]
    read = f"tensor.extract {op['source']}[{listed(places)}] : {op['old']}"
    if op["padding"]:
        a, b = (
            define(f"arith.cmpi slt, {places[dim]}, {size('source', op['old'], dim)} : index")
            for dim in (min(tiles), max(tiles))
        )
        value = define(f"scf.if {define(f'arith.andi {a}, {b} : i1')} -> i64 {{")
        lines.append(f"scf.yield {define(read)} : i64")
        lines.append(f"}} else {{\nscf.yield {op['padding']} : i64\n}}")
    else:
        value = define(read)
    return "\n".join([*lines, f"tensor.yield {value} : i64", f"}} : {op['new']}"])


def without_packs(text):
    return _PACK.sub(_element_by_element, text)


def backwards(text):
    """Each `scf.parallel`, whose step is 1, counts down."""

    def mirrored(loop):
        counter, lower, upper, step, rest = loop.groups()
        mirror = "affine_map<(i, lower, upper) -> (upper - 1 - i + lower)>"
        return (
            f"scf.parallel ({counter}_up) = ({lower}) to ({upper}) step ({step}){rest}\n"
            f"{counter} = affine.apply {mirror}({counter}_up, {lower}, {upper})"
        )

    return _PARALLEL.sub(mirrored, text)
