"""Kernels that reach one buffer through two views, which may overlap."""

from differential.rewriting.kernel import Case

VIEW = "memref<4x4xi64, strided<[?, ?], offset: ?>>"
_FLAT, _SQUARE, _BYTES = "memref<64xi64>", "memref<8x8xi64>", "memref<512xi8>"
_ORDERS = ["j, 3 - i", "j, i", "i, j", "3 - i, j", "i, 3 - j", "1, j"]


def _strided(row, column, offset):
    return f"memref<4x4xi64, strided<[{row}, {column}], offset: {offset}>>"


def _window(k, square):
    top, left = k.rng.choice([0, 0, 1, 4]), k.rng.choice([0, 1, 1, 4])
    type = _strided(8, 1, offset := top * 8 + left)
    text = f"memref.subview {square}[{top}, {left}] [4, 4] [1, 1] : {_SQUARE} to {type}"
    return k.define(text), type, (8, 1, offset)


def _viewed(k, way):
    """A view, its type, and its two strides and its offset among the elements of `%flat`."""
    rng = k.rng
    if way == "window":
        shaping = f"[[0, 1]] output_shape [8, 8] : {_FLAT} into {_SQUARE}"
        return _window(k, k.define(f"memref.expand_shape %flat {shaping}"))
    if way == "bytes":
        return _window(
            k, k.define(f"memref.view %bytes[{k.constant(0)}][] : {_BYTES} to {_SQUARE}")
        )
    if way == "transposed":
        made, type, (row, column, offset) = _viewed(k, "window")
        turned = _strided(column, row, offset)
        text = f"memref.transpose {made} (i, j) -> (j, i) : {type} to {turned}"
        return k.define(text), turned, (column, row, offset)
    layout = (*rng.choice([(4, 1), (8, 1), (1, 4), (8, 2), (2, 1)]), rng.choice([0, 0, 1, 5, 32]))
    given = "offset: [{2}], sizes: [4, 4], strides: [{0}, {1}]".format(*layout)
    type = _strided(*layout)
    return k.define(f"memref.reinterpret_cast %flat to {given} : {_FLAT} to {type}"), type, layout


def view(k):
    """A view of the type `VIEW`, with its strides and offset. It may come by a detour."""
    way = k.rng.choice(["window", "window", "bytes", "transposed", "reinterpreted"])
    made, type, layout = _viewed(k, way)
    made = k.define(f"memref.cast {made} : {type} to {VIEW}")
    match k.rng.choice(["none", "none", "call", "loop", "choice"]):
        case "call":
            name = f"@same{len(k.callees)}"
            head = f"func.func private {name}(%a: {VIEW}) -> {VIEW} {{"
            k.callees.append(f"{head}\nreturn %a : {VIEW}\n}}")
            made = k.define(f"func.call {name}({made}) : ({VIEW}) -> {VIEW}")
        case "loop":
            ranges, carried = f"{k.constant(0)} to %t step {k.constant(1)}", k.name()
            made = k.define(
                f"scf.for {k.name()} = {ranges} iter_args({carried} = {made}) -> ({VIEW}) {{\n"
                f"scf.yield {carried} : {VIEW} }}"
            )
        case "choice":
            other = k.define("memref.alloc() : memref<4x4xi64>")
            other = k.define(f"memref.cast {other} : memref<4x4xi64> to {VIEW}")
            is_positive = k.define(f"arith.cmpi sgt, %t, {k.constant(0)} : index")
            made = k.define(f"arith.select {is_positive}, {made}, {other} : {VIEW}")
    return made, layout


def two_views(k, work):
    """Has `work(source, target)` write its text, in `@f` or in a function that `@f` calls.

    Gives the layouts of the two, which may be one value.
    """
    k.write(f"%bytes = memref.alloc() : {_BYTES}")
    k.write(f"%flat = memref.view %bytes[{k.constant(0)}][] : {_BYTES} to {_FLAT}")
    k.each_index(
        [k.constant(64)],
        lambda at: k.write(f"memref.store {k.element(at)}, %flat[{at[0]}] : {_FLAT}"),
    )
    source, read = view(k)
    target, written = (source, read) if k.chance(0.3) else view(k)
    if k.chance(0.5):
        k.write(work(source, target))
    else:
        head = f"func.func private @work(%source: {VIEW}, %target: {VIEW}) {{"
        k.callees.append(f"{head}\n{work('%source', '%target')}\nreturn\n}}")
        k.write(f"func.call @work({source}, {target}) : ({VIEW}, {VIEW}) -> ()")
    return read, written


def overlapping(k, seed):
    order = k.rng.choice(_ORDERS)

    def work(source, target):
        return f"""linalg.generic {{
indexing_maps = [affine_map<(i, j) -> ({order})>, affine_map<(i, j) -> (i, j)>],
iterator_types = ["parallel", "parallel"]}} ins({source} : {VIEW}) outs({target} : {VIEW}) {{
^bb0(%in: i64, %old: i64):
%twice = arith.addi %old, %old : i64
%new = arith.addi %twice, %in : i64
linalg.yield %new : i64
}}"""

    two_views(k, work)
    k.emit_all("%flat", _FLAT)
    return Case(seed, k.text, k.passes(f"tile={k.rng.choice(['2,2', '0,2', '3,1'])}"), [(0, 0, 1)])
