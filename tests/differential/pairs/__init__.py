"""Pairs of functions that should be equal, half of them with a slip, judged by `mlir-runner`."""
