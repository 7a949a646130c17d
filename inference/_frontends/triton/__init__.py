"""Triton: the launches that a Python function makes, and each kernel as a program of the pass."""
