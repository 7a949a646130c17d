"""One small use of each operator. A key has the shapes of the inputs, in which letters are dynamic.
An input whose shape ends in `i` holds zeros as indices, and one that ends in `?` holds flags."""

import torch
from torch._higher_order_ops import scan, while_loop
from torch._higher_order_ops.map import map as each_row
from torch.nn import functional as f

aten, ones, arange = torch.ops.aten, torch.ones, torch.arange
UNARY = """abs acos acosh asin asinh atan atanh ceil clone cos cosh elu erf exp expm1 floor gelu
    hardtanh isinf isnan leaky_relu log log10 log1p log2 logical_not neg reciprocal relu round rsqrt
    sigmoid sign sin sinh sqrt tan tanh trunc silu alias softplus square erfc""".split()
BINARY = """add sub mul div atan2 pow fmod remainder maximum minimum eq ne lt le gt ge logical_and
    logical_or logical_xor floor_divide""".split()
BITWISE = "bitwise_and bitwise_or bitwise_xor __and__ __or__".split()
ALL = [True] * 3


def stats(count):
    return torch.zeros(count), ones(count)


def in_place(x):
    places = arange(x.shape[0])
    places[1:].add_(2)
    return ones(5)[places]


def without_gradients(x):
    with torch.no_grad():
        turned = x.t() + 1
    return turned.t().view(-1)


def counted(x):
    count = x.sum().long().clamp(0, 3).item()
    torch._check(count >= 0)
    return torch.zeros(count)


def kept_in_order(x, y):
    return (x.permute(1, 0, 2) + y).permute(1, 0, 2).view(-1)


