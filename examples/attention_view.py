"""Find when the filled part of a key cache collapses without a copy."""

from affine import Facts, eq, symbols
from inference import MemRefType, collapse, collapse_is_view, extract_slice

heads, capacity, length = symbols("heads capacity length")
facts = Facts(heads >= 2, length >= 2, length <= capacity)

cache = MemRefType([heads, capacity, 64], "f16")
filled = extract_slice(cache, [0, 0, 0], [heads, length, 64], facts=facts)
print("filled:", filled.type)

print("tokens with features:", collapse(filled, [[0], [1, 2]]))
print("heads with tokens:   ", collapse(filled, [[0, 1], [2]]))
print("always a view?       ", collapse_is_view(filled, [[0, 1], [2]]))
print("once the cache fills?", collapse_is_view(filled, [[0, 1], [2]], facts=eq(length, capacity)))
