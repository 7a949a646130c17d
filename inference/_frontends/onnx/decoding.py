"""What the tables share: the operands and attributes of one node, checked as they are read."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias, cast

from affine import FALSE, Condition, Expr, as_expr
from inference._frontends.indices import require_within
from inference._frontends.onnx.reading import records
from inference._frontends.onnx.reading.records import ABSENT, GraphNode
from inference._frontends.onnx.reading.tensors import element_name
from inference._frontends.onnx.reading.variables import text_of
from inference._interpreter.site import Site
from inference._ir.operations import MAX_TRACKED_ELEMENTS, UNKNOWN_ELEMENT, Value
from inference._rules.axes import axis_of
from inference._rules.broadcast import broadcast_shape
from inference._rules.contractions import same_size
from inference._rules.shapes import require_same_shape
from inference._types.errors import ShapeError
from inference._types.types import Shape
from inference._values import tensors
from inference._values.contents import Bounded, Contents, Extremes, Provenance
from inference._values.evaluator import NoFormulaError
from inference._values.known import Known, Listed, Shaped
from inference._values.stored import tensor_type

DISPUTED_SIZE = "onnxruntime and the specification may differ on its size"


class Use:
    """One node being run. Operands are told by their position."""

    __slots__ = ("covers_rare_cases", "folder", "node", "site")

    def __init__(self, site: Site, folder: Path | None, covers_rare_cases: bool) -> None:
        self.covers_rare_cases = covers_rare_cases
        self.site, self.node, self.folder = site, cast(GraphNode, site.operation), folder

    def invalid(self, problem: str) -> ShapeError:
        return ShapeError(self.node.name, problem)

    def with_operands(self, places: Iterable[int]) -> Use:
        """The same node, as if it had only these operands."""
        other, given = Use(self.site, self.folder, self.covers_rare_cases), self.node.operands
        other.node = replace(
            self.node, operands=[given[at] if self.has(at) else ABSENT for at in places]
        )
        return other

    def has(self, at: int) -> bool:
        return at < len(self.node.operands) and self.node.operands[at] is not ABSENT

    def _operand(self, at: int) -> Value:
        if not self.has(at):
            raise self.invalid(f"its input {at} is missing")
        return self.node.operands[at]

    def known(self, at: int) -> Known:
        return self.site.known([self._operand(at)])[0]

    def tensor(self, at: int) -> Shaped:
        return self.site.shaped(self._operand(at))

    def tensors(self) -> list[Shaped]:
        return [self.tensor(at) for at in range(max(len(self.node.operands), 1))]

    def sequence(self, at: int) -> Listed:
        known = self.known(at)
        if known is None:
            self.site.not_followed("the length of its sequence is not known")
            return Listed(self.site.fresh(is_size=True), UNKNOWN_ELEMENT)
        if not isinstance(known, Listed):
            raise self.invalid(f"its input {at} is no sequence")
        return known

    def paired(self, first: int, second: int) -> None:
        if self.has(first) != self.has(second):
            raise self.invalid(f"its inputs {first} and {second} must be given together")

    def shape(self, at: int, *ranks: int, least: int = 0) -> Shape:
        """It must have one of `ranks`, if any is given, and `least` dims or more."""
        shape = self.tensor(at).type.shape
        if len(shape) < least or (ranks and len(shape) not in ranks):
            wanted = " or ".join(map(str, ranks)) or f"{least} or more"
            name = self.node.operands[at].name
            raise self.invalid(f"its input `{name}` has rank {len(shape)}, but must have {wanted}")
        return shape

    def expect(self, at: int, *sizes: Expr | int) -> None:
        """An operand, if it is given, must have this shape."""
        if self.has(at):
            why = "dim {} of `{}` has the size {}, which must be {}"
            for dim, pair in enumerate(zip(self.shape(at, len(sizes)), sizes, strict=True)):
                if pair[0] != pair[1]:
                    name = self.node.operands[at].name
                    self.site.require(pair[0].eq(pair[1]), why, dim, name, *pair)

    def single(self, *places: int) -> None:
        """Each of these operands, if it is given, must have one element."""
        for at in filter(self.has, places):
            known, why = self.known(at), "`{}` must have one element, and has a dim of size {}"
            for size in known.type.shape if isinstance(known, Shaped) else ():
                if size != 1:
                    self.site.require(size.eq(1), why, self.node.operands[at].name, size)

    def scalars(self, *places: int) -> None:
        """Each of these operands, if it is given, must be a scalar or a list of one element."""
        self.single(*places)
        for at in places:
            self.runtime_needs_rank(at, 0, 1)

    def runtime_needs_rank(self, at: int, *ranks: int) -> None:
        """The rule itself can read this operand at any rank."""
        known = self.known(at) if self.has(at) else None
        if isinstance(known, Shaped) and (rank := len(known.type.shape)) not in ranks:
            name, wanted = self.node.operands[at].name, " or ".join(map(str, ranks))
            self.runtime_refuses(f"its input `{name}` has rank {rank}, but must have {wanted}")

    def broadcast(self, shapes: Sequence[Shape], since: int = 7) -> Shape:
        """Before the opset `since`, the operator takes only equal shapes."""
        if self.node.opset >= since or "." in self.node.name:
            return broadcast_shape(shapes, self.site)
        for other in shapes[1:]:
            require_same_shape(shapes[0], other, self.site)
        return shapes[0]

    def runtime_needs_filled(self, *sizes: Expr) -> None:
        """The specification allows them to be 0."""
        for size in sizes:
            self.runtime_needs(size >= 1, "the size {} not to be 0", size)

    def runtime_needs(self, condition: Condition | bool, what: str, *values: object) -> None:
        """The specification allows what onnxruntime does not."""
        if condition is not True:
            need = FALSE if condition is False else condition
            self.site.require(need, f"onnxruntime needs {what}", *values, exact=False)

    def runtime_needs_positive(self, *names: str) -> None:
        """Each of these float attributes, if it is given, must be above 0."""
        for name in filter(self.node.attributes.__contains__, names):
            self.runtime_needs(self.raw(name, records.FLOAT).f > 0, "a positive `{}`", name)

    def runtime_refuses(self, why: str) -> None:
        """The node may fail at every size, but its results still have their formulas."""
        self.site.require(FALSE, "{}", why, exact=False)

    def agreed(self, specified: Expr, in_runtime: Expr | None) -> Expr:
        """A size has a formula only where onnxruntime is proved to follow the specification."""
        if in_runtime is not None and self.site.holds(specified.eq(in_runtime)):
            return specified
        self.site.not_followed(DISPUTED_SIZE)
        return self.site.fresh(is_size=True)

    def assume_usual(self, condition: Condition, why: str, *values: object) -> bool:
        """Whether a formula may rest on a condition that a small size can break."""
        if self.covers_rare_cases:
            return self.site.holds(condition)
        return self.site.assume_limit(condition, why, *values)

    def same(self, a: Expr, b: Expr | int, what: str) -> Expr:
        return same_size(a, as_expr(b), what, self.site)

    def element(self, at: int = 0) -> str:
        return self.tensor(at).type.element

    def integers(self, at: int, ranks: Sequence[int] = (1,)) -> Shape:
        """The elements of a short operand. Those without a formula get a variable."""
        self.runtime_needs_rank(at, *ranks)
        source = self.tensor(at)
        given = source.elements
        if given is None:
            sizes = tensors.constants([self.site.simplify(size) for size in source.type.shape])
            if sizes is None or len(sizes) > 1 or sum(sizes) > MAX_TRACKED_ELEMENTS:
                raise NoFormulaError(f"the length of its input {at} is not known")
            indices = tensors.indices_of(sizes)
            given = tuple(tensors.element_at(self.site, source, index) for index in indices)
        return tuple([e if isinstance(e, Expr) else self.site.fresh(is_data=True) for e in given])

    def integer(self, at: int, ranks: Sequence[int] = (0, 1)) -> Expr:
        values = self.integers(at, ranks)
        if len(values) != 1:
            raise self.invalid(f"its input {at} has {len(values)} elements, but must have one")
        return values[0]

    def fixed(
        self, at: int, attribute: str = "", ranks: Sequence[int] = (1,)
    ) -> tuple[int, ...] | None:
        """A list that settles a rank or an axis, from an operand or an older attribute."""
        if not self.has(at):
            return self.numbers(attribute) if attribute in self.node.attributes else None
        values = tensors.constants([self.site.simplify(e) for e in self.integers(at, ranks)])
        if values is None:
            raise NoFormulaError(f"its input {at} is not constant")
        return values

    def raw(self, name: str, kind: int, is_required: bool = True) -> Any:
        """The `AttributeProto`."""
        found = self.node.attributes.get(name)
        if found is None and is_required:
            raise self.invalid(f"its attribute `{name}` is missing")
        if found is not None and found.type != kind:
            raise self.invalid(f"its attribute `{name}` is of the wrong kind")
        return found

    def number(self, name: str, default: int | None = None, least: int | None = None) -> int:
        found = self.raw(name, records.INT, default is None)
        value = cast(int, default if found is None else found.i)
        if least is not None and value < least:
            raise self.invalid(f"its attribute `{name}` is {value}, but must be {least} or more")
        return value

    def numbers(self, name: str, default: Sequence[int] | None = None) -> tuple[int, ...]:
        """It must be as long as `default`, unless that is empty."""
        found = self.raw(name, records.INTS, default is None)
        values = tuple(default or () if found is None else found.ints)
        if default and len(values) != len(default):
            problem = f"has {len(values)} entries, but must have {len(default)}"
            raise self.invalid(f"its attribute `{name}` {problem}")
        return values

    def choice(self, name: str, *options: str) -> str:
        """Text. If there are options, the first is the default, and no other is understood."""
        found = self.raw(name, records.STRING, not options)
        value = options[0] if found is None else text_of(found.s)
        if options and value not in options:
            raise NoFormulaError(f"its attribute `{name}` is not understood")
        return value

    def axis(self, rank: int, default: int | None = None) -> int:
        return axis_of(self.node.name, self.number("axis", default), rank)

    def data_type(self, name: str, default: str = "") -> str:
        may_be_unset = default and (name != "dtype" or name not in self.node.attributes)
        code = self.number(name, 0 if default else None, least=int(not may_be_unset))
        if element_name(code) == UNKNOWN_ELEMENT and code:
            self.site.not_followed(f"its attribute `{name}` names no type that is known")
        return element_name(code) if code or not default else default

    def result(
        self, shape: Sequence[Expr], element: str = "", contents: Contents | None = None
    ) -> Shaped:
        """Its element type is that of the first operand, unless one is given."""
        return Shaped(tensor_type(tuple(shape), element or self.element()), contents)

    def source(self) -> Provenance:
        """What a result is made from, if it is computed from all the operands' contents."""
        given = [self.known(at) for at in range(len(self.node.operands)) if self.has(at)]
        operands = [each for each in given if isinstance(each, Shaped)]
        return (
            tensors.computed_source(operands) if len(operands) == len(given) else Provenance.OTHER
        )

    def picked(self, least: Expr, greatest: Expr, is_reached: bool = False) -> Bounded:
        """The contents of a result that holds positions or counts, which grow with a size."""
        return Bounded(self.source() | Provenance.OTHER, Extremes(least, greatest, is_reached))

    def indexes(self, at: int, size: Expr, from_back: bool = False) -> None:
        """An operand holds indices into a dim of this size. With `from_back` they may be
        negative."""
        require_within(self.site, self.tensor(at), -size if from_back else as_expr(0), size)


