"""Text to expressions and conditions, by operator precedence and without recursion."""

from __future__ import annotations

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from affine._errors import AffineError, LimitError
from affine._values.arithmetic import add, ceildiv, floordiv, mod, multiply, total
from affine._values.bitwise import xor_of
from affine._values.condition import (
    ALL,
    ANY,
    FALSE,
    TRUE,
    Condition,
    compare,
    junction,
    negate,
    remembering,
)
from affine._values.expr import MAX, MIN, Expr, constant
from affine._values.extrema import extremum
from affine._values.interning import division_by, variable
from affine._values.limits import MAX_LITERAL_BITS, MAX_OPEN_PARENTHESES, MAX_PRINTED, checked
from affine._values.polynomial import scale
from affine._values.tokens import HINTS, TOKEN, Tokens, is_digit

_RELATIONS: Final = frozenset({"<", "<=", ">", ">=", "==", "!="})
# Composed maps repeat whole parenthesized stretches, which are read only once.
_SHORTEST_KEPT: Final = 12
_LONGEST_KEPT: Final = 8192
_KEPT_ALIKE: Final = 8
_SHORT_NUMBER: Final = 16  # digits


@final
class _Clauses:
    """The condition read so far inside one pair of parentheses, from loosest to tightest."""

    def __init__(self) -> None:
        self.alternatives: list[Condition] = []
        self.requirements: list[Condition] = []
        self.negated = False
        self.saw_not = False
        self.links: list[Condition] = []
        self.left: Expr | None = None
        self.relation = ""


@final
@mypyc_attr(acyclic=True)
class _Group:
    """What has been read so far inside one pair of parentheses.

    One group serves a run of `(`: when the innermost closes, it moves on to the next.
    """

    def __init__(self, opener: str, at: i64, logic: bool) -> None:
        self.opener = opener  # "", "(", "min", "max" or "xor"
        self.at = at
        self.run: i64 = 0  # of parentheses in a row, from its own on
        self.outer: i64 = 0  # those of its run that are still to be served
        self.clauses = _Clauses() if logic else None
        self.arguments: list[Expr] | None = None
        self.terms: list[Expr] | None = None
        self.sign = 1
        self.product: Expr | None = None
        self.operator = ""
        self.operand_at: i64 = 0
        self.minus = False

    def inside_expression(self) -> bool:
        if self.clauses is not None and self.clauses.relation:
            return True
        return self.product is not None or self.minus or self.terms is not None


@final
@mypyc_attr(acyclic=True)
class _Stretch:
    """The place of some text from a `(` to its `)`, and its value."""

    def __init__(self, at: i64, length: i64, value: Expr, earlier: _Stretch | None) -> None:
        self.at = at
        self.length = length
        self.value = value
        self.earlier = earlier
        self.rank: i64 = 0 if earlier is None else earlier.rank + 1


