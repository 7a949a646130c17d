"""Finds the shortest way to a list of sizes: from a value that holds it, or from `Shape`."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Callable
from functools import partial

from affine import Expr
from inference._rewriting.onnx.drafts import Draft
from inference._types.types import Shape
from inference._values import tensors

_FIRST_WITH_RANGE = 15  # of the opsets: `Shape` takes a start and an end


class ShapeCode:
    """With `rebuilds`, a list is made anew from the dims of earlier tensors, where it can be."""

    def __init__(self, draft: Draft, rebuilds: bool) -> None:
        self._draft, self._rebuilds = draft, rebuilds
        self._held: dict[object, str] = {}
        self._owners: dict[Expr, dict[Shape, str]] = defaultdict(dict)  # the first of each shape

    def _key(self, name: str) -> tuple[str | None, int, Shape] | None:
        """The type, the rank and the contents of a number or a list."""
        sizes, rank = self._draft.integers(name), len(self._draft.shape(name) or ())
        return (self._draft.element(name), rank, sizes) if sizes and rank < 2 else None

    def note(self, name: str) -> None:
        """The value is at hand from here on."""
        if (key := self._key(name)) is not None:
            self._held.setdefault(key, name)
        shape = self._draft.shape(name) or ()
        for size in shape:
            if size.constant is None:
                self._owners[size].setdefault(shape, name)

    def found(self, name: str) -> str | None:
        """Another value with the same contents."""
        if (key := self._key(name)) is None:
            return None
        element, rank, sizes = key
        if key in self._held or not self._rebuilds or element != "i64":
            return self._held.get(key)
        return self._list(sizes) if rank else self._scalar(sizes[0])

    def _scalar(self, size: Expr) -> str | None:
        for shape, owner in self._owners.get(size, {}).items():
            whole = self._remembered(shape, partial(self._draft.emit, "Shape", owner))
            return self._draft.emit("Gather", whole, self._draft.constant(shape.index(size)))
        return None

    def _remembered(self, sizes: Shape, make: Callable[[], str]) -> str:
        if (key := ("i64", 1, sizes)) not in self._held:
            self._held[key] = make()
        return self._held[key]

    def _run(self, sizes: Shape) -> str | None:
        """The list in one step or two, if it is constant, at hand, or some dims of one tensor."""
        draft = self._draft
        if (numbers := tensors.constants(sizes)) is not None:
            return draft.constant(numbers)
        if held := self._held.get(("i64", 1, sizes)):
            return held
        owners = self._owners.get(next(size for size in sizes if size.constant is None), {})
        for shape, owner in sorted(owners.items(), key=lambda pair: pair[0] != sizes):
            starts = [at for at in range(len(shape)) if shape[at : at + len(sizes)] == sizes]
            if shape == sizes:
                return self._remembered(sizes, partial(draft.emit, "Shape", owner))
            if starts and draft.knowledge.opset >= _FIRST_WITH_RANGE:
                ends = {"start": starts[0], "end": starts[0] + len(sizes)}
                return self._remembered(sizes, partial(draft.emit, "Shape", owner, **ends))
        for shape, owner in owners.items():
            if set(sizes) <= set(shape):
                whole = self._remembered(shape, partial(draft.emit, "Shape", owner))
                places = draft.constant(list(map(shape.index, sizes)))
                return self._remembered(sizes, partial(draft.emit, "Gather", whole, places))
        return None

    def _list(self, sizes: Shape) -> str | None:
        if (whole := self._run(sizes)) is not None or len(sizes) == 1:
            return whole
        parts: list[str | None] = []
        for is_fixed, group in itertools.groupby(sizes, lambda size: size.constant is not None):
            run = tuple(group)
            parts += [self._run(run)] if is_fixed else [self._run((size,)) for size in run]
        return None if None in parts else self._draft.emit("Concat", *filter(None, parts), axis=0)
