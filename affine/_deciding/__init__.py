"""Deciding what follows from facts. Nothing here calls the simplifier."""
