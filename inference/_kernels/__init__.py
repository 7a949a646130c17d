"""`check` of a Python function that launches Triton kernels."""
