"""What the dialects' tables share: their entries, and MLIR's ways to list operands."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias, cast

from affine import AffineError, AffineMap, Condition, Expr, as_expr
from inference._frontends.mlir.reading.bindings import MlirOp
from inference._interpreter.site import Operands, Rule, Site
from inference._ir.effects import PURE, UNKNOWN, Effects
from inference._ir.operations import Op, Value
from inference._rules.shapes import require_same_shape, require_sizes
from inference._types.formulas import symbolic_divisors
from inference._types.types import Shape, TensorType, Type, like
from inference._values.evaluator import NoFormulaError
from inference._values.known import Known, Shaped

DYNAMIC = -(2**63)  # in a static list, marks an entry that an operand gives
ACCESS_HINTS = "alignment nontemporal invariant"
SLICE = "static_offsets static_sizes static_strides"

_ARITHMETIC = (
    "arith.",
    "math.",
    "complex.",
    "index.",
    "linalg.index",
    "linalg.yield",
    "tensor.yield",
)
_MALFORMED = "its operands, results or attributes are not those that it should have"
_ON_INTEGERS = ("linalg.index", "cmpi", "addi", "subi", "muli", "minsi", "maxsi", "index_cast")
_DIVISIONS = ("divsi", "divui", "remsi", "remui", "divs", "divu", "rems", "remu", "ipowi")


class Parameter(NamedTuple):
    """A variable that an operation brings to its function. Without a name, it is only a premise."""

    name: str
    fact: Condition
    premise: str


Brings: TypeAlias = Callable[[MlirOp], Iterable[Parameter]]


@dataclass(frozen=True)
class Entry:
    """All that is known of one operation: its rule, its attributes and its effects.

    An attribute that is not listed makes the operation opaque. Without stated `effects`, it may do
    anything. `brings` gives the parameters that a use of it reads. It sets those that it `provides`
    itself, for the operations within it.
    """

    rule: Rule | None
    attributes: str = ""
    effects: Effects = UNKNOWN
    brings: Brings | None = None
    provides: Collection[str] = ()

    @functools.cached_property
    def understood(self) -> frozenset[str]:
        return frozenset([*self.attributes.split(), "operandSegmentSizes"])


def pure(rule: Rule | None, attributes: str = "", brings: Brings | None = None) -> Entry:
    """The entry of an operation that touches no memory."""
    return Entry(rule, attributes, PURE, brings)


def needing_nothing(attributes: str = "", effects: Effects = PURE) -> Entry:
    """The entry of an operation that is valid at all sizes and gives no size."""
    return Entry(lambda _: None, attributes, effects)


def group(at: int) -> Callable[[Op], Sequence[Value]]:
    """Picks the operands in one of an operation's groups."""

    def pick(op: Op) -> Sequence[Value]:
        *before, count = op.attribute("operandSegmentSizes")[: at + 1]
        return op.operands[sum(before) :][:count]

    return pick


def native(site: Operands) -> MlirOp:
    return cast(MlirOp, site.operation)


def qualified(user: MlirOp, name: str) -> str:
    """A function's name in its front end, which also has those of the GPU modules within it."""
    around = user.parent
    while around is not None and around.table is None:
        around = around.parent
    is_nested = around is not None and around.name == "gpu.module"
    return f"{around.attribute('sym_name')}::{name}" if around and is_nested else name


def callee_of(op: MlirOp) -> str | None:
    """The function that a call, a kernel's launch or a composite runs."""
    if op.name == "gpu.launch_func":
        return re.sub(r'[@"]', "", op.attribute("kernel"))
    name = op.attribute("decomposition" if op.name == "stablehlo.composite" else "callee")
    return qualified(op, name) if isinstance(name, str) else None


def segments(site: Operands) -> list[list[Value]]:
    remaining = iter(site.operands)
    counts = site.attribute("operandSegmentSizes")
    return [[next(remaining) for _ in range(count)] for count in counts]


def mixed(site: Operands, name: str, dynamic: Iterable[Value]) -> Shape:
    """A static list, with the given operands in its dynamic places."""
    remaining = iter(dynamic)
    return tuple(
        site.number(next(remaining)) if entry == DYNAMIC else as_expr(entry)
        for entry in site.attribute(name)
    )


