"""Goes from PyTorch's "Constraints violated" to an export with named dims that works."""

import logging

import torch
from torch import nn
from torch.export import Dim, export

import inference


class UNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.down, self.up = nn.Conv2d(1, 2, 4, stride=4), nn.ConvTranspose2d(2, 1, 4, stride=4)

    def forward(self, image):
        return torch.cat([image, self.up(self.down(image).relu())], 1)


MODEL, EXAMPLE = UNet(), (torch.ones(2, 1, 16, 24),)

if __name__ == "__main__":
    logging.disable()
    try:
        export(MODEL, EXAMPLE, dynamic_shapes=[{0: Dim("batch"), 2: Dim("h"), 3: Dim("w")}])
    except Exception as error:
        print("with plain names:", str(error).splitlines()[0].partition("!")[0])

    # `Dim.AUTO` always exports, and leaves what the model needs in the graph and its guards.
    traced = export(MODEL, EXAMPLE, dynamic_shapes=[dict.fromkeys([0, 2, 3], Dim.AUTO)])
    report = inference.infer(traced, names={"image_0": "batch", "image_2": "h", "image_3": "w"})[0]
    print("the graph needs:", *report.requires, sep="\n  ")
    print("dynamic_shapes =", report.dynamic_shapes)

    program = export(MODEL, EXAMPLE, dynamic_shapes=eval(report.dynamic_shapes))
    image = torch.rand(3, 1, 40, 8)
    print(
        "the new export matches at 40 x 8:", torch.allclose(program.module()(image), MODEL(image))
    )
