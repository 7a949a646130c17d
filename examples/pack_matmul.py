"""Pack a matmul with symbolic tiles, and read off shapes, padding and requirements."""

from affine import Facts, symbols
from inference import TensorType, iteration_domain, pack, pack_padding, unpack

m, n, k, tm, tn, tk = symbols("m n k tm tn tk")
facts = Facts(tm >= 1, tn >= 1, tk >= 1)
lhs, rhs = TensorType([m, k], "f32"), TensorType([k, n], "f32")

# The activations are padded; the weights are not, so their tiles must divide them.
packed_lhs = pack(lhs, [0, 1], [tm, tk], padding=True, facts=facts)
packed_rhs = pack(rhs, [1, 0], [tn, tk], outer_dims_perm=[1, 0], facts=facts)
print("lhs:    ", packed_lhs.type)
print("padding:", pack_padding(lhs, [0, 1], [tm, tk], facts=facts))
print("rhs:    ", packed_rhs.type)

product = iteration_domain("MKmk,NKnk->MNmn", [packed_lhs, packed_rhs])
packed_result = TensorType(product.shapes[-1], "f32")
known = facts.assume(*product.requires)
result = unpack(packed_result, [0, 1], [tm, tn], shape=[m, n], facts=known.assume(m >= 0, n >= 0))
print("product:", packed_result)
print("result: ", result.type)
for reason in product.reasons + result.reasons:
    print("requires", reason)
