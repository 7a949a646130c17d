"""The standard streams: input, colour and progress."""

from __future__ import annotations

import contextlib
import errno
import io
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import TextIO

from affine import AffineError
from inference._reports.rendering import printable

_COLOURS = {"error": "1;31", "warning": "1;35", "note": "1;36", "good": "32", "strong": "1"}
_QUIET_SECONDS = 2.0
_TICK_SECONDS = 0.5
_STATUS_WIDTH = 60  # a line that wraps cannot be written over


def painter(stream: TextIO | None) -> Callable[[str, str], str]:
    is_terminal = stream is not None and stream.isatty()
    if is_terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb":
        return lambda role, text: f"\x1b[{_COLOURS[role]}m{text}\x1b[0m"
    return lambda _, text: text


def standard_input() -> bytes:
    if sys.stdin is None:
        raise AffineError("cannot read standard input: it is closed")
    return sys.stdin.buffer.read()


def write_output(content: str | bytes) -> None:
    """Writes it all, or raises. An unbuffered stream may take only a part of what it is given."""
    stream = sys.stdout
    if isinstance(content, str):
        if not isinstance(getattr(stream, "buffer", None), io.RawIOBase):
            stream.write(content)
            stream.flush()
            return
        content = content.replace("\n", os.linesep).encode(
            stream.encoding, stream.errors or "strict"
        )
    left = memoryview(content)
    while left:
        count = stream.buffer.write(left)
        if not count:
            raise BlockingIOError(errno.EAGAIN, os.strerror(errno.EAGAIN))
        left = left[count:]
    stream.flush()


def write_message(text: str) -> None:
    """A message that cannot be shown changes neither the output nor the status."""
    if sys.stderr is not None:
        with contextlib.suppress(OSError):
            print(text, file=sys.stderr, flush=True)


@contextlib.contextmanager
def progress(status: str) -> Iterator[Callable[[str], None]]:
    """On a terminal, work that takes long shows a status line, which the callback replaces."""
    start, is_done = time.monotonic(), threading.Event()

    def update(text: str) -> None:
        nonlocal status
        status = text

    def tick() -> None:
        line, pause = "", _QUIET_SECONDS
        while not is_done.wait(pause):
            clock = f" ({time.monotonic() - start:.0f} s)"
            line = f"{printable(status)[:_STATUS_WIDTH]}{clock}".ljust(len(line))
            print(f"\r{line}", end="", file=sys.stderr, flush=True)
            pause = _TICK_SECONDS
        if line:
            print(f"\r{' ' * len(line)}\r", end="", file=sys.stderr, flush=True)

    ticker = threading.Thread(target=tick, daemon=True)
    if sys.stderr is not None and sys.stderr.isatty():
        ticker.start()
    try:
        yield update
    finally:
        is_done.set()
        if ticker.is_alive():
            ticker.join()
