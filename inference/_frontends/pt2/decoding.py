"""What the tables share: the arguments of one node, by name, checked as they are read."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias, cast

from affine import FALSE, TRUE, Condition, Expr, as_expr
from inference._frontends.indices import require_within
from inference._frontends.pt2 import layouts
from inference._frontends.pt2.layouts import Layout
from inference._frontends.pt2.reading.records import Edge, Node
from inference._interpreter.site import Site
from inference._ir.operations import UNKNOWN_ELEMENT, Value
from inference._rules.axes import axes_of, axis_of
from inference._rules.shapes import require_same_shape
from inference._rules.slices import Run, clamped_slice
from inference._types.errors import ShapeError
from inference._types.formulas import ZERO
from inference._types.types import Shape, as_shape
from inference._values import floats
from inference._values.contents import Bounded, Contents, Extremes, Provenance, table
from inference._values.evaluator import Element, NoFormulaError, Real
from inference._values.known import Known, Shaped
from inference._values.stored import tensor_type

_NEEDED: Any = object()  # in place of a default
_FAR = 1 << 62  # an open end of a slice is written as the largest integer
_PRESERVED, _ORDERS = 4, {2: (0, 2, 3, 1), 3: (0, 2, 3, 4, 1)}  # by the number of a memory format


class Tensor(NamedTuple):
    known: Shaped
    layout: Layout

    @property
    def shape(self) -> Shape:
        return self.known.type.shape

    @property
    def element(self) -> str:
        return self.known.type.element


class Made(NamedTuple):
    """A tensor that a rule gives. Without a layout, it has the one that it had for the example."""

    shape: Shape
    contents: Contents | None = None
    layout: Layout | None = None


Result: TypeAlias = Made | Shape | Known
"""A bare shape stands for a `Made` of which no more is known."""
Results: TypeAlias = Result | Sequence[Result]
"""A list has one entry for each result. Anything else stands for all of them."""


def layout_of(site: Site, value: Value, rank: int) -> Layout:
    found: Layout | None = site.noted(("layout", value))
    return layouts.unknown(rank) if found is None or len(found.order) != rank else found


def note_layout(site: Site, value: Value, layout: Layout) -> None:
    site.note(("layout", value), layout)


def literal(value: object) -> Element:
    if isinstance(value, bool):
        return TRUE if value else FALSE
    if isinstance(value, float):
        return floats.exactly(value, 53)
    return as_expr(value) if isinstance(value, int) else None


class Call:
    """One node being run. A default is given where its argument is read."""

    __slots__ = ("node", "site")

    def __init__(self, site: Site) -> None:
        self.site, self.node = site, cast(Node, site.operation)

    def invalid(self, problem: str) -> ShapeError:
        return ShapeError(self.node.name, problem)

    def has(self, name: str) -> bool:
        return self.node.arguments.get(name) not in (None, ())

    def raw(self, name: str, kinds: Any, default: Any = _NEEDED) -> Any:
        found = self.node.arguments.get(name)
        if found is None and default is not _NEEDED:
            return default
        if not isinstance(found, kinds):
            raise NoFormulaError(f"its argument `{name}` is not understood")
        return found

    def known(self, given: object) -> Known:
        if not isinstance(given, Edge):
            return literal(given)
        (known,) = self.site.known([given])
        return (
            Shaped(known.type) if given in self.node.stale and isinstance(known, Shaped) else known
        )

    def as_tensor(self, given: object) -> Tensor:
        """A number counts as a tensor without dims."""
        known = self.known(given)
        if isinstance(given, Edge) and isinstance(known, Shaped):
            return Tensor(known, layout_of(self.site, given, len(known.type.shape)))
        if isinstance(known, Expr | Condition | Real | None):
            element = "i64" if isinstance(known, Expr) else "f64"
            kind = tensor_type((), "i1" if isinstance(known, Condition) else element)
            contents = Bounded(Provenance.CONSTANT) if isinstance(given, float) else None
            return Tensor(Shaped(kind, contents if known is None else table([known])), Layout(()))
        raise NoFormulaError("an operand is no tensor")

    @property
    def first(self) -> Tensor:
        """Its first argument, which is `self` for most operators and `input` for others."""
        return self.tensor(next(iter(self.node.arguments), "self"))

    def tensor(self, name: str) -> Tensor:
        return self.as_tensor(self.raw(name, Edge | int | float))

    def tensors(self, name: str) -> list[Tensor]:
        return [self.as_tensor(each) for each in self.raw(name, tuple)]

    def operands(self) -> list[Tensor]:
        return [self.as_tensor(each) for each in self.node.operands]

    def shape(self, name: str = "", *ranks: int, least: int = 0) -> Shape:
        """It must have one of `ranks`, if any is given, and `least` dims or more."""
        shape = (self.tensor(name) if name else self.first).shape
        if len(shape) < least or (ranks and len(shape) not in ranks):
            wanted = " or ".join(map(str, ranks)) or f"{least} or more"
            raise self.invalid(f"`{name or 'self'}` has rank {len(shape)}, but must have {wanted}")
        return shape

    def expect(self, names: str, *sizes: Expr | int) -> None:
        """Each of these operands, if it is given, must have this shape."""
        for name in filter(self.has, names.split()):
            require_same_shape(as_shape(sizes), self.shape(name, len(sizes)), self.site)

    def _integer(self, given: object) -> Expr:
        if not isinstance(known := self.known(given), Expr):
            raise NoFormulaError("an argument is no integer")
        return known

    def integer(self, name: str, default: int = _NEEDED) -> Expr:
        return self._integer(self.raw(name, Edge | int, default))

    def integers(self, name: str, default: int | tuple[()] = _NEEDED, count: int = 0) -> Shape:
        """With a `count`, one integer stands for that many."""
        given = self.raw(name, tuple | Edge | int, default)
        values = tuple(map(self._integer, given if isinstance(given, tuple) else [given]))
        if count and len(values) not in (1, count):
            raise self.invalid(f"`{name}` has {len(values)} entries, but must have {count}")
        return values * count if count and len(values) == 1 else values

    def scalar(self, name: str, default: float = _NEEDED) -> Element:
        known = self.known(self.raw(name, Edge | int | float, default))
        return known if isinstance(known, Expr | Condition | Real) else None

    def number(self, name: str, default: int = _NEEDED) -> int:
        """An integer or a flag that settles a rank or a dim."""
        return int(self.raw(name, int, default))

    def numbers(self, name: str, default: Sequence[int] = _NEEDED) -> list[int]:
        given = self.raw(name, tuple | int, default)
        listed = [given] if isinstance(given, int) else list(given)
        if not all(isinstance(each, int) for each in listed):
            raise NoFormulaError(f"its argument `{name}` is not constant")
        return listed

    def dim(self, name: str = "dim", default: int = _NEEDED, rank: int | None = None) -> int:
        """A tensor without dims counts as having one."""
        rank = len(self.first.shape) if rank is None else rank
        return axis_of(self.node.name, self.number(name, default), max(rank, 1))

    def dims(self, name: str = "dim") -> tuple[int, ...]:
        rank = len(self.first.shape)
        return axes_of(self.node.name, self.numbers(name, ()), max(rank, 1)) if rank else ()

    @property
    def element(self) -> str:
        """That of its first result."""
        stated = self.node.results[0].type.stated if self.node.results else None
        return UNKNOWN_ELEMENT if stated is None else stated.element

    def formatted(self, shape: Shape, like: Sequence[Tensor]) -> Layout | None:
        """The layout that its `memory_format` asks for, or else one like that of the operands."""
        code = self.number("memory_format", _PRESERVED)
        if code == _PRESERVED:
            return layouts.of_elementwise(shape, [(each.shape, each.layout) for each in like])
        if code in _ORDERS and len(shape) != len(_ORDERS[code]):
            raise self.invalid(f"its memory format needs the rank {len(_ORDERS[code])}")
        return Layout(_ORDERS.get(code) or tuple(range(len(shape))))

    def fresh(self, shape: Shape, contents: Contents | None = None) -> Made:
        """A result that is contiguous whatever the operands are."""
        return Made(shape, contents, layouts.contiguous(len(shape)))

    def positions(self, shape: Shape, size: Expr) -> Made:
        """A result that holds places within a dim of this size."""
        source = self.first.known.source | Provenance.OTHER
        return Made(shape, Bounded(source, Extremes(ZERO, size - 1)))

    def require_filled(self, *sizes: Expr) -> None:
        for size in sizes:
            self.site.require(size >= 1, "the size {} must not be 0", size)

    def prefers_filled(self, *sizes: Expr) -> None:
        """Whether it runs where one is 0 depends on the kernel."""
        for size in sizes:
            why = "some kernels need the size {} not to be 0"
            self.site.require(size >= 1, why, size, exact=False)

    def indexes(
        self, indices: Tensor, size: Expr, from_back: bool = False, unless: Condition = FALSE
    ) -> None:
        def require(site: Site) -> list[Known]:
            require_within(site, indices.known, -size if from_back else ZERO, size)
            return []

        if unless == FALSE:
            require(self.site)
        else:
            self.site.branch([(~unless, require)])

    def trusts(self, operand: Tensor, what: str) -> None:
        """It needs this of the operand's contents. Only those that are data are trusted to."""
        if operand.known.is_data:
            self.site.trust(what)
        else:
            self.site.not_followed(f"it is not known {what}")

    def place(self, size: Expr) -> Expr:
        """Its `index` within a dim of this size. A negative one counts from the back."""
        index, why = self.integer("index"), "the index {} must lie within the size {}"
        self.site.require((index >= -size) & (index < size), why, index, size)
        return self.site.choose_number(index < 0, index + size, index)

    def run(self, size: Expr) -> Run:
        """What its `start`, `end` and `step` pick of a dim of this size."""
        step, ends = self.integer("step", 1), []
        self.site.require(step >= 1, "the step {} must be positive", step)
        for end in (self.integer("start", 0), self.integer("end", _FAR)):
            far = end.constant or 0
            ends.append(size if far >= _FAR else ZERO if far <= -_FAR else end)
        if ends == [ZERO, size] and step == 1:
            return Run(ZERO, size, step)
        return clamped_slice(size, ends[0], ends[1], step, self.site)


class Entry(NamedTuple):
    rule: Callable[[Call], Results]
    is_view: bool = False  # its results may share the memory of its first operand


def tabled(
    rules: Mapping[str, Callable[[Call], Results]], is_view: bool = False
) -> dict[str, Entry]:
    """Each key lists operators of `aten`, or after a `/` others. One without an overload stands for
    all its overloads, and for the form that works in place."""
    return {
        name[1:] if name.startswith("/") else f"aten.{name}": Entry(rule, is_view)
        for names, rule in rules.items()
        for name in names.split()
    }
