"""Takes one rewrite rule out of the pure build, or puts another function in its place."""

import inspect

from affine._simplifying import simplifier
from affine._simplifying.rules import division, equalities, extrema, sums, xors

MODULES = [division, equalities, extrema, sums, xors]
NOT_RULES = {
    "cheaper_spelling",
    "definitions",
    "divided",
    "may_respell",
    "operations_in",
    "respellings",
    "rules_for",
    "solved_for",
}
_IDLE = {
    "absorb_low_digits": lambda *_: [],
    "drop_losing_arms": lambda kind, arms, prover: arms,
    "remainder_to_quotient": lambda e, atom: e,
    "spellings_by_equalities": lambda *_: [],
}


def rules():
    return {
        name: value
        for module in MODULES
        for name, value in vars(module).items()
        if inspect.isfunction(value) and value.__module__ == module.__name__
        if not name.startswith("_") and name not in NOT_RULES
    }


def knock_out(name, monkeypatch):
    replace_rule(name, _IDLE.get(name, lambda *_: None), monkeypatch)


def replace_rule(name, other, monkeypatch):
    rule = rules()[name]
    for module in (*MODULES, simplifier):
        for key, value in list(vars(module).items()):
            if value is rule:
                monkeypatch.setattr(module, key, other)
            elif isinstance(value, list):
                monkeypatch.setattr(
                    module, key, [other if each is rule else each for each in value]
                )
