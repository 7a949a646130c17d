"""Sliding windows along one dim: convolutions, pools, and their transposes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from affine import Expr, ceildiv, maximum, minimum
from inference._rules.needs import Needs
from inference._types.formulas import ONE, ZERO


class Window(NamedTuple):
    """`low` and `high` pad the input, and may be negative. `dilation` spreads the kernel."""

    kernel: Expr
    stride: Expr = ONE
    dilation: Expr = ONE
    low: Expr = ZERO
    high: Expr = ZERO

    @property
    def reach(self) -> Expr:
        """How many elements lie from its first to its last, both included."""
        return (self.kernel - 1) * self.dilation + 1


def dilated(size: Expr, dilation: Expr) -> Expr:
    """The size once its elements are `dilation` apart. Nothing stays nothing."""
    return size if dilation == 1 else maximum((size - 1) * dilation + 1, 0)


def require_window(window: Window, dim: int, needs: Needs) -> None:
    for name in ("kernel", "stride", "dilation"):
        amount: Expr = getattr(window, name)
        if (amount.constant or 0) < 1:
            needs.require(amount >= 1, "the {} {} of dim {} must be positive", name, amount, dim)


def window_count(
    size: Expr,
    window: Window,
    dim: int,
    needs: Needs,
    *,
    ceil: bool = False,
    least: int | None = 1,
    exact: bool = True,
) -> Expr:
    """How many windows there are. It must be `least` or more; with None, too few are 0.

    With `ceil`, a last window may stick out, unless it would start in the high padding.
    """
    require_window(window, dim, needs)
    room = size + window.low + window.high - window.reach
    count = room // window.stride + 1
    if ceil:
        count = ceildiv(room, window.stride) + 1
        # Only the last window is dropped, even if the padding is so wide that others start there.
        count = minimum(count, maximum(count - 1, ceildiv(size + window.low, window.stride)))
    if least is None:
        return needs.facts.simplify(maximum(count, 0))
    why = "a window of {} must fit the size {} of dim {}, padded by {} and {}"
    shown = window.reach, size, dim, window.low, window.high
    hint = "pad the input or shrink the window"
    needs.require(count >= least, why, *shown, hint=hint, exact=exact)
    return needs.facts.simplify(count)


def covering_count(size: Expr, window: Window, dim: int, needs: Needs) -> Expr:
    """How many windows there are under "same" padding: one for each stride that starts inside."""
    require_window(window, dim, needs)
    return needs.facts.simplify(ceildiv(size, window.stride))


def transposed_size(size: Expr, window: Window, dim: int, needs: Needs, extra: Expr = ZERO) -> Expr:
    """What `size` windows cover, less the padding, and with `extra` added at the end."""
    require_window(window, dim, needs)
    result = (size - 1) * window.stride + window.reach - window.low - window.high + extra
    why = "the size {} of dim {} must leave something once the padding {} and {} is cut off"
    needs.require(result >= 1, why, size, dim, window.low, window.high)
    return needs.facts.simplify(result)


def spread_window_counts(
    sizes: Sequence[Expr], spreads: Sequence[Expr], windows: Iterable[Window], needs: Needs
) -> tuple[Expr, ...]:
    """Per dim, over an input whose elements are `spreads` apart. Where no window fits, it is 0."""
    return tuple(
        window_count(needs.facts.simplify(dilated(size, spread)), window, dim, needs, least=None)
        for dim, (size, spread, window) in enumerate(zip(sizes, spreads, windows, strict=True))
    )