CASES = {
    "a b": [
        lambda x: [getattr(aten, name)(x) for name in UNARY],
        lambda x: [getattr(aten, name)(x, 2) for name in BINARY[:4] + BINARY[5:8] + BINARY[10:16]],
        lambda x: (x.clamp(0, 1), 1 - x, 2**x, torch.div(x, 2, rounding_mode="floor"), x.double()),
        lambda x: (x.sum(), x.sum(1, True), x.mean(), x.mean(0), x.prod(), x.prod(1), x.var(0)),
        lambda x: (x.any(), x.any(0), x.any((0, 1)), x.all(1), x.std(), x.logsumexp(1), x.norm()),
        lambda x: (aten.var.dim(x, [1]), x.cumsum(1), x.cumprod(0), x.cummax(1), x.sort(0)),
        lambda x: (x.softmax(1), x.log_softmax(0), x.argsort(), x.flip(0), x.roll(1, 1), x.triu()),
        lambda x: (aten._softmax(x, 1, False), aten._log_softmax(x, 1, False)),
        lambda x: (x.amax(0), x.min(0), x.argmin(0), x.amin(0, True)),
        lambda x: (x.max(1), x.argmax(1)),
        lambda x: (x.max(), x.argmax(), x.aminmax()),
        lambda x: torch.linalg.vector_norm(x, float("inf"), 1),
        lambda x: x.topk(2),
        lambda x: torch.multinomial(x, 2),
        lambda x: (x[1:], x[:-2], x[:, 1::2], x[-3:, :3], x[x.shape[1] :], x[None, ..., None]),
        lambda x: x[2],
        lambda x: x[:, -2],
        lambda x: x[x.shape[1] - 4],
        lambda x: x.narrow(1, -3, 2),
        lambda x: x.chunk(3, 1),
        lambda x: x.split(4, 1),
        lambda x: x.split([2, x.shape[1] - 2], 1),
        lambda x: (x.tensor_split(3), x.tensor_split([1, 3], 1)),
        lambda x: (x.t(), x.T, x.mT, x.movedim(0, 1), x.diagonal(1), x.diagonal(-2)),
        lambda x: (x.flatten(), x.t().reshape(-1), x.view(x.shape[1], x.shape[0]), x.contiguous()),
        lambda x: x.view(x.shape[0], 2, -1),
        lambda x: x.reshape(-1, 3),
        lambda x: x.unflatten(1, (2, -1)),
        lambda x: x[:, :8].view(-1),
        lambda x: x[:8].view(-1),
        lambda x: x[:, ::2].view(-1),
        lambda x: x[:, 0].view(1, -1),
        lambda x: (x.t() * 2).t().view(-1),
        lambda x: x.t().clone().t().view(-1),
        lambda x: x.t().contiguous().view(-1),
        lambda x: x.expand(2, -1, -1).view(2, -1),
        lambda x: x[:, :1].expand(-1, 3),
        lambda x: x[:, None].squeeze(1),
        lambda x: (aten.squeeze.dims(x[None], [0]), x.unsqueeze(-1).repeat(2, 1, 3), x.tile(2)),
        lambda x: x.squeeze(),
        lambda x: x.unfold(1, 3, 2),
        lambda x: x.as_strided((x.shape[0], 2), (2, 1)),
        lambda x: (x.view(torch.int32), x.view(torch.float16)),
        lambda x: (x.repeat_interleave(2, 1), x.repeat_interleave(x.shape[0]), x.diff()),
        lambda x: x.repeat_interleave(torch.tensor([2]), 0),
        lambda x: f.pad(x, (1, -2, 0, 3)),
        lambda x: f.pad(x, (2, 1), "reflect"),
        lambda x: aten.reflection_pad1d(x, (1, 2)),
        lambda x: f.pad(x, (2, 1), "replicate"),
        lambda x: f.pad(x, (2, 1), "circular"),
        lambda x: aten.constant_pad_nd(x, (1, 1), 2.0),
        lambda x: (torch.zeros_like(x), x.new_ones(x.shape[0] - 2), torch.full_like(x, 2)),
        lambda x: (torch.rand(x.shape), torch.randn(x.shape), torch.empty(x.shape[::-1])),
        lambda x: (torch.full((x.numel(),), 1), torch.scalar_tensor(x.shape[0]), aten.fill(x, 1)),
        lambda x: (torch.empty_strided(x.shape, (1, 9)), torch.randperm(x.shape[0])),
        lambda x: aten.resize_(x.clone(), (x.shape[1], 2)),
        lambda x: (torch.eye(x.shape[0]), torch.linspace(0, 1, x.shape[1])),
        lambda x: torch.randint(x.shape[0], (2,)),
        lambda x: arange(2, x.shape[1], 3),
        lambda x: arange(x.shape[0], 1, -2),
        lambda x: torch.zeros(int(x.shape[0] * 0.7), x.shape[1] % 4, torch.sym_max(*x.shape)),
        lambda x: torch.zeros(x.shape[1] // x.shape[0]),
        lambda x: f.embedding(arange(x.shape[1]), ones(7, 2)),
        lambda x: f.embedding(torch.ones_like(x).long().cumsum(1), ones(8, 2)),
        lambda x: x[arange(x.shape[1]) - 2],
        lambda x: x[:, [0, 2]],
        lambda x: x.index_select(1, torch.tensor([0, 2])),
        lambda x: x.gather(1, torch.full((2, 3), 1)),
        lambda x: (x.nonzero(), x[x > 0], x.masked_select(x > 0), torch.where(x > 0), x.unique()),
        lambda x: (torch.fft.rfft(x), torch.fft.fft2(x)),
        lambda x: torch.fft.irfft(torch.fft.rfft(x)),
        lambda x: aten._fft_c2r(aten._fft_r2c(x, [1], 0, True), [1], 0, x.shape[1]),
        lambda x: torch.view_as_real(x.stft(4, 2, window=ones(4), return_complex=True)),
        lambda x: (f.pdist(x), aten._pdist_forward(x)),
        lambda x: (f.dropout(x, 0.5, False), aten.native_dropout(x, 0.5, True)),
        lambda x: f.glu(x),
        lambda x: torch.bucketize(x, ones(3)),
        lambda x: torch.cond(x.shape[0] > 3, lambda y: y[1:] * 2, lambda y: y.repeat(2, 1), [x]),
        lambda x: torch.cond(x.sum() > 0, torch.sin, torch.cos, [x]),
        lambda x: while_loop(lambda i, y: i < 2, lambda i, y: (i + 1, y * 2), (torch.tensor(0), x)),
        lambda x: scan(lambda total, row: (total + row, row * 2), x.sum(0), x),
        lambda x: each_row(lambda row: row[1:].sin(), x),
        in_place,
        without_gradients,
        counted,
    ],
    "a b, c d": [
        lambda x, y: torch.cat([x, y], 1),
        lambda x, y: torch.vstack([x, y]),
        lambda x, y: torch.stack([x, y], 1),
        lambda x, y: (x[:, :1] @ y[:1], torch.outer(x.sum(0), y.sum(0))),
        lambda x, y: x.mm(y.t()),
        lambda x, y: f.linear(x, y, y.sum(1)),
        lambda x, y: torch.addmm(ones(1), x, y.t()),
        lambda x, y: torch.einsum("ij,kj", x, y),
        lambda x, y: (torch.cdist(x, y), aten._cdist_forward(x, y, 1.0, None)),
        lambda x, y: [getattr(aten, name)(x, y) for name in BINARY],
        lambda x, y: (torch.where(x > 0, x, y), x.clamp(y, y), f.cosine_similarity(x, y)),
        lambda x, y: (x.masked_fill(y > 0, 1), f.mse_loss(x, y), torch.broadcast_tensors(x, y)),
        lambda x, y: x.clone().add_(y),
        lambda x, y: aten.copy(x, y),
        lambda x, y: x.expand_as(y),
        lambda x, y: x.view_as(y),
        lambda x, y: torch.meshgrid(x.sum(0), y.sum(1), indexing="xy"),
        lambda x, y: x.select_scatter(y[0], 0, 2),
        lambda x, y: x.slice_scatter(y[1:], 0, 1),
        lambda x, y: x.masked_scatter(y > 0, x),
    ],
    "a b?, c d?": [lambda x, y: [~x, *(getattr(aten, name)(x, y) for name in BITWISE)]],
    "a b, c d i": [
        lambda x, i: x.gather(1, i),
        lambda x, i: (x.scatter(0, i, 1.0), x.scatter_add(0, i, x), x.scatter(0, i, x)),
        lambda x, i: x.scatter_reduce(1, i, x, "sum"),
        lambda x, i: x[i],
        lambda x, i: x[i[:, :1], i],
        lambda x, i: x.index_put([i], ones(1)),
        lambda x, i: x.index_add(0, i.sum(1), x),
        lambda x, i: x.take_along_dim(i, 1),
        lambda x, i: (f.embedding(i, x), f.one_hot(i, 3), i & 1, i | 1, i ^ 1),
        lambda x, i: f.cross_entropy(x, i.sum(1)),
        lambda x, i: aten.embedding_dense_backward(x, i.sum(1), 3, -1, False),
        lambda x, i: aten._embedding_bag(x, i.sum(0), i.sum(1))[0],
    ],
    "a 3 b": [
        lambda x: x.unbind(1),
        lambda x: f.conv1d(x, ones(2, 3, 3), ones(2), 2, 1, 2),
        lambda x: f.conv1d(x, ones(3, 1, 2), padding="same", groups=3),
        lambda x: f.conv_transpose1d(x, ones(3, 2, 2), None, 2, 2, 1),
        lambda x: f.avg_pool1d(x, 3, 2, 1, ceil_mode=True),
        lambda x: f.max_pool1d(x, 2),
        lambda x: f.adaptive_avg_pool1d(x, 2),
        lambda x: f.interpolate(x, scale_factor=0.7, mode="linear"),
        lambda x: (f.batch_norm(x, *stats(3)), f.prelu(x, ones(3))),
        lambda x: aten._native_batch_norm_legit_no_training(x, None, None, *stats(3), 0.1, 1e-5),
        lambda x: aten._native_batch_norm_legit.no_stats(x, None, None, True, 0.1, 1e-5),
        lambda x: f.instance_norm(x),
        lambda x: f.group_norm(x, 3),
        lambda x: aten.native_group_norm(x, None, None, *x.shape, 1, 1e-5),
        lambda x: aten.native_group_norm_backward(
            x, x, x[:, :1, 0].clone(), x[:, :1, 0].clone(), ones(3), *x.shape, 1, ALL
        ),
        lambda x: (f.layer_norm(x.mT, [3]), f.rms_norm(x.mT, [3])),
        lambda x: aten.native_layer_norm_backward(
            x.mT, x.mT, [3], *aten.native_layer_norm(x.mT, [3], None, None, 1.0)[1:], *stats(3), ALL
        ),
        lambda x: (x.bmm(x.mT), torch.baddbmm(x, x @ x.mT, x), x.sum((0, 2)).dot(ones(3))),
        lambda x: kept_in_order(x, ones(1)),
        lambda x: x.permute(2, 0, 1).view(x.shape[2], x.shape[0] * 3),
        lambda x: x.transpose(0, 1).reshape(-1, x.shape[2]).view(-1),
        lambda x: x[:, :2].view(x.shape[0], 2 * x.shape[2]),
        lambda x: torch.view_as_complex(x.mT[..., :2].contiguous()).real,
        lambda x: aten.col2im(x, (1, x.shape[2] + 2), (1, 3), (1, 1), (0, 0), (1, 1)),
        lambda x: torch.gru(
            x.mT,
            ones(1, x.shape[0], 2),
            [ones(6, 3), ones(6, 2)],
            False,
            1,
            0.0,
            False,
            False,
            True,
        ),
        lambda x: torch.lstm_cell(x.sum(2), [ones(x.shape[0], 2)] * 2, ones(8, 3), ones(8, 2)),
    ],
    "a 4 b c": [
        lambda x: f.conv2d(x, ones(2, 2, 3, 2), None, (2, 1), 1, 1, 2).view(x.shape[0], -1),
        lambda x: aten.convolution(x, ones(4, 2, 3, 2), None, [2], [1], [1], True, [0], 1),
        lambda x: aten.convolution_backward(
            x, x, ones(4, 4, 1, 1), [4], [1, 1], [0, 0], [1, 1], False, [0, 0], 1, ALL
        ),
        lambda x: f.max_pool2d(x, 3, 2, 1, ceil_mode=True, return_indices=True),
        lambda x: f.avg_pool2d(x, (2, 3)),
        lambda x: aten.avg_pool2d_backward(x, x, [1, 1], [1, 1], [0, 0], False, True, None),
        lambda x: aten.max_pool2d_with_indices_backward(x, x, 1, 1, 0, 1, False, (x * 0).long()),
        lambda x: f.adaptive_avg_pool2d(x, 1),
        lambda x: aten._adaptive_avg_pool2d(x, (2, 3)),
        lambda x: aten._adaptive_avg_pool2d_backward(x[..., :2, :2], x),
        lambda x: f.adaptive_max_pool2d(x, 2),
        lambda x: aten._adaptive_avg_pool3d(x, (2, 2, 2)),
        lambda x: f.avg_pool3d(x, 2, 1, 1),
        lambda x: f.max_pool3d(x, 2, return_indices=True),
        lambda x: f.interpolate(x, scale_factor=(1.5, 0.5)),
        lambda x: f.interpolate(x, (x.shape[3] - 1, 3), mode="bilinear"),
        lambda x: aten.reflection_pad2d(x, (1, 0, 2, 2)),
        lambda x: aten.reflection_pad3d(x, (1, 1, 1, 1, 1, 1)),
        lambda x: (aten.replication_pad2d(x, (1, 0, 2, 2)), aten.replication_pad3d(x, [1] * 6)),
        lambda x: f.pixel_shuffle(x, 2),
        lambda x: f.pixel_unshuffle(x, 2),
        lambda x: f.unfold(x, 2, stride=2),
        lambda x: aten.grid_sampler_2d(x, ones(x.shape[0], 2, 3, 2), 0, 0, False),
        lambda x: f.scaled_dot_product_attention(x, x[:, :, 1:], x[:, :, 1:]),
        lambda x: f.scaled_dot_product_attention(*[x.transpose(1, 2)] * 3).transpose(1, 2).view(-1),
        lambda x: (
            f.conv2d(x.contiguous(memory_format=torch.channels_last), ones(3, 4, 1, 1))
            .permute(0, 2, 3, 1)
            .view(-1)
        ),
    ],
}
