"""Tile a strided convolution, prove its slices in bounds, and see what dropping the clamp does."""

from affine import Facts, symbols
from inference import iteration_domain, tile

h, t = symbols("h t")
facts = Facts(h >= 3, t >= 1)
convolution = "(o * 2 + p),p->o"

domain = iteration_domain(convolution, [[h], [3]], facts=facts)
print("output:", domain.shapes[-1])

tiling = tile(convolution, domain.sizes, [t, 0], origins=["i"], facts=facts)
(offset,), (size,) = tiling.slices[0].offsets, tiling.slices[0].sizes
print(f"{tiling.loops[0]}: input slice at {offset}, of size {size}")
print("in bounds:        ", tiling.facts.prove(offset + size <= h))
print("without the clamp:", tiling.facts.prove(offset + t * 2 + 1 <= h))
