"""Expressions, conditions, maps and sets as isl's objects."""

from __future__ import annotations

from typing import Any

from affine._errors import AffineError
from affine._isl.context import islpy
from affine._values.bitwise import bits_of
from affine._values.condition import (
    ALL,
    NONNEGATIVE,
    ZERO_VALUED,
    Condition,
    exprs_of,
)
from affine._values.expr import FLOOR, MIN, MOD, PRODUCT, VARIABLE, XOR, Atom, Expr, of_atom
from affine._values.maps import AffineMap
from affine._values.order import sort_atoms
from affine._values.printer import check_printable
from affine._values.sets import IntegerSet
from affine._values.traverse import subterms, variables_in


class Spelling:
    """Formulas in isl's own syntax. `names` has a name for each variable, and for any other atom
    that isl is to take for one."""

    def __init__(self, exprs: list[Expr], names: dict[Atom, str]) -> None:
        self.texts = dict(names)
        for e in exprs:
            check_printable(e)
        for atom in subterms(exprs):
            if atom in self.texts:
                continue
            if atom.kind == PRODUCT or (atom.kind in (FLOOR, MOD) and not atom.divisor):
                raise AffineError(
                    f"isl has no products of variables and no symbolic divisors: `{of_atom(atom)}`"
                )
            args = [self.sum(arg) for arg in atom.args]
            if atom.kind in (FLOOR, MOD):
                self.texts[atom] = (
                    f"floor(({args[0]})/{args[1]})"
                    if atom.kind == FLOOR
                    else f"(({args[0]}) mod {args[1]})"
                )
            elif atom.kind == XOR:
                places = [1 << k for k in range(bits_of(atom))]
                sums = [" + ".join(f"floor(({x})/{k})" for x in args[:-1]) for k in places]
                bits = [f"{k}*(({x}) mod 2)" for k, x in zip(places, sums, strict=True)]
                self.texts[atom] = f"({' + '.join(bits)})"
            elif atom.kind != VARIABLE:
                self.texts[atom] = f"{'min' if atom.kind == MIN else 'max'}({', '.join(args)})"

    def sum(self, e: Expr) -> str:
        terms = (
            f" {'-' if k < 0 else '+'} {abs(k)}*{self.texts[a]}"
            for a, k in zip(e.atoms, e.coeffs, strict=True)
        )
        return f"{e.const}{''.join(terms)}"

    def condition(self, c: Condition) -> str:
        if c.kind < ALL:
            relation = {NONNEGATIVE: ">=", ZERO_VALUED: "="}.get(c.kind, "!=")
            return f"{self.sum(c.expr)} {relation} 0"
        joint, empty = (" and ", "true") if c.kind == ALL else (" or ", "false")
        return joint.join(f"({self.condition(part)})" for part in c.parts) or empty


class _Writer(Spelling):
    """It spells over stand-in names, which cannot be taken for isl's keywords."""

    def __init__(
        self, exprs: list[Expr], dims: tuple[Expr, ...], symbols: tuple[Expr, ...], context: Any
    ) -> None:
        super().__init__(exprs, {v.atoms[0]: f"v{at}" for at, v in enumerate(dims + symbols)})
        self.dims, self.symbols, self.context = dims, symbols, context

    def tuple_of(self, variables: tuple[Expr, ...]) -> str:
        return f"[{', '.join(self.texts[v.atoms[0]] for v in variables)}]"

    def _id(self, name: str) -> Any:
        # `islpy.Id(name)` carries a user pointer, so isl would not match it with a parsed `name`.
        isl, param = islpy(), islpy().dim_type.param
        space = isl.Space.params_alloc(self.context, 1).set_dim_name(param, 0, name)
        return space.get_dim_id(param, 0)

    def read(self, kind: Any, body: str, dim_type: Any) -> Any:
        result = kind(f"{self.tuple_of(self.symbols)} -> {{ {body} }}", self.context)
        for place, variables in ((islpy().dim_type.param, self.symbols), (dim_type, self.dims)):
            for at, v in enumerate(variables):
                result = result.set_dim_id(place, at, self._id(str(v)))
        return result


def written(value: Expr | Condition | AffineMap | IntegerSet, context: Any) -> Any:
    isl = islpy()
    if isinstance(value, AffineMap):
        writer = _Writer(list(value.results), value.dims, value.symbols, context)
        results = ", ".join(f"({writer.sum(e)})" for e in value.results)
        return writer.read(
            isl.PwMultiAff, f"{writer.tuple_of(value.dims)} -> [{results}]", isl.dim_type.in_
        )
    if isinstance(value, IntegerSet):
        writer = _Writer(exprs_of(value.condition), value.dims, value.symbols, context)
        return writer.read(
            isl.Set,
            f"{writer.tuple_of(value.dims)} : {writer.condition(value.condition)}",
            isl.dim_type.set,
        )
    exprs = exprs_of(value) if isinstance(value, Condition) else [value]
    variables = variables_in(exprs)
    sort_atoms(variables)
    writer = _Writer(exprs, (), tuple(of_atom(v) for v in variables), context)
    if isinstance(value, Condition):
        return writer.read(isl.Set, f": {writer.condition(value)}", None)
    return writer.read(isl.PwAff, f"[({writer.sum(exprs[0])})]", None)