def binding(
    site: Site,
    variables: Sequence[Expr],
    formulas: Iterable[Expr | Condition],
    operands: Sequence[Value],
) -> dict[Expr, Expr]:
    """The operands for a map's or a set's dims and symbols, with its divisors made positive."""
    values = dict(zip(variables, site.numbers(operands), strict=True))
    for divisor in symbolic_divisors(formulas):
        size = divisor.substitute(values)
        site.require(size >= 1, "the divisor {} must be positive", size)
    return values


def applied(site: Site, indexing: AffineMap, operands: Sequence[Value]) -> list[Expr]:
    values = binding(site, indexing.dims + indexing.symbols, indexing.results, operands)
    return [result.substitute(values) for result in indexing.results]


_resized = functools.lru_cache(like)  # the layers of a model repeat their types


def with_dynamic_sizes(site: Site, dynamic: Sequence[Value]) -> Type:
    """The declared type, with the operands for its `?`."""
    declared, remaining = site.declared(), iter(site.numbers(dynamic))
    shape = [next(remaining) if size.constant is None else size for size in declared.shape]
    require_sizes(shape, site)
    return _resized(declared, tuple(shape))


def allocated(site: Site, dynamic: Sequence[Value]) -> Shaped:
    """A new buffer. Under a layout of its own, only its sizes are known."""
    result = with_dynamic_sizes(site, dynamic)
    is_plain = getattr(site.declared(), "is_identity", False)
    return Shaped(result if is_plain else TensorType(result.shape, result.element))


def fields_of(site: Site, attribute: str, understood: str) -> dict[str, tuple[int, ...]]:
    """The numbers of each field of an attribute such as `#dialect.kind<a = [0, 1], b = 2>`."""
    fields = dict(re.findall(r"(\w+) = (\[[^]]*\]|[^,>]*)", site.attribute(attribute)))
    if strangers := fields.keys() - understood.split():
        raise NoFormulaError(f"its field `{min(strangers)}` is not understood")
    return {name: tuple(map(int, re.findall(r"-?\d+", text))) for name, text in fields.items()}


def unverified(rule: Rule) -> Rule:
    """For an operation whose operands and attributes no verifier has checked."""

    def run(site: Site) -> list[Known] | Known:
        try:
            found = rule(site)
        except AffineError:
            raise
        except (AttributeError, LookupError, TypeError, ValueError):
            raise NoFormulaError(_MALFORMED) from None
        if isinstance(found, list) and len(found) != len(site.results):
            raise NoFormulaError(_MALFORMED)
        return found

    return run


def is_mere_arithmetic(name: str) -> bool:
    """Whether an operation of this name is valid on any operands, and accesses nothing."""
    return name.startswith(_ARITHMETIC) and not name.endswith(_DIVISIONS)


@functools.lru_cache  # the layers of a model repeat their bodies
def _kind_of_body(names: tuple[str, ...]) -> tuple[bool, bool]:
    """Whether it is mere arithmetic, and whether it computes on integers."""
    return all(map(is_mere_arithmetic, names)), any(name.endswith(_ON_INTEGERS) for name in names)


def run_body(site: Site, sizes: Shape, body: Callable[[Site, Shape], object]) -> None:
    """Runs an element-wise body, if the pass has a use for it."""
    if names := native(site).inner_names():
        site.over(sizes, body, *_kind_of_body(tuple(names)))


def same_as(operand: int) -> Rule:
    """The result has an operand's sizes. A memref's elements are not carried over."""
    return lambda site: Shaped(site.type(site.operands[operand]))


def copy_into(site: Site) -> Known:
    source, target = (site.type(value) for value in site.operands)
    require_same_shape(source.shape, target.shape, site)
    return Shaped(target)


def elementwise(site: Site) -> Shaped | None:
    """The result keeps the shape that all tensor operands must share."""
    types = [site.type(value) for value in site.operands if value.type.text.startswith("tensor<")]
    for other in types[1:]:
        require_same_shape(types[0].shape, other.shape, site)
    return Shaped(types[0]) if types else None
