"""Names for the sizes that data decides in a graph, and what the user assumes of them."""

from __future__ import annotations

import functools
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from affine import AffineError, Condition, Expr, as_expr, symbol
from inference._ir.operations import Block
from inference._types.formulas import pin_of


def _tails(label: str) -> list[str]:
    """The ends of a node's path, shortest first: `NonZero`, then `decoder_NonZero`."""
    parts = label.partition(" at ")[0].strip("/").split("/")
    tails = ("_".join(parts[-count:]) for count in range(1, len(parts) + 1))
    return [re.sub(r"\W+", "_", tail, flags=re.ASCII) for tail in tails]


def _is_name(text: str) -> bool:
    try:
        return not re.fullmatch(r"[eu]\d+", str(symbol(text)))
    except AffineError:
        return False


class DataSizes:
    """A name depends only on the graph, so it is the same in every run, whatever is assumed."""

    def __init__(
        self,
        body: Sequence[Block],
        taken: Iterable[str],
        renames: Mapping[str, str],
        assumed: Sequence[Condition],
    ) -> None:
        self._body, self._taken, self._renames = body, set(taken), renames
        self._settled, self.pending = set(self._taken), list(assumed)
        self._pins = dict(filter(None, map(pin_of, assumed)))
        self._made = Counter[str]()
        self.values: dict[str, Expr] = {}  # by the name that the user knows
        self.standard: set[str] = set()  # the names before any renaming

    @functools.cached_property
    def _counts(self) -> Counter[str]:
        return Counter(
            tail for block in self._body for op in block.ops for tail in set(_tails(op.node))
        )

    def name_for(self, label: str) -> str:
        tails = _tails(label)
        stem = next((t for t in tails if self._counts[t] <= 1 and _is_name(t)), f"size_{tails[-1]}")
        self._made[stem] += 1
        name = stem if self._made[stem] == 1 else f"{stem}_{self._made[stem]}"
        while name in self._taken or name in self.standard:
            name += "_"
        self.standard.add(name)
        return self._renames.get(name, name)

    def settle(self, name: str) -> tuple[Expr, list[Condition]]:
        """The variable or its given value, and what is assumed that can now be said."""
        self.values[name] = as_expr(self._pins[name]) if name in self._pins else symbol(name)
        self._settled.add(name)
        ready = [each for each in self.pending if each.variables <= self._settled]
        self.pending = [each for each in self.pending if each not in ready]
        return self.values[name], [each.substitute(self.values) for each in ready]
