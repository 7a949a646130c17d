"""The meanings of operations on whole tensors and buffers: each is a nest over their elements."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from affine import all_of
from inference._dataflow.builder import Tensor, Window
from inference._dataflow.steps import BlockSteps
from inference._dataflow.trace import Operator, Term
from inference._dataflow.tracer import Meaning, Target, Traced, Tracer
from inference._frontends.mlir.decoding import mixed, native, segments
from inference._frontends.mlir.dialects.linalg import structured_maps
from inference._frontends.mlir.meanings.operators import named_operator, scalar_type
from inference._frontends.mlir.slicing import kept_dims, slice_of
from inference._ir.operations import Value
from inference._rules.reshape import delinearized
from inference._types.formulas import ZERO, in_box
from inference._types.text import integer_type
from inference._types.types import Shape, dot, row_major
from inference._values.evaluator import NoFormulaError

# The pass gets no body for these. Each has its operation on integers, and that on floats.
_WITHOUT_BODY: dict[str, tuple[str | None, str]] = {
    "fill": ("", ""),
    **{name: (f"arith.{name}i", f"arith.{name}f") for name in ("add", "sub", "mul")},
    **{name: (f"arith.{name}si", f"arith.{name}imumf") for name in ("min", "max")},
    **{name: (None, f"math.{name}") for name in "exp log sqrt rsqrt tanh erf powf".split()},
    "div": (None, "arith.divf"),
    "negf": (None, "arith.negf"),
    "abs": (None, "math.absf"),
}


def _blank(tracer: Tracer) -> Tensor:
    found = tracer.type(tracer.results[0])
    return tracer.new_tensor(tracer.results[0].name, found.element, found.shape)


def _put(tracer: Tracer, target: Tensor, index: Shape, value: Term) -> None:
    tracer.write(target.array, target.locate(index), value)


def generated(tracer: Tracer, element: Callable[[Shape], Term]) -> Sequence[Traced]:
    result = _blank(tracer)
    with tracer.each_index(result.shape) as index:
        _put(tracer, result, index, element(index))
    return [tracer.marked(result)]


def _element(tracer: Tracer, value: Value, index: Shape) -> Term:
    """A scalar stands for a tensor that is filled with it."""
    return tracer.term(value) if value.type.template is None else tracer.load(value, index)


def elementwise(tracer: Tracer, operator: Operator) -> Sequence[Traced]:
    return generated(
        tracer,
        lambda index: tracer.apply(
            operator, *(_element(tracer, v, index) for v in tracer.operands)
        ),
    )


def _body(tracer: Tracer) -> tuple[BlockSteps, Shape]:
    """The one run of the operation's region, and the indices of its box."""
    if len(tracer.step.blocks) != 1:
        raise NoFormulaError("it has no body that says what it computes")
    (steps,) = tracer.step.blocks
    box = next(scope for scope in steps.scope.ancestry() if scope.is_box)
    return steps, tuple(loop.var for loop in box.loops)


def _yielded(tracer: Tracer, steps: BlockSteps, arguments: Sequence[Traced] = ()) -> list[Term]:
    """It is empty if no valid run gets through the body."""
    return list(map(tracer.term, steps.block.passes)) if tracer.run(steps, arguments) else []


def _generate(tracer: Tracer) -> Sequence[Traced]:
    (steps, index), result = _body(tracer), _blank(tracer)
    with tracer.repeating(tracer.entered(steps.scope)):
        for value in _yielded(tracer, steps):
            _put(tracer, result, index, value)
    return [tracer.marked(result)]


def _copy_at(tracer: Tracer, source: Value, target: Tensor, offsets: Shape) -> None:
    with tracer.each_index(tracer.type(source).shape) as index:
        moved = tuple(i + offset for i, offset in zip(index, offsets, strict=True))
        _put(tracer, target, moved, tracer.load(source, index))


def _pad(tracer: Tracer) -> Sequence[Traced]:
    (source,), low, _ = segments(tracer)
    (result,) = _generate(tracer)  # its body runs only outside the source
    assert isinstance(result, Tensor)
    _copy_at(tracer, source, result, mixed(tracer, "static_low", low))
    return [tracer.marked(result)]


def _concat(tracer: Tracer) -> Sequence[Traced]:
    result, dim, start = _blank(tracer), tracer.attribute("dim"), ZERO
    for value in tracer.operands:
        offsets = tuple(start if d == dim else ZERO for d in range(len(result.shape)))
        _copy_at(tracer, value, result, offsets)
        start += tracer.type(value).shape[dim]
    return [tracer.marked(result)]


