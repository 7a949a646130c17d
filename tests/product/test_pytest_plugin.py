"""A failed `assert check(...)` shows its report."""

import os
import subprocess
import sys

TEST = '''from inference import check

def test_kernel():
    assert check("""func.func @f(%m: memref<4xf32>, %i: index) {
      %x = memref.load %m[%i] : memref<4xf32>
      return
    }""")
'''


def test_the_whole_report_is_shown(tmp_path):
    (tmp_path / "test_it.py").write_text(TEST)
    command = [sys.executable, "-m", "pytest", "-p", "inference._pytest", str(tmp_path)]
    given = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, env=given)
    assert done.returncode == 1 and "affine-shapes report" in done.stdout
    assert "memref.load goes out of bounds" in done.stdout
