"""Maps and sets: expressions and conditions over positional dims and named symbols."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Final, SupportsIndex, TypeAlias, final

from affine._errors import AffineError
from affine._values.condition import (
    NONNEGATIVE,
    ZERO_VALUED,
    Condition,
    ConditionLike,
    all_of,
    as_condition,
    compare,
    conjuncts,
    exprs_of,
    holds_at,
    is_false,
    map_exprs,
)
from affine._values.expr import VARIABLE, Atom, Expr, ExprLike, as_expr, as_int, lone_atom, of_atom
from affine._values.interning import variable
from affine._values.order import sort_atoms
from affine._values.parser import Reader
from affine._values.printer import show
from affine._values.traverse import Point, Substitution, fresh_name, substitution_of, subterms

Names: TypeAlias = Iterable[Expr | str] | int


def _variables(names: Any) -> tuple[Expr, ...]:
    if isinstance(names, int):
        return numbered_dims(names, frozenset())
    if isinstance(names, str):
        names = names.replace(",", " ").split()
    result = tuple([variable(name) if isinstance(name, str) else as_expr(name) for name in names])
    for e in result:
        atom = lone_atom(e)
        if atom is None or atom.kind != VARIABLE:
            raise AffineError(f"dims and symbols must be variables, but one is `{e}`")
    return result


def numbered_dims(count: int, taken: set[str] | frozenset[str]) -> tuple[Expr, ...]:
    """d0, d1, ..., renamed where a name is taken."""
    return tuple([variable(fresh_name(f"d{i}", taken)) for i in range(count)])


def _symbols_for(dims: tuple[Expr, ...], exprs: list[Expr], given: Any) -> tuple[Expr, ...]:
    symbols = () if given is None else _variables(given)
    declared = {e.atoms[0] for e in dims + symbols}
    if len(declared) != len(dims) + len(symbols):
        raise AffineError(f"a name is repeated among the dims and symbols {list(dims + symbols)}")
    free = [atom for atom in subterms(exprs) if atom.kind == VARIABLE and atom not in declared]
    if given is None:
        sort_atoms(free)
        return tuple([of_atom(atom) for atom in free])
    if free:
        raise AffineError(f"`{free[0].name}` is neither a dim nor one of the given symbols")
    return symbols


def _bind(variables: tuple[Expr, ...], values: Any, what: str) -> dict[Atom, int]:
    if isinstance(values, Mapping):
        named = {str(key): value for key, value in values.items()}
        return {v.atoms[0]: as_int(named[str(v)]) for v in variables if str(v) in named}
    numbers = [as_int(value) for value in values]
    if len(numbers) != len(variables):
        raise AffineError(f"expected {len(variables)} {what} {list(variables)}, got {len(numbers)}")
    return {variables[i].atoms[0]: numbers[i] for i in range(len(numbers))}


def _point(dims: tuple[Expr, ...], symbols: tuple[Expr, ...], at: Any, given: Any) -> Point:
    return Point(_bind(dims, at, "dims") | _bind(symbols, given, "symbols"))


def _calling(dims: tuple[Expr, ...], indices: tuple[Expr, ...]) -> Substitution:
    if len(indices) != len(dims):
        raise AffineError(f"expected {len(dims)} indices for {list(dims)}, got {len(indices)}")
    return Substitution({dims[i].atoms[0]: indices[i] for i in range(len(dims))})


def _to_standard_dims(dims: tuple[Expr, ...], symbols: tuple[Expr, ...]) -> Substitution:
    return _calling(dims, numbered_dims(len(dims), {s.atoms[0].name for s in symbols}))


def _show_head(dims: tuple[Expr, ...], symbols: tuple[Expr, ...]) -> str:
    head = f"({', '.join([show(dim) for dim in dims])})"
    return f"{head}[{', '.join([show(s) for s in symbols])}]" if symbols else head


def _read_names(reader: Reader, closer: str) -> tuple[Expr, ...]:
    names: list[Expr] = []
    while not reader.accept(closer):
        if names and not reader.accept(","):
            raise reader.unexpected(f"`,` or `{closer}`")
        names.append(reader.declare())
    return tuple(names)


def _read_head(reader: Reader, separator: str) -> tuple[tuple[Expr, ...], tuple[Expr, ...]]:
    reader.expect("(")
    dims = _read_names(reader, ")")
    symbols = _read_names(reader, "]") if reader.accept("[") else ()
    reader.closed_scope = True
    reader.expect(separator)
    reader.expect("(")
    return dims, symbols


def _open_wrapper(reader: Reader, keyword: str) -> bool:
    wrapped = reader.accept(keyword)
    if wrapped:
        reader.expect("<")
    elif reader.peek() != "(":
        raise reader.unexpected(f"`{keyword}<` or `(`")
    return wrapped


def _close_wrapper(reader: Reader, wrapped: bool) -> None:
    if wrapped:
        reader.expect(">")
    if reader.peek():
        raise reader.unexpected("the end")


@final
class _Parts:
    """The parts of a map that are known to fit together, and so need no second check."""

    def __init__(
        self, dims: tuple[Expr, ...], results: tuple[Expr, ...], symbols: tuple[Expr, ...]
    ) -> None:
        self.dims = dims
        self.results = results
        self.symbols = symbols

    def __iter__(self) -> Iterator[Expr]:
        return iter(self.results)


def _checked_parts(dims: Any, results: Any, symbols: Any) -> _Parts:
    if isinstance(results, str):
        raise TypeError("results must be a sequence of expressions, not one text")
    variables, exprs = _variables(dims), [as_expr(result) for result in results]
    return _Parts(variables, tuple(exprs), _symbols_for(variables, exprs, symbols))


@final
class AffineMap:
    """A function from a tuple of indices to a tuple of expressions.

    `dims` are variables, their names or their number. Every other variable is a symbol; `symbols`
    fixes their order, which is otherwise by name.

    >>> tiled = AffineMap("i", ["i floordiv t", "i mod t"])
    >>> tiled
    affine_map<(i)[t] -> (i floordiv t, i mod t)>
    >>> tiled.evaluate([13], [4])
    (3, 1)
    """

    def __init__(
        self, dims: Names, results: Iterable[ExprLike], symbols: Iterable[Expr | str] | None = None
    ) -> None:
        parts = results if isinstance(results, _Parts) else _checked_parts(dims, results, symbols)
        self.dims: Final = parts.dims
        self.results: Final = parts.results
        self.symbols: Final = parts.symbols

    @staticmethod
    def parse(text: str) -> AffineMap:
        """Read `affine_map<(d0)[s0] -> (...)>`; the wrapper may be left out."""
        return read_map(Reader(text))

    @staticmethod
    def identity(rank: int) -> AffineMap:
        """The map that returns its `rank` indices as they are."""
        return AffineMap.from_permutation(range(rank))

    @staticmethod
    def from_permutation(permutation: Iterable[SupportsIndex]) -> AffineMap:
        """The map whose result `i` is dim `permutation[i]`."""
        order = [as_int(position) for position in permutation]
        if sorted(order) != list(range(len(order))):
            raise AffineError(f"{order} is not a permutation of 0 to {len(order) - 1}")
        dims = numbered_dims(len(order), frozenset())
        return AffineMap(dims, [dims[position] for position in order])

    def evaluate(
        self,
        dims: Iterable[SupportsIndex],
        symbols: Iterable[SupportsIndex] | Mapping[Any, SupportsIndex] = (),
    ) -> tuple[int, ...]:
        """The results at a point. Symbols are given in order, or by name."""
        point = _point(self.dims, self.symbols, dims, symbols)
        return tuple([point.value(result) for result in self.results])

    def __call__(self, *indices: ExprLike) -> tuple[Expr, ...]:
        call = _calling(self.dims, tuple([as_expr(index) for index in indices]))
        return tuple([call.apply(result) for result in self.results])

    def compose(self, inner: MapLike) -> AffineMap:
        """The map that applies `inner` and then this one. Symbols of one name are one symbol."""
        first = as_map(inner)
        if len(first.results) != len(self.dims):
            raise AffineError(
                f"cannot compose: the outer map takes {len(self.dims)} indices, "
                f"but the inner one gives {len(first.results)}"
            )
        symbols = first.symbols
        if self.symbols:
            first = _clear_of(first, self.symbols)
            symbols = tuple(dict.fromkeys(self.symbols + symbols))
        call = _calling(self.dims, first.results)
        return AffineMap(
            (), _Parts(first.dims, tuple([call.apply(e) for e in self.results]), symbols)
        )

    def substitute(self, mapping: Mapping[Any, ExprLike]) -> AffineMap:
        """Replace symbols by expressions, whose variables become symbols."""
        images = substitution_of(mapping).images
        values = [images.get(symbol.atoms[0], symbol) for symbol in self.symbols]
        symbols = _symbols_for((), values, None)
        renamed = _clear_of(self, symbols)
        change = _calling(self.symbols, tuple(values))
        return AffineMap(renamed.dims, [change.apply(e) for e in renamed.results], symbols)

    @property
    def dim_positions(self) -> tuple[int | None, ...]:
        """For each result, the position of the dim that it is, or None if it is anything else."""
        positions = {dim: position for position, dim in enumerate(self.dims)}
        return tuple([positions.get(result) for result in self.results])

    @property
    def is_identity(self) -> bool:
        """Whether the results are the dims, in order."""
        return self.results == self.dims

    @property
    def is_projected_permutation(self) -> bool:
        """Whether the results are distinct dims."""
        positions = self.dim_positions
        return None not in positions and len(set(positions)) == len(positions)

    @property
    def is_permutation(self) -> bool:
        """Whether the results are the dims, in some order."""
        return len(self.results) == len(self.dims) and self.is_projected_permutation

    def inverse(self) -> AffineMap:
        """The inverse of a map in which every dim is a result. For other maps see `invert`."""
        positions = self.dim_positions
        for position, dim in enumerate(self.dims):
            if position not in positions:
                raise AffineError(f"`{dim}` is not a result of {self}; try invert(map, shape)")
        dims = numbered_dims(len(positions), frozenset())
        return AffineMap(dims, [dims[positions.index(i)] for i in range(len(self.dims))])

    def _key(self) -> object:
        rename = _to_standard_dims(self.dims, self.symbols)
        return len(self.dims), self.symbols, tuple([rename.apply(e) for e in self.results])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, AffineMap) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        results = ", ".join([show(result) for result in self.results])
        return f"affine_map<{_show_head(self.dims, self.symbols)} -> ({results})>"


MapLike: TypeAlias = AffineMap | str


def read_map(reader: Reader) -> AffineMap:
    wrapped = _open_wrapper(reader, "affine_map")
    dims, symbols = _read_head(reader, "->")
    results: list[Expr] = []
    while not reader.accept(")"):
        if results and not reader.accept(","):
            raise reader.unexpected("an operator, `,` or `)`")
        results.append(reader.expression())
    _close_wrapper(reader, wrapped)
    return AffineMap((), _Parts(dims, tuple(results), symbols))


def as_map(value: object) -> AffineMap:
    if isinstance(value, AffineMap):
        return value
    if isinstance(value, str):
        return AffineMap.parse(value)
    raise TypeError(f"expected an AffineMap or its text, not {type(value).__name__}")


def _clear_of(source: AffineMap, variables: tuple[Expr, ...]) -> AffineMap:
    return avoiding(source, frozenset([v.atoms[0].name for v in variables]))


def avoiding(source: AffineMap, names: frozenset[str]) -> AffineMap:
    """The same map, with no dim spelled like one of `names`."""
    if not any(dim.atoms[0].name in names for dim in source.dims):
        return source
    dims = numbered_dims(len(source.dims), names | {s.atoms[0].name for s in source.symbols})
    return AffineMap(dims, source(*dims), source.symbols)


@final
class IntegerSet:
    """The points at which some equalities and inequalities all hold.

    >>> IntegerSet("i", ["0 <= i < n"]).contains([3], [4])
    True
    """

    def __init__(
        self,
        dims: Names,
        constraints: Iterable[ConditionLike],
        symbols: Iterable[Expr | str] | None = None,
    ) -> None:
        if isinstance(constraints, str):
            raise TypeError("constraints must be a sequence of conditions, not one text")
        self.condition: Final = all_of([as_condition(each) for each in constraints])
        for part in conjuncts(self.condition):
            if part.kind not in (NONNEGATIVE, ZERO_VALUED) and not is_false(part):
                raise AffineError(f"an integer set cannot hold `or` or `!=`, as in `{part}`")
        self.dims: Final = _variables(dims)
        self.symbols: Final = _symbols_for(self.dims, exprs_of(self.condition), symbols)

    @staticmethod
    def parse(text: str) -> IntegerSet:
        """Read `affine_set<(d0)[s0] : (...)>`; the wrapper may be left out."""
        reader = Reader(text)
        wrapped = _open_wrapper(reader, "affine_set")
        dims, symbols = _read_head(reader, ":")
        constraints: list[Condition] = []
        while not reader.accept(")"):
            if constraints and not reader.accept(","):
                raise reader.unexpected("an operator, `,` or `)`")
            left, relation = reader.expression(), reader.peek()
            if relation not in (">=", "<=", "==", "<", ">"):
                raise reader.unexpected("`>=`, `<=` or `==`")
            reader.expect(relation)
            constraints.append(compare(left, relation, reader.expression()))
        _close_wrapper(reader, wrapped)
        return IntegerSet(dims, constraints, symbols)

    def contains(
        self,
        dims: Iterable[SupportsIndex],
        symbols: Iterable[SupportsIndex] | Mapping[Any, SupportsIndex] = (),
    ) -> bool:
        """Whether the point is in the set. Symbols are given in order, or by name."""
        return holds_at(self.condition, _point(self.dims, self.symbols, dims, symbols))

    def __call__(self, *indices: ExprLike) -> Condition:
        call = _calling(self.dims, tuple([as_expr(index) for index in indices]))
        return map_exprs(self.condition, call.apply)

    def _key(self) -> object:
        rename = _to_standard_dims(self.dims, self.symbols)
        return len(self.dims), self.symbols, map_exprs(self.condition, rename.apply)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, IntegerSet) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        texts = [
            f"{show(part.expr)} {'>=' if part.kind == NONNEGATIVE else '=='} 0"
            for part in conjuncts(self.condition)
        ]
        body = "1 == 0" if is_false(self.condition) else ", ".join(texts) or "0 == 0"
        return f"affine_set<{_show_head(self.dims, self.symbols)} : ({body})>"
