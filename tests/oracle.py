"""An evaluator for formula text that shares no code with the library."""

import itertools
import re
from functools import cache

_TOKEN = re.compile(r"\d+|\w+|//|[<>=!]=|\S")
_LEVELS = [
    {"or"},
    {"and"},
    {"not"},
    {"<", "<=", ">", ">=", "==", "!="},
    {"+", "-"},
    {"*", "//", "%", "floordiv", "ceildiv", "mod"},
]
_CALLS = {"floordiv": "floor", "//": "floor", "ceildiv": "ceiling", "mod": "rest", "%": "rest"}


class Undefined(Exception):
    """A divisor was not positive."""


def _divisor(d):
    if d <= 0:
        raise Undefined
    return d


_BUILTINS = {
    "__builtins__": {},
    "min": min,
    "max": max,
    "floor": lambda x, d: x // _divisor(d),
    "ceiling": lambda x, d: -(-x // _divisor(d)),
    "rest": lambda x, d: x % _divisor(d),
}


def _python(tokens, level=0):
    if level == len(_LEVELS):
        token = tokens.pop()
        if token == "-":
            return f"-{_python(tokens, level)}"
        if token not in ("(", "min", "max"):
            return token
        name = "" if token == "(" else token + tokens.pop()[:0]
        parts = [_python(tokens)]
        while tokens.pop() == ",":
            parts.append(_python(tokens))
        return f"{name}({', '.join(parts)})"
    if "not" in _LEVELS[level]:
        return (
            f"{tokens.pop()} {_python(tokens, level)}"
            if tokens[-1] == "not"
            else _python(tokens, level + 1)
        )
    code = _python(tokens, level + 1)
    while tokens[-1] in _LEVELS[level]:
        operator, right = tokens.pop(), _python(tokens, level + 1)
        code = (
            f"{_CALLS[operator]}({code}, {right})"
            if operator in _CALLS
            else f"{code} {operator} {right}"
        )
    return code


@cache
def _compiled(text):
    return compile(_python(["", *reversed(_TOKEN.findall(text))]), "<formula>", "eval")


def value(formula, point):
    return eval(_compiled(str(formula)), _BUILTINS, dict(point))


def values(formulas, point):
    return tuple(value(formula, point) for formula in formulas)


def holds(conditions, point):
    """Whether each condition is defined and true."""
    try:
        return all(value(condition, point) for condition in conditions)
    except Undefined:
        return False


def names(*formulas):
    words = {word for formula in formulas for word in re.findall(r"[A-Za-z_]\w*", str(formula))}
    return sorted(
        words - {"floordiv", "ceildiv", "mod", "min", "max", "and", "or", "not", "True", "False"}
    )


def grid(variables, span=range(-6, 10), where=()):
    """Every point of a cube that meets the conditions."""
    points = (
        dict(zip(variables, each, strict=True))
        for each in itertools.product(span, repeat=len(variables))
    )
    return [point for point in points if holds(where, point)]


def operations(formula):
    return len(re.findall(r"\b(?:floordiv|ceildiv|mod|min|max)\b", str(formula)))


def assert_same_values(got, want, where=(), span=None):
    """The two agree wherever `want` is defined, and that is somewhere."""
    variables = names(got, want, *where)
    if span is None:
        span = (
            range(-9, 20)
            if len(variables) < 3
            else range(-3, 9)
            if len(variables) < 5
            else range(-1, 4)
        )
    compared = 0
    for point in grid(variables, span, where):
        try:
            expected = value(want, point)
        except Undefined:
            continue
        assert value(got, point) == expected, f"{got} is not {want} at {point}"
        compared += 1
    assert compared, f"no point meets {where}"
