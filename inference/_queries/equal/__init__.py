"""Whether two functions compute the same, for all sizes."""
