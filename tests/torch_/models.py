"""Small models whose valid sizes are ranges and multiples, with examples and dynamic dims."""

import torch
from torch import nn
from torch.nn import functional as f


class Attention(nn.Module):
    """A layer of a Llama: rotary positions, grouped heads and a gated feed-forward."""

    def __init__(self, width=16, heads=4):
        super().__init__()
        self.heads, self.norm = heads, nn.RMSNorm(width)
        self.qkv, self.out = nn.Linear(width, width * 2, False), nn.Linear(width, width, False)
        self.up, self.down = nn.Linear(width, width * 4, False), nn.Linear(width * 2, width, False)

    def forward(self, x):
        batch, length, width = x.shape
        parts = self.qkv(self.norm(x)).split([width, width // 2, width // 2], -1)
        q, k, v = (t.view(batch, length, -1, width // self.heads).transpose(1, 2) for t in parts)
        angles = torch.arange(length)[:, None] * torch.ones(width // self.heads)
        q, k = (
            t * angles.cos() + torch.cat(t.chunk(2, -1)[::-1], -1) * angles.sin() for t in (q, k)
        )
        k, v = (t.repeat_interleave(2, 1) for t in (k, v))
        mixed = f.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.out(mixed.transpose(1, 2).reshape(batch, length, width))
        gate, value = self.up(self.norm(x)).chunk(2, -1)
        return x + self.down(f.silu(gate) * value)


def llama(layers):
    return nn.Sequential(
        nn.Embedding(32, 16), *(Attention() for _ in range(layers)), nn.Linear(16, 32)
    )


class Function(nn.Module):
    def __init__(self, function, *layers):
        super().__init__()
        self.function, self.layers = function, nn.ModuleList(layers)

    def forward(self, x, y=None):
        return self.function(*self.layers, *([x] if y is None else [x, y]))


def two_levels(x):
    half = f.max_pool2d(x, 2)
    return x + f.interpolate(
        half + f.interpolate(f.max_pool2d(half, 2), scale_factor=2), scale_factor=2
    )


IMAGE, TOKENS, ROWS = torch.ones(2, 3, 32, 48), torch.ones(2, 12).long(), torch.ones(3, 12)
MODELS = {
    "llama": (llama(1), [TOKENS], [[0, 1]]),
    "cnn": (
        nn.Sequential(
            nn.Conv2d(3, 4, 5, 2), nn.MaxPool2d(2), nn.Conv2d(4, 4, 3), nn.AdaptiveAvgPool2d(1)
        ),
        [IMAGE],
        [[0, 2, 3]],
    ),
    "unet": (Function(two_levels), [IMAGE], [[0, 2, 3]]),
    "patches": (
        Function(lambda conv, x: conv(x).flatten(2).mT, nn.Conv2d(3, 4, 8, 8)),
        [IMAGE],
        [[0, 2, 3]],
    ),
    "positions": (
        Function(
            lambda table, x: table(torch.arange(x.shape[1])) + x[..., None], nn.Embedding(40, 2)
        ),
        [TOKENS],
        [[0, 1]],
    ),
    "branch": (Function(lambda x: x + 1 if x.shape[1] <= 16 else x), [ROWS], [[0, 1]]),
    "pairs": (Function(lambda x: x.view(x.shape[0], -1, 2).sum(2)), [ROWS], [[0, 1]]),
    "trimmed": (Function(lambda x: x[:, 2:-3] * 2), [ROWS], [[0, 1]]),
    "shifted": (Function(lambda x, y: x[:, 1:] + y), [ROWS, ROWS[:, 1:].clone()], [[0, 1], [0, 1]]),
    "doubled": (
        Function(lambda x, y: x.repeat(2, 1) @ y.T),
        [ROWS, ROWS[:2].clone()],
        [[0, 1], [0, 1]],
    ),
    "top": (Function(lambda x: x.topk(5).values), [ROWS], [[0, 1]]),
    "frames": (Function(lambda x: x.unfold(1, 4, 2).mean(2)), [ROWS], [[0, 1]]),
}
