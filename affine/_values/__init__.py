"""Immutable values: expressions, conditions, maps and sets, with their text and pickles."""