@final
class Reader(Tokens):
    """Reads expressions and conditions from one text."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.scope: dict[str, Expr] = {}
        self.closed_scope = False  # whether only the names in `scope` may be used
        self.divisors: list[Expr] = []
        self._stretches: list[_Stretch | None] = []  # by the parentheses that they start with
        self._open_parentheses: i64 = 0

    def declare(self) -> Expr:
        """Read a name and bring it into scope."""
        name = self.peek()
        if not _is_name(name):
            raise self.unexpected("a name")
        if name in self.scope:
            raise self.error(f"`{name}` is declared twice", self.at)
        declared = self._variable(name)
        self.advance()
        return declared

    def expression(self) -> Expr:
        start = self.at
        return self._as_expr(self._read(False), start)

    def condition(self) -> Condition:
        start = self.at
        result = self._as_condition(self._read(True), start)
        return remembering(result, [*self.scope.values(), *self.divisors])

    def _read(self, logic: bool) -> object:
        groups = [_Group("", self.at, logic)]
        while True:
            value = self._operand(groups, logic)
            while True:
                group = groups[-1]
                value = self._after_operand(group, value)
                if value is None:
                    break
                if not group.opener:
                    return value
                if group.opener != "(":
                    arguments = group.arguments = group.arguments or []
                    arguments.append(self._as_expr(value, group.at))
                    if self.accept(","):
                        break
                    value = self._call(group, arguments)
                elif isinstance(value, Expr):
                    self._keep(group, value)
                self.expect(")")
                self._open_parentheses -= 1
                if group.outer:
                    group.at, group.run, group.outer = group.at - 1, group.run + 1, group.outer - 1
                    group.clauses = _Clauses() if logic else None
                else:
                    groups.pop()

    def _call(self, group: _Group, arguments: list[Expr]) -> Expr:
        if group.opener != "xor":
            return extremum(MIN if group.opener == "min" else MAX, arguments)
        if len(arguments) != 3 or arguments[2].atoms:
            raise self.error("`xor` takes two operands and a number of bits", group.at)
        return xor_of(arguments[:2], arguments[2].const)

    def _keep(self, group: _Group, value: Expr) -> None:
        length = self.after - group.at
        if _SHORTEST_KEPT <= length <= _LONGEST_KEPT:
            while len(self._stretches) <= group.run:
                self._stretches.append(None)
            earlier = self._stretches[group.run]
            if earlier is not None and earlier.rank == _KEPT_ALIKE:
                earlier = None
            self._stretches[group.run] = _Stretch(group.at, length, value, earlier)

    def _repeated(self, at: i64, run: i64) -> _Stretch | None:
        """The stretch that starts at this place with `run` parentheses, if it was met before."""
        stretch = self._stretches[run] if run < len(self._stretches) else None
        while stretch is not None:
            end = at + stretch.length
            if end < len(self.codes) and self.codes[end - 1] == ord(")"):
                if self.text[at:end] == self.text[stretch.at : stretch.at + stretch.length]:
                    return stretch
            stretch = stretch.earlier
        return None

    def _open(self, groups: list[_Group], at: i64, count: i64, logic: bool) -> _Group:
        self._open_parentheses += count
        if self._open_parentheses > MAX_OPEN_PARENTHESES:
            raise LimitError(f"more than {MAX_OPEN_PARENTHESES} parentheses are open")
        group = _Group(self.token, at, logic)
        group.outer = count - 1
        groups.append(group)
        return group

    def _open_run(self, groups: list[_Group], logic: bool) -> Expr | None:
        """Reads `(` as often as it comes. If one starts a known stretch, gives its value too."""
        at = end = self.at
        while self.codes[end] == ord("("):
            end += 1
        stretch = None
        while at < end and (stretch := self._repeated(at, end - at)) is None:
            at += 1
        if at > self.at:
            self._open(groups, at - 1, at - self.at, logic).run = end - at + 1
        if stretch is not None:
            end = at + stretch.length
        self.at = end - 1
        self.skip_to(end)
        return None if stretch is None else stretch.value

    def _operand(self, groups: list[_Group], logic: bool) -> object:
        """Read prefixes and open parentheses up to the next number or name."""
        while True:
            token, group = self.token, groups[-1]
            code: i64 = self.codes[self.at]
            if code == ord("("):
                if (known := self._open_run(groups, logic)) is not None:
                    return known
                continue
            if code >= ord("m") and token in ("min", "max", "xor") and self.is_called():
                self._open(groups, self.at, 1, logic)
                self.advance()
                self.advance()
                continue
            value: object = self._number(token) if is_digit(code) else self.scope.get(token)
            if value is not None:
                pass
            elif token == "-":
                group.minus = not group.minus
            elif group.clauses is not None and token == "not" and not group.inside_expression():
                group.clauses.negated, group.clauses.saw_not = not group.clauses.negated, True
            elif logic and token in ("True", "False"):
                value = TRUE if token == "True" else FALSE
            elif token in ("floordiv", "ceildiv", "mod") and self.is_called():
                raise self.error(f"`{token}` stands between its operands: `n {token} 2`", self.at)
            elif not _is_name(token):
                raise self.unexpected("a number, a name or `(`")
            elif self.closed_scope:
                raise self.error(f"`{token}` is not declared as a dim or a symbol", self.at)
            else:
                value = self._variable(token)
            self.advance()
            if value is not None:
                return value

    def _number(self, token: str) -> Expr:
        number: i64 = 0
        at = self.at
        while at < self.at + _SHORT_NUMBER and is_digit(self.codes[at]):
            number = number * 10 + self.codes[at] - ord("0")
            at += 1
        if at == self.after:
            return constant(number)
        if "." in token:
            raise self.error(f"`{token[:40]}` is not an integer", self.at)
        if len(token) > MAX_LITERAL_BITS // 3:
            raise LimitError(f"an integer has more than {MAX_LITERAL_BITS} bits")
        return constant(checked(int(token, 16) if token.startswith("0x") else int(token)))

    def _variable(self, name: str) -> Expr:
        try:
            self.scope[name] = variable(name)
        except AffineError as error:
            raise self.error(str(error), self.at) from None
        return self.scope[name]

    def _after_operand(self, group: _Group, value: object) -> object:
        """Fold `value` into `group`. Gives the group's whole value, or None if more must follow."""
        token = self.token
        if isinstance(value, Expr):
            value = self._arithmetic(group, value, token)
        elif group.inside_expression() or _is_product_operator(token) or token in ("+", "-"):
            raise self.error("a condition cannot be used as a number", self.before)
        if value is not None and group.clauses is not None:
            value = self._logic(group.clauses, value, token)
        if value is None:
            self.advance()
            group.operand_at = self.at
        return value

    def _arithmetic(self, group: _Group, value: Expr, token: str) -> Expr | None:
        if group.minus:
            value, group.minus = scale(value, -1), False
        product, terms = group.product, group.terms
        if product is not None:
            value = self._apply(product, group.operator, value, group.operand_at)
            group.product = None
        is_closed = self.codes[self.at] == ord(")")
        if not is_closed and _is_product_operator(token):
            group.product, group.operator = value, token
            return None
        if not is_closed and token in ("+", "-"):
            if terms is None:
                group.terms = [value]
            else:
                terms.append(scale(value, group.sign))
            group.sign = 1 if token == "+" else -1
            return None
        if terms is not None:
            value = add(terms[0] if len(terms) == 1 else total(terms), value, group.sign)
            group.terms, group.sign = None, 1
        return value

    def _apply(self, left: Expr, operator: str, right: Expr, right_at: int) -> Expr:
        if operator == "*":
            return multiply(left, right)
        if right.atoms:
            self.divisors.append(division_by(right))
        elif right.const <= 0:
            raise self.error(f"a divisor must be positive, but this one is {right.const}", right_at)
        if operator in ("%", "mod"):
            return mod(left, right)
        return ceildiv(left, right) if operator == "ceildiv" else floordiv(left, right)

    def _logic(self, clauses: _Clauses, value: object, token: str) -> object:
        if clauses.left is not None:
            clauses.links.append(
                compare(clauses.left, clauses.relation, self._as_expr(value, self.at))
            )
        if token in _RELATIONS:
            clauses.left, clauses.relation = self._as_expr(value, self.before), token
            return None
        if clauses.links:
            value = junction(ALL, clauses.links)
            clauses.links, clauses.left, clauses.relation = [], None, ""
        joined = token in ("and", "or")
        if not (joined or clauses.saw_not or clauses.requirements or clauses.alternatives):
            return value
        condition = self._as_condition(value, self.before)
        clauses.requirements.append(negate(condition) if clauses.negated else condition)
        clauses.negated = clauses.saw_not = False
        if token != "and":
            clauses.alternatives.append(junction(ALL, clauses.requirements))
            clauses.requirements = []
        return None if joined else junction(ANY, clauses.alternatives)

    def _as_expr(self, value: object, at: int) -> Expr:
        if not isinstance(value, Expr):
            raise self.error("a condition cannot be used as a number", at)
        return value

    def _as_condition(self, value: object, at: int) -> Condition:
        if isinstance(value, Condition):
            return value
        if self.peek() in HINTS:
            raise self.unexpected("a comparison")
        raise self.error("expected a comparison here, such as `n >= 1` or `n mod 8 == 0`", at)


