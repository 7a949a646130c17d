"""Relations between tuples of integers, for the dataflow of whole programs.

This module serves `inference`. It is not in the manual, so it may change in any release.
"""

from affine._isl.relations import Access, NotAffineError, Relation, Universe

__all__ = ["Access", "NotAffineError", "Relation", "Universe"]