Results: TypeAlias = "Known | list[Known]"
"""One for each output of the operator, of which a node may use the first few; or one for all."""


class Entry:
    """A rule, and the attributes that it understands. Any other makes the node opaque.

    Text that the rule does not read comes with its options, as in `mode=DCR|CRD`.
    `since` is the first opset that it is right for. `types` is for an operator of which `onnx` has
    no schema. It has a word for each input: `T` for the one float type that such inputs share,
    `*` for any type, or the elements that it may hold, as in `i8|ui8`.
    """

    def __init__(
        self, rule: Callable[[Use], Results], attributes: str = "", since: int = 1, types: str = ""
    ) -> None:
        self.rule, self.since, self.types = rule, since, tuple(types.split())
        words = (word.partition("=") for word in attributes.split())
        self.attributes = {
            name: options.split("|") if options else [] for name, _, options in words
        }


def quantized(
    rule: Callable[[Use], Results], places: Sequence[int] | slice, attributes: str, types: str
) -> Entry:
    """The quantized form of an operator. Its own operands stand at these `places`, and each of the
    others is one scale or one zero point."""

    def on_codes(use: Use) -> Results:
        every = range(len(use.node.operands))
        own = every[places] if isinstance(places, slice) else places
        use.scalars(*(at for at in every if at not in own))
        if use.number("channels_last", 0):
            raise NoFormulaError("its rule does not cover channels that come last")
        return rule(use.with_operands(own))

    return Entry(on_codes, attributes, types=types.replace("Q", "i8|ui8"))