def _from_elements(tracer: Tracer) -> Sequence[Traced]:
    result = _blank(tracer)
    for at, value in enumerate(tracer.operands):
        index = tuple(delinearized(ZERO + at, result.shape)) if result.shape else ()
        _put(tracer, result, index, tracer.term(value))
    return [tracer.marked(result)]


def _reshape(tracer: Tracer) -> Sequence[Traced]:
    """The loops run over the side with more dims, so no index is divided."""
    source, result = tracer.operands[0], _blank(tracer)
    is_collapse = tracer.op.name == "tensor.collapse_shape"
    shape = tracer.type(source).shape if is_collapse else result.shape
    with tracer.each_index(shape) as index:
        joined = tuple(
            dot([index[d] for d in group], row_major(tuple(shape[d] for d in group)))
            for group in tracer.attribute("reassociation")
        )
        old, new = (index, joined) if is_collapse else (joined, index)
        _put(tracer, result, new, tracer.load(source, old))
    return [tracer.marked(result)]


def _window(tracer: Tracer, part: Value, dynamic: Sequence[Sequence[Value]]) -> Window:
    """Which of several dims of size 1 is kept makes no difference to the elements."""
    kept: list[int] = []
    for dims in kept_dims(tracer, part.type.template or tracer.type(part)):
        kept.append(min(dim for dim in dims if not kept or dim > kept[-1]))
    return Window(*slice_of(tracer, dynamic), tuple(kept))


def _extract_slice(tracer: Tracer) -> Sequence[Traced]:
    (source,), *dynamic = segments(tracer)
    whole, window = tracer.tensor(source), _window(tracer, tracer.results[0], dynamic)
    return [Tensor(whole.array, window.shape, whole.mark, (whole, window))]


def _insert_slice(tracer: Tracer) -> Sequence[Traced]:
    (source,), (destination,), *dynamic = segments(tracer)
    part, whole = tracer.tensor(source), tracer.tensor(destination)
    window = _window(tracer, source, dynamic)
    result: Tensor | None = replace(whole, mark=part.mark)
    # A loop that carries only the window must not get to change the rest.
    if part.cut != (whole, window) or whole.mark.nest.variables != tracer.nest.variables:
        target = Target(tracer, destination)
        with tracer.each_index(window.shape) as index:
            target.store(window.locate(index), tracer.load(source, index))
        result = target.result()
    if not tracer.results:
        tracer.values[destination] = result
    return [result]


def _copy(tracer: Tracer, source: Value, destination: Value) -> Sequence[Traced]:
    target = Target(tracer, destination)
    tracer.note_sweep()
    with tracer.each_index(tracer.type(source).shape) as index:
        read = tracer.load(source, index)
        write = target.store(index, read)
        if source.type.is_buffer and write.array is read.array:
            if write.subscripts != read.subscripts:
                raise NoFormulaError("it copies within one buffer, in an order that is not defined")
    return [target.result()]


def _clone(tracer: Tracer) -> Sequence[Traced]:
    allocation = tracer.buffers.allocation(tracer.known.get(tracer.results[0]))[1]
    tracer.buffers.add(allocation, allocation.name, is_given=False)
    return _copy(tracer, tracer.operands[0], tracer.results[0])


def _alloc_tensor(tracer: Tracer) -> Sequence[Traced]:
    copied = segments(tracer)[1]
    return [tracer.tensor(copied[0]) if copied else _blank(tracer)]


def _packed_place(tracer: Tracer, index: Shape, tiles: Shape) -> Shape:
    """The index in the unpacked tensor of an element of the packed one."""
    rank = len(index) - len(tiles)
    order = tracer.attribute("outer_dims_perm") or tuple(range(rank))
    place = [index[order.index(dim)] for dim in range(rank)]
    for dim, tile, inner in zip(
        tracer.attribute("inner_dims_pos"), tiles, index[rank:], strict=True
    ):
        place[dim] = place[dim] * tile + inner
    return tuple(place)


def _pack(tracer: Tracer) -> Sequence[Traced]:
    (source,), (destination,), padding, dynamic = segments(tracer)
    target, tiles = Target(tracer, destination), mixed(tracer, "static_inner_tiles", dynamic)
    with tracer.each_index(tracer.type(destination).shape) as index:
        place = _packed_place(tracer, index, tiles)
        is_inside = all_of(in_box(place, tracer.type(source).shape)[1::2] if padding else ())
        with tracer.inside(tracer.opened(guard=is_inside)):
            target.store(index, tracer.load(source, place))
        if padding:
            with tracer.inside(tracer.opened(guard=~is_inside)):
                target.store(index, tracer.term(padding[0]))
    return [target.result()]


