"""Add a shape rule for your own operation. This file also works with `infer --rules`."""

from affine import eq
from inference import infer

PROGRAM = """
func.func @patches(%image: tensor<?x?x3xf32>) -> tensor<?x?xf32> {
  %0 = "vision.patchify"(%image) {size = 16} : (tensor<?x?x3xf32>) -> tensor<?x?xf32>
  return %0 : tensor<?x?xf32>
}
"""


def patchify(op):
    (height, width, channels), size = op.operands[0].shape, op.attributes["size"]
    op.require(eq(height % size, 0) & eq(width % size, 0), "patches must cover the image")
    op.reads(0)  # all of the image, and nothing else
    return [[(height // size) * (width // size), size * size * channels]]


RULES = {"vision.patchify": patchify}

if __name__ == "__main__":
    names = {"arg0_0": "h", "arg0_1": "w"}
    print(infer(PROGRAM, names=names), end="\n\n")
    print(infer(PROGRAM, names=names, rules=RULES))
