"""`normalize-memrefs`: buffers get the identity layout, and each access goes through the old one.

A buffer's old sizes and symbols are its *parameters*. Code that needs one takes it from the
allocation, from the new buffer's own sizes, or from a further argument of its function.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from affine import AffineError, Expr, any_of
from inference._frontends.mlir.reading.bindings import MlirOp, MlirValue
from inference._ir.operations import Value
from inference._rewriting.body import Body
from inference._rewriting.editing import restating
from inference._rewriting.editing.affine_forms import Form, read_form, term, write_form
from inference._rewriting.editing.signatures import called_by, set_signature, signature_of
from inference._rewriting.editing.values import Role, Ssa
from inference._rewriting.emitting.emitter import Emitter
from inference._rewriting.emitting.lowering import lower_access
from inference._rewriting.passes.buffer_families import (
    AFFINE_ACCESSES,
    ALLOCATIONS,
    ELEMENT_ACCESSES,
    PLAIN_ACCESSES,
    RECAST,
    Families,
    Family,
    SignatureSlot,
)
from inference._rewriting.passes.buffer_layouts import Layout, layout_of
from inference._types.errors import ShapeError

_Fetch = Callable[[Emitter], Ssa]


def _obstacle(family: Family) -> str:
    try:
        layout = layout_of(family.type)
    except AffineError as error:
        return error.problem if isinstance(error, ShapeError) else str(error)
    allocations = [(body, op) for body, op in family.anchors if op.name in ALLOCATIONS]
    is_external = any(not op.regions[0] for _, op in family.anchors if op.regions)
    if is_external and "strided<" in family.type and layout.map.symbols:
        return "an external function may read the buffer's strides"
    if layout.needs and not allocations:
        return f"it is not known that {layout.needs[0][1]}"
    for body, op in allocations:
        meaning = Emitter(body, op).meaning
        given = (meaning(term(value)) for value in body.editor.operands(op))
        actual = dict(zip(layout.parameters, given, strict=True))
        for condition, why in layout.needs:
            exists = [actual.get(size, size) < 0 for size in layout.shape]
            if not body.holds(op, any_of([*exists, needed := condition.substitute(actual)])):
                return f"{why}, which needs {needed}"
    return ""


class _Normalizer:
    def __init__(self, bodies: Sequence[Body]) -> None:
        self._bodies, self._families = bodies, Families(bodies)
        self._extra: dict[tuple[SignatureSlot, Expr], Ssa] = {}
        for family in dict.fromkeys(self._families.of.values()):
            if family.anchors and not family.obstacle:
                family.obstacle = _obstacle(family)
        for body in bodies:
            for op in body.editor.ops:
                self._find_parameters(body, op)

    def _layout(self, member: Value | SignatureSlot) -> Layout | None:
        """None for what stays as it is."""
        family = self._families.of.get(member)
        return layout_of(family.type) if family and family.anchors and not family.obstacle else None

    def _find_parameters(self, body: Body, op: MlirOp) -> None:
        if op.name not in ELEMENT_ACCESSES and op.name != "memref.dim":
            return
        buffer = op.operands[ELEMENT_ACCESSES.get(op.name, 0)]
        if (layout := self._layout(buffer)) is None:
            return
        wanted = list(layout.map.symbols)
        if op.name == "memref.dim":
            wanted = [size for size in self._measured(body, op, layout) if size.constant is None]
        if not all(self._source(body, buffer, parameter) for parameter in wanted):
            why = f"{op.name} needs a size or a symbol that the new buffer would not tell"
            self._families.of[buffer].obstacle = why

    @staticmethod
    def _measured(body: Body, op: MlirOp, layout: Layout) -> Sequence[Expr]:
        """The sizes that a `dim` may give."""
        dim = body.editor.operands(op)[1].literal
        return (
            layout.shape if dim is None or not 0 <= dim < len(layout.shape) else [layout.shape[dim]]
        )

    def _source(self, body: Body, buffer: Value, parameter: Expr) -> _Fetch | None:
        assert isinstance(buffer, MlirValue)
        family, editor = self._families.of[buffer], body.editor
        layout, maker = layout_of(family.type), buffer.definition and buffer.definition[0]
        if len(family.anchors) == 1 and family.anchors[0][1] in body.function.regions[0][0].ops:
            maker = family.anchors[0][1]  # it runs once, before any use
        if maker and maker.name in ALLOCATIONS:
            operand = maker.operands[layout.parameters.index(parameter)]
            return lambda _: editor.value(operand)
        if parameter in layout.extents:
            return lambda emitter: emitter.new_size(
                editor.value(buffer), layout.extents.index(parameter)
            )
        arguments = body.function.regions[0][0].arguments
        if buffer not in arguments:
            return None
        key = SignatureSlot(body.function, False, arguments.index(buffer)), parameter
        if key not in self._extra:
            word = "symbol" if parameter in layout.map.symbols else "size"
            self._extra[key] = editor.new("index", f"{buffer.name}_{word}", role=Role.SYMBOL)
            for caller, call in self._families.calls.get(body.function, ()):
                if not self._source(caller, call.operands[key[0].at], parameter):
                    family.obstacle = "a call cannot pass on a size or a symbol of the buffer"
        return lambda _: self._extra[key]

    def _parameter(self, emitter: Emitter, buffer: Value, parameter: Expr) -> Expr:
        if parameter.constant is not None:
            return parameter
        fetch = self._source(emitter.body, buffer, parameter)
        assert fetch is not None
        return term(fetch(emitter))

    def _extra_of(self, function: MlirOp | None) -> list[tuple[SignatureSlot, Expr]]:
        return [key for key in self._extra if key[0].function is function and self._layout(key[0])]

    def run(self) -> None:
        families = dict.fromkeys(self._families.of.values())
        for body in {b: None for each in families for b, op in each.anchors if op is b.function}:
            self._signature(body)
        for family in families:
            for body, op in family.anchors if family.obstacle else ():
                if op.name in (*ALLOCATIONS, RECAST) or "affine_map" in family.type:
                    body.note(op, family.obstacle)
        for body in self._bodies:
            if any(self._layout(v) for op in body.editor.ops for v in (*op.operands, *op.results)):
                body.change_all(self._operation)

    def _signature(self, body: Body) -> None:
        function = body.function
        old = signature_of(function)
        inputs, results = list(old[0]), list(old[1])
        for is_result, texts in (False, inputs), (True, results):
            for at in range(len(texts)):
                if found := self._layout(SignatureSlot(function, is_result, at)):
                    texts[at] = found.type
        if (inputs, results) != old:
            set_signature(
                body.editor, inputs, results, [self._extra[k] for k in self._extra_of(function)]
            )

    def _operation(self, body: Body, op: MlirOp) -> None:
        arguments = op.regions[0][0].arguments if op.name.endswith(".for") else ()
        changed = {
            v: found for v in (*op.operands, *op.results, *arguments) if (found := self._layout(v))
        }
        if not changed:
            return
        editor, emitter = body.editor, Emitter(body, op)
        for value, layout in changed.items():
            editor.original(value).type, editor.original(value).known = layout.type, None
        if op.name == "memref.dim":
            self._dim(emitter, op, changed[op.operands[0]])
            return
        draft = editor.draft(op)
        if op.name in ALLOCATIONS:
            self._allocation(emitter, op, changed[op.results[0]])
        elif op.name == RECAST:
            restating.set_row_major(
                draft, [e.constant or 0 for e in changed[op.results[0]].extents]
            )
        elif op.name in ELEMENT_ACCESSES:
            self._access(emitter, op, changed[op.operands[ELEMENT_ACCESSES[op.name]]])
        elif keys := self._extra_of(called_by(op)):
            extra = [
                emitter.affine(self._parameter(emitter, op.operands[s.at], p)) for s, p in keys
            ]
            draft.append_operands(extra)
        for value in filter(changed.__contains__, arguments):
            draft.redefine(value.name, type=changed[value].type)
        draft.show_types()
        emitter.insert()

    def _allocation(self, emitter: Emitter, op: MlirOp, layout: Layout) -> None:
        actual = dict(zip(layout.parameters, map(term, emitter.editor.operands(op)), strict=True))
        dynamic = [e.substitute(actual) for e in layout.extents if e.constant is None]
        sizes = [emitter.affine(e, "%size") for e in dynamic]
        restating.set_allocation_sizes(emitter.editor.draft(op), sizes)

    def _access(self, emitter: Emitter, op: MlirOp, layout: Layout) -> None:
        editor, at = emitter.editor, ELEMENT_ACCESSES[op.name]
        indices = [term(value) for value in editor.operands(op)[at + 1 :]]
        if op.name in AFFINE_ACCESSES:
            indices = [e for (e,) in read_form(editor, op).groups]
        actual = {s: self._parameter(emitter, op.operands[at], s) for s in layout.map.symbols}
        actual |= zip(layout.map.dims, indices, strict=True)
        places = [e.substitute(actual) for e in layout.map.results]
        if op.name in PLAIN_ACCESSES:
            restating.set_subscripts(
                editor.draft(op), at, [emitter.affine(e, "%at") for e in places]
            )
        elif not write_form(editor, op, Form([[e] for e in places])):
            lower_access(emitter, op, places)

    def _dim(self, emitter: Emitter, op: MlirOp, layout: Layout) -> None:
        sizes = self._measured(emitter.body, op, layout)
        value, *others = (
            emitter.affine(self._parameter(emitter, op.operands[0], n)) for n in sizes
        )
        for dim, other in enumerate(others, 1):
            index, number = emitter.editor.operands(op)[1], emitter.body.available.constant(dim)
            is_it = emitter.define(f"arith.cmpi eq, {index}, {number} : index", "i1")
            value = emitter.define(f"arith.select {is_it}, {other}, {value} : index")
        emitter.replace({op.results[0]: value})


def normalize_memrefs(bodies: Sequence[Body]) -> None:
    _Normalizer(bodies).run()
