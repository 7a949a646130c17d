"""A command writes all of its output, or else its status says that it did not."""

import os
import resource
import subprocess
import sys

import pytest

COMMAND = [sys.executable, "-B", "-P", "-m", "inference"]
LONG_SUM = " + ".join(f"v{k}" for k in range(300))


def on_a_small_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_short_write_is_a_failure(tmp_path, unbuffered):
    with (tmp_path / "out").open("wb") as out:
        done = subprocess.run(
            [*COMMAND, "simplify", LONG_SUM],
            stdout=out,
            stderr=subprocess.PIPE,
            env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
            preexec_fn=on_a_small_disk,
        )
    assert done.returncode == 2 and b"output failed" in done.stderr


def test_a_picture_that_cannot_be_written_leaves_the_old_one(tmp_path):
    (target := tmp_path / "old.svg").write_text("old")
    arguments = [*COMMAND, "draw", "tensor<9x9xi8>", "-o", target]
    done = subprocess.run(arguments, capture_output=True, preexec_fn=on_a_small_disk)
    assert done.returncode == 2 and target.read_text() == "old"
    assert list(tmp_path.iterdir()) == [target]


def test_a_note_needs_no_standard_error():
    program = b"func.func @nothing() {\n  return\n}\n"
    done = subprocess.run(
        [*COMMAND, "opt", "-"],
        input=program,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: os.close(2),
    )
    assert (done.returncode, done.stdout) == (0, program)
