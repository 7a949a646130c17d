"""Removes variables from a condition exactly, where isl can."""

from __future__ import annotations

from collections.abc import Iterable

from affine._facts import NO_FACTS
from affine._isl.context import OutOfBudgetError
from affine._isl.projection import for_some
from affine._values.condition import Condition, ConditionLike, as_condition, exprs_of, negate
from affine._values.condition_walks import map_exprs
from affine._values.expr import PRODUCT, Atom, Expr, name_of, of_atom
from affine._values.interning import variable
from affine._values.rewriters import NonAffineRewriter, rebuild
from affine._values.signature import as_variables
from affine._values.traverse import atom_names, fresh_name, subterms

_MAX_OPERATIONS = 24


def for_all(variables: Iterable[Expr | str], claim: ConditionLike) -> Condition | None:
    """The condition on the other variables under which `claim` holds for all values of these.

    None if a bound variable is in a product or a symbolic division, or if isl gives up.

    >>> for_all(["i"], "i < 0 or i >= n or i * 2 < m")
    n * 2 <= m + 1 or n <= 0
    """
    claim = as_condition(claim)
    bound = claim.variables & {name_of(v) for v in as_variables(variables)}
    if not bound:
        return claim
    meanings: dict[Expr, Expr] = {}

    def abstract(atom: Atom, parts: list[Expr]) -> Expr:
        """Names a product or symbolic division of free variables, so that isl can carry it."""
        if atom_names(atom) & bound:
            return of_atom(atom) if atom.kind == PRODUCT else rebuild(atom, parts)
        name = variable(fresh_name(f"p{len(meanings)}", claim.variables))
        meanings[name] = of_atom(atom)
        return name

    failing = map_exprs(negate(claim), NonAffineRewriter(abstract).apply)
    exprs = exprs_of(failing)
    operations = [atom for atom in subterms(exprs) if atom.cost]
    if not all(e.is_affine for e in exprs) or len(operations) > _MAX_OPERATIONS:
        return None
    try:
        return negate(for_some(bound, failing, NO_FACTS.simplify)).substitute(meanings)
    except OutOfBudgetError:
        return None
