"""Compile a PyTorch model with dynamic sizes, and let affine-shapes do the arithmetic on them.

It needs torch and a C++ compiler. `benchmarks/compile_time.py` times such compiles.
"""

import torch

import affine.torch


def model(image, weights):
    """Shifted windows, as in Swin, and then a pixel shuffle."""
    batch, height, width, channels = image.shape
    windows = torch.roll(image, (-2, -2), (1, 2)).view(batch, height // 4, 4, width // 4, 4, -1)
    mixed = windows.permute(0, 1, 3, 2, 4, 5).reshape(-1, 16, channels).sin() * weights
    back = mixed.view(batch, height // 4, width // 4, 4, 4, -1).permute(0, 1, 3, 2, 4, 5)
    planes = back.reshape(batch, height, width, channels).permute(0, 3, 1, 2)
    return torch.nn.functional.pixel_shuffle(planes, 2) + 1


affine.torch.enable()
compiled, weights = torch.compile(model, dynamic=True), torch.randn(16, 1)
for shape in [(2, 20, 24, 12), (3, 28, 36, 8), (5, 40, 20, 24)]:
    image = torch.randn(shape)
    agrees = torch.allclose(compiled(image, weights), model(image, weights), atol=1e-5)
    print(f"{shape} matches eager: {agrees}")
