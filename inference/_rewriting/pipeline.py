"""The names of the passes, and the reading of a list of them."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable
from typing import NamedTuple

from affine import AffineError

SUMMARIES = {
    "normalize-loops": "make every loop count from 0 by 1, and drop those that run once or never",
    "normalize-memrefs": "give buffers the identity layout",
    "simplify": "simplify index arithmetic under loop ranges and branch conditions",
    "resolve-sizes": "replace each dim by its formula, make constant sizes static, "
    "and drop proved asserts",
    "expand-affine": "turn affine.apply, affine.min and affine.max into arith",
    "tile": "tile each linalg operation that has this many loops; 0 leaves a loop whole",
    "peel": "split loops into an interior, where the choices on their variables are decided, "
    "and borders",
    "fuse": "compute the producers of a tile's slices within its loops, and join adjacent loops",
    "parallelize": "make each loop that is proved parallel an affine.parallel or scf.parallel",
    "simplify-packs": "cancel packs and unpacks, fold transposes and pads into them, "
    "or make them reshapes",
}
_LARGEST_TILE = 2**31


class PassCall(NamedTuple):
    name: str
    tile_sizes: tuple[int, ...] = ()
    pads: bool = False


def _tile_sizes(text: str) -> tuple[int, ...]:
    parts = [part.strip() for part in text.split(",")]
    if not all(re.fullmatch(r"[0-9]{1,10}", part) and int(part) <= _LARGEST_TILE for part in parts):
        found = f"`{text}`" if text else "none"
        raise AffineError(
            f"tile takes a size from 0 to {_LARGEST_TILE} for each loop, as in tile=4,0,8; "
            f"found {found}"
        )
    if not any(map(int, parts)):
        raise AffineError(f"tile={text} would leave every loop whole; give one a size above 0")
    return tuple(map(int, parts))


def _step(text: str, pads: bool) -> PassCall:
    if not isinstance(text, str):
        raise TypeError(f"a pass is text such as 'simplify', not {type(text).__name__}")
    name, _, sizes = re.sub(r"\s*[=\s]\s*", "=", text.strip(), count=1).partition("=")
    name = name.removeprefix("--").replace("_", "-")
    if name not in SUMMARIES:
        close = difflib.get_close_matches(name, SUMMARIES, 1)
        advice = f"did you mean `{close[0]}`?" if close else f"there are {', '.join(SUMMARIES)}"
        raise AffineError(f"there is no pass `{name}`; {advice}")
    if name == "tile":
        return PassCall(name, _tile_sizes(sizes), pads)
    if sizes:
        raise AffineError(f"{name} takes no value; found `{sizes}`")
    return PassCall(name)


def steps_of(passes: str | Iterable[str], pads: bool = False) -> list[PassCall]:
    steps = [_step(text, pads) for text in ([passes] if isinstance(passes, str) else passes)]
    if pads and not any(step.pads for step in steps):
        raise AffineError("padding is an option of the pass tile, which was not asked for")
    return steps