def _unpack(tracer: Tracer) -> Sequence[Traced]:
    source, destination, *dynamic = tracer.operands
    target, tiles = Target(tracer, destination), mixed(tracer, "static_inner_tiles", dynamic)
    with tracer.each_index(tracer.type(source).shape) as index:
        place = _packed_place(tracer, index, tiles)
        is_inside = all_of(in_box(place, tracer.type(destination).shape)[1::2])
        with tracer.inside(tracer.opened(guard=is_inside)):
            target.store(place, tracer.load(source, index))
    return [target.result()]


def _without_body(tracer: Tracer) -> Sequence[Traced]:
    *inputs, output = tracer.operands
    element, name = scalar_type(output), tracer.op.name.removeprefix("linalg.")
    if any(scalar_type(value) != element for value in inputs):
        raise NoFormulaError("it converts its operands")
    kind, target = _WITHOUT_BODY[name][integer_type(element) is None], Target(tracer, output)
    if kind is None or element == "i1" or element.startswith("complex"):
        raise NoFormulaError(f"it is not traced on {element}")
    with tracer.each_index(tracer.type(output).shape) as index:
        values = [
            _element(tracer, v, index if v.type.template and v.type.template.shape else ())
            for v in inputs
        ]
        if kind:
            values = [
                tracer.apply(named_operator(kind, (element,) * len(values), element), *values)
            ]
        target.store(index, values[0])
    return [target.result()]


def _structured(tracer: Tracer) -> Sequence[Traced]:
    """Its iterations run in the order of its loops, as they do once it is lowered."""
    op, operands = native(tracer), tracer.operands
    outputs = tracer.solution.front.effects(op).written_by(op)
    tracer.note_sweep()
    if op.name.removeprefix("linalg.") in _WITHOUT_BODY and not tracer.step.blocks:
        return _without_body(tracer)
    steps, index = _body(tracer)
    shapes = [() if v.type.template is None else tracer.type(v).shape for v in operands]
    places = [each(*index) for each in structured_maps(op, shapes)]
    first, targets = len(operands) - len(outputs), list[Target]()
    for kind, var in zip(op.attribute("iterator_types") or (), index, strict=False):
        is_shared = any(all(str(var) not in e.variables for e in at) for at in places[first:])
        if "parallel" in str(kind) and is_shared:
            raise NoFormulaError("the iterations of a parallel loop of it write the same element")
    for value in outputs:
        targets.append(Target(tracer, value))
        if targets[-1].tensor is not None:
            del tracer.newest[targets[-1].tensor.array]  # a second output needs its own array
    used = op.users
    with tracer.repeating(tracer.entered(steps.scope)):
        arguments: list[Traced] = [
            None
            if argument not in used
            else _element(tracer, operands[at], places[at])
            if at < first
            else targets[at - first].load(places[at])
            for at, argument in enumerate(steps.block.arguments)
        ]
        for at, term in enumerate(_yielded(tracer, steps, arguments)):
            targets[at].store(places[first + at], term)
    return [each.result() for each in targets]


def _followed(meaning: Meaning) -> Meaning:
    def checked(tracer: Tracer) -> Sequence[Traced]:
        if tracer.step.obstacle:
            raise NoFormulaError(tracer.step.obstacle)
        return meaning(tracer)

    return checked


_TABLE: dict[str, Meaning] = {
    "tensor.empty": lambda tracer: [_blank(tracer)],
    "tensor.splat": lambda tracer: generated(tracer, lambda _: tracer.term(tracer.operands[0])),
    "tensor.generate": _generate,
    "tensor.from_elements": _from_elements,
    "tensor.pad": _pad,
    "tensor.concat": _concat,
    "tensor.cast": lambda tracer: [tracer.tensor(tracer.operands[0])],
    "tensor.collapse_shape": _reshape,
    "tensor.expand_shape": _reshape,
    "tensor.extract_slice": _extract_slice,
    "tensor.insert_slice": _insert_slice,
    "tensor.parallel_insert_slice": _insert_slice,
    "memref.copy": lambda tracer: _copy(tracer, *tracer.operands),
    "bufferization.clone": _clone,
    "bufferization.alloc_tensor": _alloc_tensor,
    "bufferization.materialize_in_destination": lambda tracer: _copy(tracer, *tracer.operands),
    "linalg.pack": _pack,
    "linalg.unpack": _unpack,
    "linalg.*": _structured,
}
MEANINGS = {name: _followed(meaning) for name, meaning in _TABLE.items()}