def _is_product_operator(token: str) -> bool:
    return token in ("*", "floordiv", "mod", "//", "%", "ceildiv")


def _is_name(token: str) -> bool:
    return bool(token) and (token[0] == "_" or token[0].isalpha())


def _reader_for(text: object) -> Reader:
    if not isinstance(text, str):
        raise TypeError(f"expected text, not {type(text).__name__}")
    return Reader(text)


def parse(text: str) -> Expr:
    """An expression from MLIR's syntax, with `//`, `%`, `min`, `max` and any product allowed too.

    >>> parse("(n + 7) floordiv 8")
    n ceildiv 8
    """
    reader = _reader_for(text)
    result = reader.expression()
    if reader.peek() in _RELATIONS:
        raise reader.error("expected an expression, but this is a condition", reader.at)
    reader.expect_end()
    return result


def parse_condition(text: str) -> Condition:
    """A condition from Python's comparisons, chains, `and`, `or` and `not`.

    >>> parse_condition("not (i < 0 or i >= n)")
    0 <= i < n
    """
    reader = _reader_for(text)
    result = reader.condition()
    if reader.peek() == ",":
        raise reader.error("expected an operator or the end, found `,`; write `and`", reader.at)
    reader.expect_end()
    return result


def parse_either(text: str) -> Expr | Condition:
    is_condition = any(
        t in _RELATIONS or t in ("=", "True", "False") for t in TOKEN.findall(text[:MAX_PRINTED])
    )
    return parse_condition(text) if is_condition else parse(text)
