"""Respells what MLIR 19 to 22 print so that the bindings' newer MLIR reads it.

These are the changes that the parser's errors do not explain; `repairs` has the rest. An operation
that MLIR has since removed becomes an unregistered one under the prefix `LEGACY`, which the reader
takes off again.
"""

from __future__ import annotations

import re

from affine import AffineError
from inference._frontends.mlir.reading.editing import (
    LEGACY,
    STRING,
    VALUE,
    Respeller,
    Respelling,
    blank,
    closing,
    edited,
    edited_code,
    expanding,
)
from inference._types.parser import parse_type
from inference._types.types import TensorType

ELEMENTWISE = frozenset(
    """abs add ceil div div_unsigned elemwise_binary elemwise_unary erf exp floor log max min mul
    negf powf reciprocal round rsqrt select sqrt square sub tanh""".split()
    + ["fill"]  # which no longer converts its value
)
CONTRACTIONS = {
    "matmul_unsigned": "mk,kn->mn",
    "matmul_transpose_a": "km,kn->mn",
    "matmul_transpose_b": "mk,nk->mn",
    "batch_matmul_transpose_a": "bkm,bkn->bmn",
    "batch_matmul_transpose_b": "bmk,bnk->bmn",
}
_TOSA_ENUMS = r"PROPAGATE|IGNORE|\w+_ROUND|BILINEAR|NEAREST_NEIGHBOR|BLOCK_SIZE_\d+"
_REMOVED = "|".join(sorted(ELEMENTWISE | set(CONTRACTIONS)))
_NOISE = re.compile(STRING + r"|//[^\n]*|(?:#[\w$.-]+\s*=\s*)?(?<![\w$.@%#!^-])loc\(")
_SHAPED = r"(?:(?:tensor|memref)<(?:[^<>]|->|<(?:->|[^<>]|<[^<>]*>)*>)*>|![\w$.]+)"


def without_noise(text: str) -> str:
    """Blanks comments and locations. MLIR then places each operation where it is in this file."""

    def edit(match: re.Match[str]) -> Respelling:
        if match[0].startswith('"'):
            return None
        end = match.end() if match[0].startswith("//") else closing(text, match.end() - 1)
        return end, blank(text[match.start() : end])

    return edited(text, _NOISE, edit) if "loc(" in text or "//" in text else text


def _operand_lists(text: str, at: int) -> tuple[int, list[str], list[str]]:
    """Past `ins(values : types) outs(values : types)`: the end, the values and the types."""
    values, types = [], []
    while match := re.compile(r"\s*(?:ins|outs)\s*\(").match(text, at):
        at = closing(text, match.end() - 1)
        names, _, kinds = text[match.end() : at - 1].partition(":")
        values += [name.strip() for name in names.split(",") if name.strip()]
        types += [" ".join(kinds.split())] if kinds.strip() else []
    return at, values, types


def _past_dictionary(text: str, at: int) -> int:
    """Where the text goes on after an attribute dictionary, if one starts here."""
    opening = re.compile(r"\s*\{").match(text, at)
    return closing(text, opening.end() - 1) if opening else at


def _removed_custom(match: re.Match[str]) -> Respelling:
    end, values, types = _operand_lists(match.string, _past_dictionary(match.string, match.end()))
    results = "" if re.compile(r"\s*->").match(match.string, end) else " -> ()"
    new = f'"{LEGACY}{match[1]}"({", ".join(values)}) : ({", ".join(types)}){results}'
    return (end, new) if values else None


def _removed_generic(match: re.Match[str]) -> Respelling:
    end = closing(match.string, match.end() - 2)
    renamed = match.string[match.start() : end].replace('"linalg.', f'"{LEGACY}linalg.')
    return end, re.sub(r"#linalg\.", f"#{LEGACY}linalg.", renamed)


