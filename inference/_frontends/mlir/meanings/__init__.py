"""What MLIR's operations compute, for the trace of a function. Their rules give only sizes."""
