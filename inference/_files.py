"""Writing a file whole or not at all."""

from __future__ import annotations

import os
import shutil
import tempfile
from pathlib import Path


def write_whole(path: Path, data: bytes) -> None:
    """The file has its old contents or all the new ones, whenever the process may end."""
    if path.exists() and not path.is_file():  # a device or a pipe cannot be replaced
        path.write_bytes(data)
        return
    target = path.resolve()
    with tempfile.TemporaryDirectory(prefix=".affine-shapes-", dir=target.parent) as folder:
        draft = Path(folder, target.name)
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            target.open("ab").close()  # a file that may not be written must not be replaced
            shutil.copymode(target, draft)
        draft.replace(target)