def _map_without_init(match: re.Match[str]) -> Respelling:
    end, values, types = _operand_lists(match.string, match.end())
    body = re.compile(r"\s*\(([^()]*)\)\s*\{").match(
        match.string, _past_dictionary(match.string, end)
    )
    if body is None or body[1].count("%") == len(values):
        return None
    init = f"{', ' * ('%' in body[1])}%{LEGACY}init{match.start()}: {parse_type(types[-1]).element}"
    return body.end(1), match.string[match.start() : body.end(1)] + init


def _tensor_like(memref: str) -> str:
    found = parse_type(memref)
    return TensorType(found.shape, found.element).to_mlir()


def _drop_script(match: re.Match[str]) -> Respelling:
    end = closing(match.string, match.end() - 1)
    return end, blank(match.string[match.start() : end])


def _drop_generic_script(match: re.Match[str]) -> Respelling:
    """A stub stays, since a module in generic form must not be empty."""
    return closing(match.string, match.end() - 2), f'"{LEGACY}transform.sequence"()'


def _generic_tosa(match: re.Match[str]) -> Respelling:
    """TOSA's older custom form is the generic one without brackets, and with bare enums."""
    text, end = match.string, match.end()
    end = closing(text, end) if text.startswith("{", end) else end
    if not re.compile(r"\s*:\s*\(").match(text, end):
        return None
    return end, f'"{match[1]}"({match[2].strip()}) {text[match.end() : end]}'


def _tosa_enum(match: re.Match[str]) -> Respelling:
    kind = "resize_mode" if match[1] == "mode" else match[1]
    return match.end(), f"{match[1]} = #tosa.{kind}<{match[2]}>"


def _generic_cast(match: re.Match[str]) -> Respelling:
    lists = [[entry.strip() for entry in match[k].split(",") if entry.strip()] for k in (2, 3, 4)]
    dynamic = [[entry for entry in each if entry.startswith("%")] for each in lists]
    static = [[str(-(2**63)) if entry[0] == "%" else entry for entry in each] for each in lists]
    arrays = {
        "operandSegmentSizes": ["1", *(str(len(each)) for each in dynamic)],
        **dict(zip(("static_offsets", "static_sizes", "static_strides"), static, strict=True)),
    }
    attributes = ", ".join(f"{name} = [{', '.join(entries)}]" for name, entries in arrays.items())
    values = [match[1], *(entry for each in dynamic for entry in each)]
    types = match[5] + ", index" * (len(values) - 1)
    head = f'"{LEGACY}memref.reinterpret_cast"({", ".join(values)})'
    return match.end(), f"{head} {{{attributes}}} : ({types}) ->"


def unverified_casts(text: str) -> str:
    """The result of a `memref.reinterpret_cast` may no longer be less static than its sizes."""
    lists = r"\s*,\s*".join(
        rf"{name}\s*:\s*\[([^][]*)\]" for name in ("offset", "sizes", "strides")
    )
    custom = rf"\bmemref\.reinterpret_cast\s+({VALUE})\s+to\s+{lists}\s*:\s*({_SHAPED})\s*to\b"
    text = edited_code(text, r'"(memref\.reinterpret_cast)"', expanding(rf'"{LEGACY}\1"'))
    return edited_code(text, custom, _generic_cast)


# Before its version 1.0, TOSA had attributes where it now has operands, and other attributes.
_EARLY_TOSA = rf"""(?x)"tosa\.(?:
        (?:const|const_shape|reshape|slice|tile|resize|clamp|rescale)"[^\n]*
            [{{\s](?:value|new_shape|start|multiples|border|min_int|double_round)\s*=
      | (?:avg_pool2d|negate)"\({VALUE}\)
      | (?:matmul|mul|transpose|pad)"\({VALUE},\s*{VALUE}\)
      | \w*conv[23]d"\({VALUE},\s*{VALUE},\s*{VALUE}\)
      | (?:fully_connected|int_div|reduce_prod)"
    )"""

