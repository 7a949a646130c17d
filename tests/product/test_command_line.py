"""The command line, as a shell sees it."""

import contextlib
import io
import json
import os
import pty
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import affine
from inference._cli import terminal
from inference._cli.main import main

ROOT = Path(__file__).parents[2]
MODEL = str(ROOT / "examples/models/convnet_packed.mlir")
COMMAND = [sys.executable, "-P", "-m", "inference"]
KERNEL = """func.func @last(%m: memref<?xf32>) -> f32 {
  %c0 = arith.constant 0 : index
  %n = memref.dim %m, %c0 : memref<?xf32>
  %v = affine.load %m[symbol(%n) - 1] : memref<?xf32>
  return %v : f32
}
"""


@pytest.fixture
def run(capsys):
    def call(*arguments):
        status = main(arguments)
        return status, *capsys.readouterr()

    return call


def shell(*arguments, **options):
    return subprocess.run([*COMMAND, *arguments], capture_output=True, text=True, **options)


@pytest.mark.parametrize(
    ("arguments", "status", "output"),
    [
        (["simplify", "(i * n + j) floordiv n", "--assume", "0 <= j < n"], 0, "i"),
        (["simplify", "-x"], 0, "-x"),
        (["simplify", "n floordiv 2 >= 3"], 0, "n >= 6"),
        (["simplify", "(i) -> (i mod 8)", "--assume", "0 <= i < 8"], 0, "affine_map<(i) -> (i)>"),
        (
            ["prove", "i * t < n", "--assume", "t >= 1", "--assume", "0 <= i < n ceildiv t"],
            0,
            "true",
        ),
        (["prove", "n mod 2 == 0", "--assume", "n >= 1"], 1, "false at n = 1"),
        (
            ["prove", "n > 0", "--json"],
            1,
            '{"holds": false, "counterexample": {"n": 0}, "reason": ""}',
        ),
    ],
)
def test_queries(run, arguments, status, output):
    assert run(*arguments) == (status, output + "\n", "")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["simplify", "n / 8"], "column 3"),
        (["prove", "n = 8"], "write `==`"),
        (["prove", "n > 0", "--assume", "n > 3", "--assume", "n < 2"], "cannot all hold"),
        (["infer", "missing.mlir"], "cannot read missing.mlir"),
        (["infer", str(ROOT / "README.md")], "README.md:1:"),
        (["infer", MODEL, "--at", "arg0_0"], "--at takes"),
        (["infer", MODEL, "--at", "arg0_0=many"], "--at takes"),
        (["infer", MODEL, "--assume", "batch >= 1"], "arg0_0"),
        (["infer", MODEL, "--at", "heigth=3"], "there is no `heigth`"),
        (["infer", MODEL, "--rules", "missing.py"], "defines the dict RULES"),
        (["draw", "tensor<{n}x4xf32>"], "needs a value for `n`"),
        (["draw", "tensor<4x4x4xf32>"], "one or two dims"),
        (["draw", "tensor<4x4xf32>", "--pack", "2"], "give 2 tile sizes"),
        (["draw", "tensor<4xf32>", "-o", "/no/such/folder/a.svg"], "cannot write"),
    ],
)
def test_bad_input_gives_one_message_and_status_2(arguments, message):
    done = shell(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert (
        message in done.stderr
        and done.stderr.count("error:") == 1
        and "Traceback" not in done.stderr
    )


def test_opt_without_a_pass_says_so():
    done = shell("opt", MODEL, "--at", "arg0_0=8")
    assert done.returncode == 0 and "no pass is given" in done.stderr


def test_infer_gives_the_formulas_of_an_exported_model():
    report = json.loads(shell("infer", MODEL, "--json", "--name", "arg0_2=h").stdout)["functions"][
        0
    ]
    assert "h ceildiv 2" in {size for value in report["values"] for size in value["shape"]}
    at_sizes = json.loads(
        shell("infer", MODEL, "--json", "--at", "arg0_0=2,arg0_2=224,arg0_3=224").stdout
    )
    assert at_sizes["functions"][0]["results"][0]["shape"] == ["2", "8", "27", "14"]


def test_a_conflict_gives_status_1_and_still_prints_json():
    done = shell("infer", MODEL, "--json", "--at", "arg0_2=1")
    assert done.returncode == 1 and json.loads(done.stdout)["functions"][0]["conflicts"]


def test_check_reads_standard_input_and_reports_as_a_compiler_does():
    done = shell("check", "-", input=KERNEL)
    assert (
        done.returncode == 1
        and done.stdout.startswith("<stdin>:4:8: error:")
        and "\x1b" not in done.stdout
    )
    assert shell("check", "-", "--assume", "arg0_0 >= 1", input=KERNEL).returncode == 0


def test_rules_come_from_a_file():
    program = """func.func @f(%x: tensor<32x32x3xf32>) -> tensor<?x?xf32> {
      %0 = "vision.patchify"(%x) {size = 16} : (tensor<32x32x3xf32>) -> tensor<?x?xf32>
      return %0 : tensor<?x?xf32>
    }"""
    assert (
        "tensor<4x768xf32>"
        in shell("infer", "-", "--rules", ROOT / "examples/custom_rule.py", input=program).stdout
    )


def test_a_missing_extra_is_named():
    script = "import sys; sys.modules['iree'] = None; import inference.__main__"
    done = subprocess.run(
        [sys.executable, "-P", "-c", script, "infer", MODEL], capture_output=True, text=True
    )
    assert done.returncode == 2 and "extra `mlir`" in done.stderr


def test_help_has_examples_and_version_names_the_build():
    assert 'affine-shapes prove "i * t < n"' in shell("--help").stdout
    assert ("pure Python" in shell("--version").stdout) != affine.COMPILED


def test_colour_on_a_terminal():
    terminal, device = pty.openpty()
    environment = {k: v for k, v in os.environ.items() if k != "NO_COLOR"} | {"TERM": "xterm"}
    subprocess.run([*COMMAND, "prove", "n ="], stderr=device, env=environment)
    assert b"\x1b[1;31merror:" in os.read(terminal, 1000)


def test_a_closed_pipe_is_quiet():
    process = subprocess.Popen(
        [*COMMAND, "draw", "tensor<90x90xf32>"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    process.stdout.close()
    assert process.stderr.read() == b"" and process.wait() == 141


def test_ctrl_c_is_quiet():
    # A background job ignores Ctrl-C, and a child would inherit that.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = subprocess.Popen(
        [*COMMAND, "simplify", "-"], stdin=subprocess.PIPE, stderr=subprocess.PIPE
    )
    signal.signal(signal.SIGINT, inherited)
    # More than a pipe holds, so the write ends only once the command is reading.
    process.stdin.write(b" " * 1_000_000)
    process.send_signal(signal.SIGINT)
    assert process.communicate()[1] == b"" and process.returncode == 130


ONNX, LOOPS = (str(ROOT / "examples/models" / name) for name in ("unet.onnx", "solve.mlir"))


@pytest.mark.parametrize("is_terminal", [True, False])
@pytest.mark.parametrize(
    "arguments",
    [
        *([command, path] for command in ("infer", "check") for path in (LOOPS, ONNX)),
        ["loops", LOOPS],
        ["opt", LOOPS, "--simplify"],
        ["opt", ONNX, "--resolve-sizes", "--at", "h=8,w=8", "-o", os.devnull],
        ["simplify", "n + 0"],
        ["prove", "n <= n"],
        ["draw", "tensor<4xf32>"],
    ],
    ids=lambda words: " ".join(Path(word).name for word in words[:2]),
)
def test_long_work_shows_progress_only_on_a_terminal(arguments, is_terminal, monkeypatch, capsys):
    """No time is quiet, and on a terminal the work does not end before a status is shown."""
    shown, progress = threading.Event(), terminal.progress
    reader, writer = pty.openpty() if is_terminal else os.pipe()

    class Stream(io.TextIOWrapper):
        def write(self, text):
            shown.set()
            return super().write(text)

    @contextlib.contextmanager
    def slow(status):
        with progress(status) as show:
            yield show
            assert capsys.readouterr().out == ""
            assert not is_terminal or shown.wait(60)

    monkeypatch.setattr(terminal, "_QUIET_SECONDS", 0)
    monkeypatch.setattr("inference._cli.main.progress", slow)
    monkeypatch.setattr("inference._cli.options.load_lean", lambda: None)
    with Stream(open(writer, "wb")) as stream, contextlib.redirect_stderr(stream):
        assert main(arguments) in (0, 1)
        print("end", end="", file=stream, flush=True)
        written = b""
        while not written.endswith(b"end"):
            written += os.read(reader, 1000)
    os.close(reader)
    erased = rb"(\r[\w @-]+ \(\d+ s\) *)+\r +\r"
    assert re.fullmatch(erased * is_terminal + b"end", written)


@pytest.mark.parametrize(
    ("rules", "rest"),
    [
        ("RULES = [1]", "infer a.mlir --rules r.py"),
        ("import nosuch", "infer a.mlir --rules r.py"),
        ("raise SystemExit(0)", "check a.mlir --rules r.py"),
        ("RULES = {'my.op': lambda op: 1 / 0}", "infer a.mlir --rules r.py"),
        ("RULES = {'my.op': lambda op: 5}", "infer a.mlir --rules r.py"),
        ("", "infer a.mlir --rules ."),
        ("", "prove '1 < 2' >/dev/full"),
        ("", "prove - <&-"),
    ],
)
def test_a_failing_rules_file_or_stream_gives_one_line(rules, rest, tmp_path):
    (tmp_path / "a.mlir").write_text('func.func @f() { "my.op"() : () -> ()\nreturn }')
    (tmp_path / "r.py").write_text(rules)
    command = f"'{sys.executable}' -m inference {rest}"
    done = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1), done.stderr


def test_errors_as_annotations_of_a_pull_request(tmp_path, capsys):
    path = tmp_path / "a,b.mlir"
    path.write_text(
        """func.func @f(%m: memref<4xf32>, %i: index) -> f32 {
  %v = memref.load %m[%i] : memref<4xf32>  // ::error::100%
  return %v : f32
}"""
    )
    assert main(["check", str(path), "--format", "github"]) == 1
    (line,) = capsys.readouterr().out.splitlines()
    place = f"file={str(path).replace(',', '%2C')},line=2,col=8"
    assert line.startswith(f"::error {place}::memref.load goes out of bounds")
    assert "%0A  %25v = memref.load" in line
    assert main(["check", str(path), "--format", "github", "--assume", "0 <= arg1 < 4"]) == 0
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize("change", [("%i + 1", "%i"), ("return", '"my.op"() : () -> ()\nreturn')])
def test_a_pair_that_is_not_proved_equal_is_an_error_with_a_place(tmp_path, capsys, change):
    text = (ROOT / "examples/models/smooth.mlir").read_text()
    (after := tmp_path / "after.mlir").write_text(text.replace(*change))
    (first := tmp_path / "before.mlir").write_text(text)
    assert main(["equal", str(first), str(after)]) == 1
    assert capsys.readouterr().out.startswith(f"{first}:2: error: @smooth: ")
    assert main(["equal", str(first), str(after), "--format", "github"]) == 1
    assert capsys.readouterr().out.startswith(f"::error file={first},line=2::@smooth: ")
