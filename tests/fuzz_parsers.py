"""Coverage-guided fuzzing of the parsers: each input gives a value or an `AffineError`.

It runs the checkout's Python source, as atheris cannot see into compiled modules.
"""

import sys
from pathlib import Path

import atheris

sys.path.insert(0, str(Path(__file__).parent.parent))
with atheris.instrument_imports(include=["affine", "inference"]):
    import affine
    import inference

READERS = [
    (affine.parse, ""),
    (affine.parse_condition, ""),
    (affine.AffineMap.parse, ""),
    (affine.AffineMap.parse, "affine_map<(i, j)[n] -> ("),
    (affine.IntegerSet.parse, "(i, j)[n] : ("),
    (inference.parse_type, ""),
    (inference.parse_type, "tensor<"),
    (inference.parse_type, "memref<4x{n}xf32, "),
]
# High bytes stand for whole words, which the fuzzer would be slow to spell.
WORDS = [
    *(f" {word} " for word in "floordiv ceildiv mod and or not i j n 2 4 - * +".split()),
    *"min( max( <= == -> f32> ?x strided<[ ,offset: affine_map<(i,j)->( )> ]> memref< 0x".split(),
]


def check(data):
    if not data:
        return
    read, start = READERS[data[0] % len(READERS)]
    pieces = (
        chr(b) if b < 128 else WORDS[b % len(WORDS)] if b < 240 else chr(b * 35) for b in data[1:]
    )
    try:
        result = read(start + "".join(pieces))
        text = str(result)
    except affine.AffineError as error:
        assert str(error)
    else:
        assert read(text) == result, text


if __name__ == "__main__":
    atheris.Setup([*sys.argv, "-max_len=96", "-timeout=20"], check)
    atheris.Fuzz()
