"""Whole MLIR programs: reading them, following their sizes, and checking their accesses."""
