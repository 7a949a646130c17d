"""Writes slices of tensors and buffers, and the loops over the tiles that they are cut for."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from affine import Expr
from inference._frontends.mlir.reading.bindings import MlirOp
from inference._rewriting.editing.affine_forms import term
from inference._rewriting.editing.copying import types_of
from inference._rewriting.editing.splice import shift
from inference._rewriting.editing.type_text import element_of, sizes_of, with_sizes
from inference._rewriting.editing.values import Line, Ssa, listed
from inference._rewriting.editing.view_types import slice_type
from inference._rewriting.emitting.emitter import Emitter
from inference._values.known import Shaped


def size_of(emitter: Emitter, value: Ssa, dim: int) -> Expr:
    """A local formula for one size of a tensor or a buffer."""
    if isinstance(value.known, Shaped):
        formula = emitter.body.simplified(emitter.op, value.known.type.shape[dim])
        if formula.constant is not None:
            return formula
        if found := emitter.body.available.find(("index", formula)):
            return term(found)
    return term(emitter.measured(value, dim))


def shape_of(emitter: Emitter, value: Ssa) -> list[Expr]:
    return [size_of(emitter, value, dim) for dim in range(len(sizes_of(value.type) or ()))]


def _accepted(emitter: Emitter, whole: Ssa, offsets: Sequence[Expr]) -> list[Expr]:
    """MLIR refuses a static offset past the last element, even that of an empty slice. So such an
    offset becomes a value."""
    return [
        emitter.affine(e).variable if n is not None and (e - n).constant == 0 else e
        for e, n in zip(offsets, sizes_of(whole.type) or (), strict=True)
    ]


def _box(emitter: Emitter, offsets: Sequence[Expr], sizes: Sequence[Expr]) -> str:
    entries = emitter.entries
    lists = entries(offsets, "%offset"), entries(sizes, "%size"), listed([1] * len(sizes))
    return " ".join(f"[{each}]" for each in lists)


def empty(emitter: Emitter, like: str, sizes: Sequence[Expr], hint: str) -> Ssa:
    type = with_sizes(like, [size.constant for size in sizes])
    given = emitter.entries([size for size in sizes if size.constant is None], "%size")
    return emitter.define(
        f"tensor.empty({given}) : {emitter.editor.aliases.spelled(type)}", type, hint
    )


def sliced(
    emitter: Emitter, value: Ssa, offsets: Sequence[Expr], sizes: Sequence[Expr], hint: str
) -> Ssa:
    if value.maker is not None and value.maker.name == "tensor.empty":
        return empty(emitter, value.type, sizes, hint)
    offsets = _accepted(emitter, value, offsets)
    start, shape = (tuple(e.constant for e in each) for each in (offsets, sizes))
    type = slice_type(value.type, start, shape, (1,) * len(sizes), range(len(sizes)))
    name = "tensor.extract_slice" if type.startswith("tensor") else "memref.subview"
    spelled = emitter.editor.aliases.spelled
    types = f"{spelled(value.type)} to {spelled(type)}"
    return emitter.define(f"{name} {value}{_box(emitter, offsets, sizes)} : {types}", type, hint)


def inserted(
    emitter: Emitter, part: Ssa, whole: Ssa, offsets: Sequence[Expr], sizes: Sequence[Expr]
) -> Ssa:
    offsets, spelled = _accepted(emitter, whole, offsets), emitter.editor.aliases.spelled
    types = f"{spelled(part.type)} into {spelled(whole.type)}"
    text = f"tensor.insert_slice {part} into {whole}{_box(emitter, offsets, sizes)} : {types}"
    return emitter.define(text, whole.type, "%inserted")


def as_type(emitter: Emitter, value: Ssa, type: str) -> Ssa:
    """The same tensor, under a type that differs at most in which sizes are static."""
    if value.type == type:
        return value
    spelled = emitter.editor.aliases.spelled
    text = f"tensor.cast {value} : {spelled(value.type)} to {spelled(type)}"
    return emitter.define(text, type, "%cast")


def padded(
    emitter: Emitter,
    value: Ssa,
    ends: tuple[Sequence[Expr], Sequence[Expr]],
    type: str,
    filling: object,
    hint: str,
    body: tuple[Sequence[Ssa], str] | None = None,
) -> Ssa:
    """`ends` are the low and the high padding. A `body` has its indices and the text that computes
    the filling."""
    editor, rank = emitter.editor, len(ends[0])
    indices, text = body or ([editor.new("index", "%at") for _ in range(rank)], "")
    element, spelled = element_of(type), editor.aliases.spelled
    lines = [
        "tensor.pad {} low[{}] high[{}] {{".format(value, *map(emitter.entries, ends)),
        f"^bb0({listed(f'{index}: index' for index in indices)}):{shift(2)}",
        *filter(None, [text]),
        f"tensor.yield {filling} : {element}{shift(-2)}",
        f"}} : {spelled(value.type)} to {spelled(type)}",
    ]
    return emitter.define("\n".join(lines), type, hint)


class TileLoops:
    """`scf.for` loops around an operation, which carry its outputs.

    `ranges` has the end and the step of each loop by its variable. `carried` are the outputs as the
    innermost loop has them.
    """

    def __init__(
        self, outside: Emitter, ranges: Mapping[Ssa, tuple[Ssa, int]], outputs: Sequence[Ssa]
    ) -> None:
        self._outside, self._results, self.carried = outside, list[list[Ssa]](), list(outputs)
        constant, editor = outside.body.available.constant, outside.editor
        for origin, (end, step) in ranges.items():
            results = [editor.new(value.type, "%tiled") for value in outputs]
            inner = [editor.new(value.type, "%so_far") for value in outputs]
            text = f"scf.for {origin} = {constant(0)} to {end} step {constant(step)}"
            if outputs:
                pairs = listed(f"{a} = {b}" for a, b in zip(inner, self.carried, strict=True))
                text += f" iter_args({pairs}) -> ({types_of(editor, outputs)})"
            outside.lines.append(Line(f"{text} {{{shift(2)}", results, is_pure=False))
            self._results.append(results)
            self.carried = inner

    def close(
        self, op: MlirOp, head: Sequence[Line], tail: Sequence[Line], done: list[Ssa]
    ) -> None:
        """`head` and `tail` stand around the operation, and give the outputs `done`."""
        editor, closing = self._outside.editor, list(tail)
        for results in reversed(self._results):
            end = f"scf.yield {listed(done)} : {types_of(editor, done)}" if done else ""
            closing.append(Line(f"{end}{shift(-2)}\n}}", is_pure=False))
            done = results
        for old, new in zip(op.results, done, strict=True):
            editor.succeed(old, new)
        editor.insert(op, [*self._outside.lines, *head])
        editor.after[op] += [Line("", is_pure=False), *closing]