_UPGRADES: list[tuple[str, Respeller]] = [
    (rf'(?<![\w"#!.@%])(tosa\.\w+)\s*((?:{VALUE}\s*,?\s*)*+)', _generic_tosa),
    (rf'\b(nan_mode|rounding_mode|mode|block_size)\s*=\s*"?({_TOSA_ENUMS})\b"?', _tosa_enum),
    (r"(\bllvm\.mlir\.constant\([^()]*)index(>?\) : (?:vector<\S*x)?(i\d+))", expanding(r"\1\3\2")),
    (r'("gpu\.launch"\([^()]*\)\s*<\{[^{}]*array<i32: \d+(?:, \d+){10})>', expanding(r"\1, 0>")),
    (
        r"\bflow(\.dispatch\.(?:tensor|workload|workgroup_count_from_slice)\b)",
        expanding(r"iree_tensor_ext\1"),
    ),
    # `mlir-opt --transform-interpreter` prints its script too, which is no part of the program.
    (r'(?<!")\btransform\.(?:named_)?sequence\b(?:[^{}()\n]|\([^()]*\))*\{(?=\s*\n)', _drop_script),
    (r'"transform\.(?:named_)?sequence"\(\)\s*<\{.*?\}>\s*\(\{', _drop_generic_script),
    (r'"(affine\.delinearize_index)"(?![^\n]*static_basis)', expanding(rf'"{LEGACY}\1"')),
    (r'"(vector\.(?:splat|extractelement|insertelement))"', expanding(rf'"{LEGACY}\1"')),
    (r"\b(reduction_dims|mask_dim_sizes) = \[([\d, ]+)\]", expanding(r"\1 = array<i64: \2>")),
    (r"\btensor\.(un)?pack\b", expanding(r"linalg.\1pack")),
    (r"(?<=linalg\.elementwise)\s+kind\s*=\s*#linalg\.elementwise_kind", expanding(" ")),
    (rf'(?<![\w"#])(linalg\.(?:{_REMOVED}))\b', _removed_custom),
    (rf'"linalg\.(?:{_REMOVED}|map)"\([^()]*\)\s*(?:<\{{.*?\}}>\s*)?\(\{{', _removed_generic),
    (r"\blinalg\.map(?=\s+(?:ins|outs))", _map_without_init),
    (
        rf"\b((?:tensor|memref)\.expand_shape)\s+(%[\w$.#-]+)\s*(\[[\[\]\d,\s]*\])\s*:\s*({_SHAPED})\s*into\b",
        expanding(rf'"{LEGACY}\1"(\2) {{reassociation = \3}} : (\4) ->'),
    ),
    (
        r'"((?:tensor|memref)\.expand_shape)"(?![^\n]*static_output_shape)',
        expanding(rf'"{LEGACY}\1"'),
    ),
    (r"\bbufferization\.to_memref\b", expanding("bufferization.to_buffer")),
    (
        rf"(?<!\")(\bbufferization\.to_tensor\b[^:\n]*:\s*)((?=memref){_SHAPED})(?!\s*to\b)",
        lambda m: (m.end(), f"{m[0]} to {_tensor_like(m[2])}"),
    ),
    (
        rf"(?<!\")(\bbufferization\.to_buffer\b[^:\n]*:\s*)((?=memref){_SHAPED})",
        lambda m: (m.end(), f"{m[1]}{_tensor_like(m[2])} to {m[2]}"),
    ),
    (
        r'"memref\.assume_alignment"(?=[^\n]*->\s*\(\))',
        expanding(f'"{LEGACY}memref.assume_alignment"'),
    ),
]


def upgraded(text: str) -> str:
    for pattern, edit in _UPGRADES:
        try:
            text = edited_code(text, pattern, edit)
        except AffineError:
            continue  # a type that is not spelled out; MLIR will name the place
    if re.search(_EARLY_TOSA, text):
        text = edited_code(text, r'(["#])(tosa\.)(?!yield)', expanding(rf"\1{LEGACY}\2"))
    return text
