"""Operators whose sizes depend on the contents of their operands. Each gets a bounded variable."""

from __future__ import annotations

import itertools

from affine import Expr, as_expr, maximum, minimum
from inference._frontends.onnx.decoding import Entry, Use
from inference._frontends.onnx.reading.records import Edge
from inference._rules.needs import check_count
from inference._rules.shapes import with_size
from inference._types.formulas import ONE, ZERO
from inference._types.types import Shape, product
from inference._values import tensors
from inference._values.known import Known, Shaped
from inference._values.scalars import counted

_MOVES = ("Identity", "Expand", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose")
_CHANNELS = {"RGB": 3, "BGR": 3, "Grayscale": 1}


def _same_flags(use: Use, edge: Edge) -> Edge:
    """The earliest value that has as many flags set, for all that moved or copied them since."""
    while (maker := edge.maker) is not None and maker.operands:
        before, after = use.site.known([maker.operands[0], edge])
        if not (isinstance(before, Shaped) and isinstance(after, Shaped)):
            break
        is_kept = maker.name in _MOVES or (maker.name == "Cast" and after.type.element == "i1")
        if not is_kept or product(before.type.shape) != product(after.type.shape):
            break
        edge = maker.operands[0]
    return edge


def _chosen(use: Use, at: int) -> Expr:
    """How many of an operand's flags are set. Each use of one mask gets the same variable."""
    site, flags = use.site, use.tensor(at)
    count = counted(site, flags.elements, flags.type.element)
    key = "set", _same_flags(use, use.node.operands[at])
    if count is None and (count := site.noted(key)) is None:
        site.note(key, count := site.bounded(ZERO, site.simplify(product(flags.type.shape))))
    return count


def _nonzero(use: Use) -> Shaped:
    shape = use.shape(0)
    count = _chosen(use, 0)
    if not shape:
        # The specification gives a scalar no row of indices, and onnxruntime gives it one.
        return use.result([use.site.bounded(ZERO, ONE), count], "i64")
    rows = [use.result([ONE, count], "i64", use.picked(ZERO, size - 1)) for size in shape]
    result = as_expr(len(shape)), count
    return use.result(result, "i64", tensors.concatenated(use.site, rows, 0, result))


def _along(use: Use) -> tuple[Shape, int]:
    """Without an axis, the operand is flattened."""
    shape = use.shape(0)
    return (
        (shape, use.axis(len(shape))) if "axis" in use.node.attributes else ((product(shape),), 0)
    )


def _compress(use: Use) -> Shaped:
    site, (shape, dim), (length,) = use.site, _along(use), use.shape(1, 1)
    is_all_used = site.holds(length <= shape[dim])
    count = _chosen(use, 1) if is_all_used else site.bounded(ZERO, minimum(length, shape[dim]))
    return use.result(with_size(shape, dim, count), contents=tensors.some_of(use.tensor(0)))


def _unique(use: Use) -> list[Known]:
    shape, dim = _along(use)
    size = shape[dim]
    if "axis" in use.node.attributes:
        use.runtime_needs_filled(*shape)
    count = use.site.bounded(use.site.simplify(minimum(size, 1)), size)
    return [
        use.result(
            with_size(shape, dim, count), contents=tensors.some_of(use.tensor(0), is_onto=True)
        ),
        use.result([count], "i64", contents=use.picked(ZERO, size - 1)),
        use.result([size], "i64", contents=use.picked(ZERO, count - 1, True)),
        use.result([count], "i64", contents=use.picked(ONE, size)),
    ]


def _suppression(use: Use) -> Shaped:
    (batch, boxes, _), classes = use.shape(0, 3), use.shape(1, 3)[1]
    use.expect(0, batch, boxes, 4)
    use.expect(1, batch, classes, boxes)
    use.single(2, 3, 4)
    each = minimum(boxes, maximum(use.integer(2), 0)) if use.has(2) else ZERO
    most = use.site.simplify(batch * classes * each)
    return use.result([ZERO if most == 0 else use.site.bounded(ZERO, most), as_expr(3)], "i64")


def _decode_image(use: Use) -> Shaped:
    channels = as_expr(_CHANNELS[use.choice("pixel_format", *_CHANNELS)])
    return use.result([use.site.bounded(ONE), use.site.bounded(ONE), channels], "ui8")


def _split_strings(use: Use) -> list[Known]:
    shape, splits = use.shape(0), use.number("maxsplit", -1)
    longest = use.site.bounded(ZERO, None if splits < 0 else as_expr(splits + 1))
    return [use.result([*shape, longest]), use.result(shape, "i64")]


def _normalize_strings(use: Use) -> Shaped:
    *batch, words = use.shape(0, 1, 2)
    if batch:
        use.expect(0, 1, words)
    use.runtime_needs_filled(words)
    # If every word is dropped, one empty word is left.
    return use.result(
        [*batch, use.site.bounded(ONE, words) if use.node.attribute("stopwords") else words]
    )


def _check_ngrams(use: Use) -> None:
    """The pool lists all the 1-grams, then the 2-grams, and so on; `starts` says where."""
    starts, indexes = use.numbers("ngram_counts"), use.numbers("ngram_indexes")
    longest = use.number("max_gram_length", least=use.number("min_gram_length", least=1))
    use.number("max_skip_count", least=0)
    pool = use.node.attribute("pool_strings") or use.node.attribute("pool_int64s") or ()
    lengths = [end - start for start, end in itertools.pairwise([*starts, len(pool)])]
    if longest > len(starts) or min(starts) < 0 or min(lengths) < 0 or not pool:
        raise use.invalid("its `ngram_counts` do not fit its pool and its `max_gram_length`")
    if any(length % n for n, length in enumerate(lengths, 1)):
        raise use.invalid("its pool does not split into whole n-grams")
    count = sum(length // n for n, length in enumerate(lengths, 1))
    if count > len(indexes) or min(indexes, default=-1) < 0:
        raise use.invalid("its `ngram_indexes` must give each n-gram of the pool a place")
    if weights := use.node.attribute("weights"):
        check_count(use.site.op, "weights", len(weights), len(indexes), "n-gram indexes")


def _count_ngrams(use: Use) -> Shaped:
    _check_ngrams(use)
    *batch, _ = use.shape(0, 1, 2)
    use.runtime_needs_filled(*batch)
    return use.result([*batch, as_expr(max(use.numbers("ngram_indexes"), default=-1) + 1)], "f32")


_NGRAMS = """max_gram_length max_skip_count min_gram_length mode=TF|IDF|TFIDF ngram_counts
    ngram_indexes pool_int64s pool_strings weights"""

RULES = {
    "NonZero": Entry(_nonzero),
    "Compress": Entry(_compress, "axis"),
    "Unique": Entry(_unique, "axis sorted"),
    "NonMaxSuppression": Entry(_suppression, "center_point_box"),
    "ImageDecoder": Entry(_decode_image, "pixel_format"),
    "StringSplit": Entry(_split_strings, "delimiter maxsplit"),
    "StringNormalizer": Entry(
        _normalize_strings, "case_change_action is_case_sensitive locale stopwords"
    ),
    "TfIdfVectorizer": Entry(_count_ngrams, _NGRAMS),
}
