"""Python's operators on sizes, as the nodes of a graph and its guards both use them."""

from __future__ import annotations

import functools
from collections.abc import Callable

from affine import Condition, Expr
from inference._interpreter.site import Site
from inference._values import floats, scalars
from inference._values.evaluator import Element, Real

_ARITHMETIC = {"add": "add", "sub": "subtract", "mul": "multiply", "min": "min", "max": "max"}
_ARITHMETIC |= {"pow": "power", "and_": "and", "or_": "or", "xor": "xor"}
_ARITHMETIC |= {"floordiv": "floor_divide", "mod": "modulo", "truediv": "divide"}
_ARITHMETIC |= {"lshift": "shift_left", "rshift": "shift_right"}


def _float(site: Site, x: Element) -> Element:
    return x if isinstance(x, Real) else scalars.converted(site, x, "i64", "f64")


def _integer(site: Site, x: Element) -> Element:
    return x if isinstance(x, Expr) else scalars.converted(site, x, "f64", "i64")


def _arithmetic(name: str, site: Site, *operands: Element) -> Element:
    if name == "divide" or any(not isinstance(x, Expr | Condition) for x in operands):
        element, operands = "f64", tuple(_float(site, x) for x in operands)
    else:
        element = "i64"
        if name not in ("and", "or", "xor"):
            operands = tuple(_integer(site, x) for x in operands)
    if name in scalars.DIVISIONS:
        divisor = operands[-1]
        scalars.require_divisor(site, divisor.num if isinstance(divisor, Real) else divisor)
    return functools.reduce(functools.partial(scalars.computed, site, name, element), operands)


def _compared(relation: str, site: Site, a: Element, b: Element) -> Element:
    if isinstance(a, Real) or isinstance(b, Real):
        a, b = _float(site, a), _float(site, b)
    elif type(a) is not type(b):
        a, b = _integer(site, a), _integer(site, b)
    return scalars.compared(site, relation, a, b)


def _unary(name: str, site: Site, x: Element) -> Element:
    return scalars.unary(site, name, "f64" if isinstance(x, Real) else "i64", x)


def _rounded(name: str, site: Site, x: Element) -> Element:
    return _integer(site, _unary(name, site, x))


def _negated(site: Site, x: Element) -> Element:
    flag = scalars.converted(site, x, "i64", "i1")
    return ~flag if isinstance(flag, Condition) else None


def scaled(site: Site, size: Expr, scale: float) -> Expr | None:
    """`int(size * scale)`."""
    found = _integer(site, _arithmetic("multiply", site, size, floats.exactly(scale, 53)))
    return found if isinstance(found, Expr) else None


# Each takes a site and the operands. The names are those of Python's `operator` and `math`.
FUNCTIONS: dict[str, Callable[..., Element]] = {
    **{key: functools.partial(_arithmetic, name) for key, name in _ARITHMETIC.items()},
    **{name: functools.partial(_compared, name) for name in scalars.RELATIONS},
    **{name: functools.partial(_rounded, name) for name in ("floor", "ceil", "round")},
    **dict.fromkeys(("trunc", "int"), _integer),
    **dict.fromkeys(("not", "not_"), _negated),
    "neg": functools.partial(_unary, "negate"),
    "abs": functools.partial(_unary, "abs"),
    "pos": lambda _, x: x,
    "float": _float,
    "ite": scalars.chosen,
}
