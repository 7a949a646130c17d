"""The shared shape rules against NumPy and plain Python, at every point of a small box."""

import itertools

import numpy
import pytest

from affine import as_expr, symbols
from inference import ShapeError, TensorType
from inference._rules.broadcast import broadcast_shape
from inference._rules.contractions import labelled_product, matrix_product
from inference._rules.needs import Ledger
from inference._rules.reshape import reshaped_shape
from inference._rules.shapes import padded_shape
from inference._rules.slices import clamped_slice, parts_rounded_up
from inference._rules.windows import Window, transposed_size, window_count
from inference._values import tensors
from inference._values.contents import table
from inference._values.known import Shaped

a, b, c = symbols("a b c")


def sizes(*values):
    return tuple(map(as_expr, values))


def agree(rule, truth, ranges=(range(5),) * 3):
    """The rule's needs hold just where `truth` raises no ValueError, and its sizes are those."""
    needs = Ledger("test", None, [v for v, r in zip((a, b, c), ranges, strict=True) if r[0] >= 0])
    shape = rule(needs)
    for values in itertools.product(*ranges):
        point = dict(zip("abc", values, strict=True))
        try:
            wanted = tuple(truth(*values))
        except ValueError:
            wanted = None
        is_met = all(need.evaluate(point) for need in needs.requires)
        assert (tuple(size.evaluate(point) for size in shape) if is_met else None) == wanted, point


@pytest.mark.parametrize(
    "shapes",
    [
        lambda a, b, c: [(a,), (b,)],
        lambda a, b, c: [(a, 3), (b, c), (c, 1)],
        lambda a, b, c: [(a,), (b,), (c,), (a,)],
        lambda a, b, c: [(a + 1,), (b + 1,), (2 * c,)],
    ],
)
def test_broadcast(shapes):
    given = [sizes(*shape) for shape in shapes(a, b, c)]
    agree(lambda n: broadcast_shape(given, n), lambda *p: numpy.broadcast_shapes(*shapes(*p)))


@pytest.mark.parametrize(
    "shapes",
    [
        lambda a, b, c: [(a, b, 6), (a, -1, 4)],
        lambda a, b, c: [(a, b), (a, c)],
        lambda a, b, c: [(a * b, 4), (b, -1)],
        lambda a, b, c: [(a, b), (c, -1)],
    ],
)
def test_reshape(shapes):
    source, wanted = (sizes(*shape) for shape in shapes(a, b, c))
    agree(
        lambda n: reshaped_shape(source, [None if e == -1 else e for e in wanted], n),
        lambda *p: numpy.zeros(shapes(*p)[0]).reshape(shapes(*p)[1]).shape,
    )


@pytest.mark.parametrize(
    "ends",
    [
        lambda b, c: (b, c, 2),
        lambda b, c: (b, c, -2),
        lambda b, c: (None, b, c),
        lambda b, c: (-2, None, -1),
        lambda b, c: (-3, -1, 1),
    ],
)
def test_slices(ends):
    given = [None if e is None else as_expr(e) for e in ends(b, c)]
    agree(
        lambda n: [clamped_slice(a, *given, n).length],
        lambda a, b, c: [len(range(a)[slice(*ends(b, c))])],
        (range(5), range(-6, 7), range(-6, 7)),
    )


@pytest.mark.parametrize(
    ("stride", "dilation", "ceil"), [(1, 2, False), (2, 1, True), (3, 2, True)]
)
def test_windows(stride, dilation, ceil):
    def count(size, low, high):
        last = size + low + high - 2 * dilation - 1
        starts = list(range(0, last + (stride if ceil else 1), stride))
        if ceil and starts and starts[-1] >= size + low:
            starts.pop()
        if not starts:
            raise ValueError
        return [len(starts)]

    window = Window(*sizes(3, stride, dilation), b, c)
    ranges = range(9), range(3), range(7)
    agree(lambda n: [window_count(a, window, 0, n, ceil=ceil)], count, ranges)


def test_a_transposed_window_undoes_a_window():
    needs, window = Ledger("test", "a >= 1"), Window(*sizes(3, 2, 2, 1, 1))
    assert window_count(transposed_size(a, window, 0, needs), window, 0, needs) == a


def test_interior_and_negative_padding():
    def padded(size, low, gap):
        length = len(("." * gap).join("x" * size)) + low + 1
        return numpy.zeros(length).shape

    ranges = range(4), range(-5, 3), range(3)
    agree(lambda n: padded_shape((a,), (b,), sizes(1), n, True, (c,)), padded, ranges)


def test_products():
    def operands(a, b, c):
        return numpy.zeros((a, 2, b)), numpy.zeros((c, c, 3))

    left, right = sizes(a, 2, b), sizes(c, c, 3)
    agree(
        lambda n: matrix_product(left, right, n).shape, lambda *p: numpy.matmul(*operands(*p)).shape
    )
    agree(
        lambda n: labelled_product([left, right], ["xik", "xkj"], "xji", n).shape,
        lambda *p: numpy.einsum("xik,xkj->xji", *operands(*p)).shape,
    )


def test_a_split_whose_last_part_would_be_negative_is_refused():
    assert parts_rounded_up(as_expr(7), 3, Ledger("test", None)) == [3, 3, 1]
    with pytest.raises(ShapeError):
        parts_rounded_up(as_expr(5), 4, Ledger("test", None))


def test_elements_move_as_in_numpy():
    def shaped(array):
        return Shaped(TensorType(array.shape, "i64"), table(sizes(*array.ravel().tolist())))

    x, picks = numpy.arange(24).reshape(2, 3, 4), numpy.array([[2, -3]])
    source, row = shaped(x), shaped(x[0, :, :1])
    for found, wanted in [
        (tensors.transposed(None, source, [2, 0, 1]), x.transpose(2, 0, 1)),
        (
            tensors.sliced(None, source, sizes(1, 2, 0), sizes(1, 3, 2), sizes(1, -1, 2)),
            x[1:, ::-1, ::2],
        ),
        (tensors.concatenated(None, [source, source], 1, sizes(2, 6, 4)), numpy.hstack([x, x])),
        (tensors.taken(None, source, shaped(picks), 1, sizes(2, 1, 2, 4)), x.take(picks, 1)),
        (
            tensors.mapped(None, lambda _, p, q: p - q, [source, row], sizes(2, 3, 4)),
            x - x[0, :, :1],
        ),
        (tensors.reduced(sum, source, [0, 2]), x.sum((0, 2))),
    ]:
        assert list(found.elements) == wanted.ravel().tolist()
