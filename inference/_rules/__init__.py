"""Shape rules as plain functions on symbolic types. None of them knows MLIR's operations."""
