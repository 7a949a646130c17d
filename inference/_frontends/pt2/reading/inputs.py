"""The user's inputs: a variable for each dynamic dim, and where each stands in the call."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from affine import Condition, Expr, as_expr, eq, fresh_name, symbol
from inference._frontends.pt2.reading.graphs import example_of
from inference._frontends.pt2.reading.records import Edge
from inference._types.types import TensorType
from inference._values.contents import Bounded, Provenance
from inference._values.known import Known, Shaped

_SYMBOL = r"Symbol\('(\w+)'[^()]*\)"
_INTEGER = r"Integer\((-?\d+)\)"
_MULTIPLE = rf"(?:{_SYMBOL}|Mul\({_INTEGER}, {_SYMBOL}\))"
# A `Dim` is a symbol, times a number, plus a number. sympy's own reader would run the text.
_DIM = re.compile(rf"{_MULTIPLE}|Add\({_MULTIPLE}, {_INTEGER}\)")
_UNCHECKED_MINIMUM = 2  # PyTorch lets in 0 and 1 unless a minimum is greater than this


class _Dim(NamedTuple):
    root: str
    times: int
    plus: int

    def __str__(self) -> str:
        """As sympy prints it, which is its key among the ranges."""
        head = self.root if self.times == 1 else f"{self.times}*{self.root}"
        return f"{head} {'+-'[self.plus < 0]} {abs(self.plus)}" if self.plus else head


def _dim(text: str) -> _Dim | None:
    if (found := _DIM.fullmatch(text)) is None:
        return None
    *groups, plus = found.groups()
    alone, times, root = groups[:3] if any(groups[:3]) else groups[3:]
    return _Dim(alone or root, int(times or 1), int(plus or 0))


def _keys(tree: Any) -> list[Any]:
    if tree["type"] in ("builtins.dict", "collections.OrderedDict"):
        keys: list[Any] = json.loads(tree["context"])
        return keys
    return list(range(len(tree["children_spec"])))


def _paths(tree: Any) -> list[str]:
    if tree["type"] is None:
        return [""]
    pairs = zip(_keys(tree), tree["children_spec"], strict=True)
    return [f"_{key}{rest}" for key, child in pairs for rest in _paths(child)]


def _spelled(tree: Any, leaves: Iterator[str]) -> str:
    if tree["type"] is None:
        return next(leaves)
    parts = [_spelled(child, leaves) for child in tree["children_spec"]]
    if tree["type"] in ("builtins.dict", "collections.OrderedDict"):
        pairs = zip(_keys(tree), parts, strict=True)
        return "{" + ", ".join(f"{_literal(key)}: {part}" for key, part in pairs) + "}"
    if tree["type"] == "builtins.tuple":
        return f"({', '.join(parts)}{',' * (len(parts) == 1)})"
    return f"[{', '.join(parts)}]"


def _literal(key: Any) -> str:
    return json.dumps(key) if isinstance(key, str) else repr(key)


class Inputs:
    """A dim is named after its place, as in `x_0`. Those with one stored formula share a name."""

    def __init__(self, model: Any) -> None:
        self._ranges = model["range_constraints"]
        self._graph = model["graph_module"]["graph"]
        self._by_text: dict[str, Expr] = {}
        self._roots: dict[str, tuple[Expr, _Dim]] = {}
        self.example: dict[str, int] = {}
        self.declared: list[Condition] = []  # what the export's own `Dim`s say of the variables
        self.unread: list[str] = []
        self.leaves: list[tuple[Edge | None, Known]] = []  # with each constant that the user passes
        call = model["graph_module"]["module_call_graph"][0]["signature"]
        by_place, by_name = json.loads(call["in_spec"])[1]["children_spec"]
        count = len(by_place["children_spec"])
        names = (call.get("forward_arg_names") or [f"arg{at}" for at in range(count)])[:count]
        self._tree = by_name | {
            "context": json.dumps([*names, *_keys(by_name)]),
            "children_spec": by_place["children_spec"] + by_name["children_spec"],
        }

    def _size(self, stored: Any, wanted: str) -> Expr:
        if "as_int" in stored:
            return as_expr(int(stored["as_int"]))
        text = stored["as_expr"]["expr_str"]
        if number := re.fullmatch(_INTEGER, text):
            return as_expr(int(number[1]))
        if text not in self._by_text:
            name = fresh_name(re.sub(r"\W|^(?=\d)", "_", wanted, flags=re.ASCII), self.example)
            self._by_text[text], self.example[name] = symbol(name), example_of(stored) or 0
            self._declare(symbol(name), _dim(text))
        return self._by_text[text]

    def _declare(self, size: Expr, dim: _Dim | None) -> None:
        if dim is None or dim.times < 1:
            self.unread.append(f"the formula that is stored for {size}")
            return
        ends = self._ranges.get(str(dim), {})
        if (ends.get("min_val") or 0) > _UNCHECKED_MINIMUM:
            self.declared.append(size >= int(ends["min_val"]))
        if ends.get("max_val") is not None:
            self.declared.append(size <= int(ends["max_val"]))
        first, own = self._roots.setdefault(dim.root, (size, dim))
        self.declared.append(eq((size - dim.plus) % dim.times, 0))
        self.declared.append(eq((size - dim.plus) * own.times, (first - own.plus) * dim.times))

    def add(self, edge: Edge | None) -> None:
        known: Known = None
        if edge is not None and (stated := edge.type.stated) is not None:
            stored = enumerate(self._graph["tensor_values"][edge.name]["sizes"])
            shape = [self._size(size, f"{edge.name}_{dim}") for dim, size in stored]
            known = Shaped(TensorType(shape, stated.element), Bounded(Provenance.INPUTS))
        elif edge is not None and edge.type.text == "i64":
            known = self._size(self._graph["sym_int_values"][edge.name], edge.name)
        self.leaves.append((edge, known))

    def by_path(self) -> dict[str, Edge | None]:
        """Each input under the names that a guard may have for it, with `_` between the keys."""
        found: dict[str, Edge | None] = {}
        for at, (path, (edge, _)) in enumerate(zip(_paths(self._tree), self.leaves, strict=False)):
            for name in (path[1:], f"flat_args_{at}"):
                found[name] = None if name in found else edge
        return {edge.name: edge for edge, _ in self.leaves if edge} | found

    def dynamic_shapes(self, dims: Mapping[str, str]) -> str:
        """The Python for that argument of `torch.export.export`, from that for each variable."""

        def spelled(known: Known) -> str:
            if not isinstance(known, Shaped):
                return "Dim.DYNAMIC" if str(known) in dims else "None"
            sizes = enumerate(map(str, known.type.shape))
            listed = ", ".join(f"{at}: {dims[size]}" for at, size in sizes if size in dims)
            return f"{{{listed}}}" if listed else "None"

        leaves = [spelled(known) for _, known in self.leaves]
        return _spelled(self._tree, iter(leaves + ["None"] * len(_paths(self._tree))))
