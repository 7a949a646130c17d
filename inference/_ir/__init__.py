"""A program as the pass sees it: operations, values, and what each does to memory."""
