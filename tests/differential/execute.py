"""Runs many programs, each on many arguments, in one process of `mlir-runner`."""

import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

_LLVM = Path("/usr/lib/llvm-22")
# The checks come first, since later passes drop a load whose value is not used.
_WITH_CHECKS = ["--lower-affine", "--generate-runtime-verification"]
_TO_LOOPS = [
    "--convert-tensor-to-linalg",
    "--empty-tensor-to-alloc-tensor",
    "--one-shot-bufferize=bufferize-function-boundaries"
    " allow-return-allocs-from-loops"
    " function-boundary-type-conversion=identity-layout-map",
    "--convert-linalg-to-loops",
    "--convert-vector-to-scf",
]
_TO_LLVM = [
    "--expand-strided-metadata",
    "--affine-expand-index-ops",
    "--lower-affine",
    "--scf-forall-to-for",
    "--convert-scf-to-cf",
    "--arith-expand",
    "--convert-vector-to-llvm",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
]
_END, _HIGH_WORD = -1, -2
_ENDINGS = {0: "returned", 1: "stopped", 2: "too long", 8: "trapped"}
MAX_NOTES = 2000

# A run that stops, traps in a division (signal 8) or goes on too long jumps back into `@attempt`.
_RUNTIME = f"""
llvm.mlir.global internal @resume() {{alignment = 16}} : !llvm.array<64 x i64>
llvm.mlir.global internal @notes(0 : i64) : i64
llvm.mlir.global internal constant @pair("%ld %ld\\0A\\00")
llvm.mlir.global internal constant @word("%ld\\00")
llvm.func @__sigsetjmp(!llvm.ptr, i32) -> i32
llvm.func @siglongjmp(!llvm.ptr, i32)
llvm.func @signal(i32, !llvm.ptr) -> !llvm.ptr
llvm.func @printf(!llvm.ptr, ...) -> i32
llvm.func @scanf(!llvm.ptr, ...) -> i32
llvm.func @leave(%ending: i32) {{
  %resume = llvm.mlir.addressof @resume : !llvm.ptr
  llvm.call @siglongjmp(%resume, %ending) : (!llvm.ptr, i32) -> ()
  llvm.return
}}
func.func @put(%tag: i64, %value: i64) {{
  %pair = llvm.mlir.addressof @pair : !llvm.ptr
  %n = llvm.call @printf(%pair, %tag, %value) vararg(!llvm.func<i32 (ptr, ...)>)
    : (!llvm.ptr, i64, i64) -> i32
  return
}}
func.func @get() -> i64 {{
  %one = arith.constant 1 : i64
  %cell = llvm.alloca %one x i64 : (i64) -> !llvm.ptr
  %word = llvm.mlir.addressof @word : !llvm.ptr
  %n = llvm.call @scanf(%word, %cell) vararg(!llvm.func<i32 (ptr, ...)>)
    : (!llvm.ptr, !llvm.ptr) -> i32
  %value = llvm.load %cell : !llvm.ptr -> i64
  return %value : i64
}}
func.func @get_wide() -> i128 {{
  %width = arith.constant 64 : i128
  %high = func.call @get() : () -> i64
  %low = func.call @get() : () -> i64
  %h = arith.extsi %high : i64 to i128
  %l = arith.extui %low : i64 to i128
  %shifted = arith.shli %h, %width : i128
  %value = arith.ori %shifted, %l : i128
  return %value : i128
}}
func.func @stop_unless(%holds: i1) {{
  cf.cond_br %holds, ^go, ^stop
^stop:
  %ending = arith.constant 1 : i32
  llvm.call @leave(%ending) : (i32) -> ()
  return
^go:
  return
}}
func.func @note_i64(%tag: i64, %value: i64) {{
  func.call @put(%tag, %value) : (i64, i64) -> ()
  %one = arith.constant 1 : i64
  %limit = arith.constant {MAX_NOTES} : i64
  %notes = llvm.mlir.addressof @notes : !llvm.ptr
  %old = llvm.load %notes : !llvm.ptr -> i64
  %new = arith.addi %old, %one : i64
  llvm.store %new, %notes : i64, !llvm.ptr
  %spent = arith.cmpi sgt, %new, %limit : i64
  scf.if %spent {{
    %ending = arith.constant 2 : i32
    llvm.call @leave(%ending) : (i32) -> ()
  }}
  return
}}
func.func @note_i128(%tag: i64, %value: i128) {{
  %width = arith.constant 64 : i128
  %marker = arith.constant {_HIGH_WORD} : i64
  %shifted = arith.shrsi %value, %width : i128
  %high = arith.trunci %shifted : i128 to i64
  %low = arith.trunci %value : i128 to i64
  func.call @put(%marker, %high) : (i64, i64) -> ()
  func.call @note_i64(%tag, %low) : (i64, i64) -> ()
  return
}}
func.func @emit(%value: index) {{
  %tag = arith.constant 0 : i64
  func.call @note_index(%tag, %value) : (i64, index) -> ()
  return
}}
func.func @attempt(%run: () -> ()) {{
  %zero = arith.constant 0 : i64
  %returned = arith.constant 0 : i32
  %with_signals = arith.constant 1 : i32
  %notes = llvm.mlir.addressof @notes : !llvm.ptr
  llvm.store %zero, %notes : i64, !llvm.ptr
  %resume = llvm.mlir.addressof @resume : !llvm.ptr
  %ending = llvm.call @__sigsetjmp(%resume, %with_signals) : (!llvm.ptr, i32) -> i32
  %is_first = arith.cmpi eq, %ending, %returned : i32
  cf.cond_br %is_first, ^run, ^end(%ending : i32)
^run:
  func.call_indirect %run() : () -> ()
  cf.br ^end(%returned : i32)
^end(%how: i32):
  %end = arith.constant {_END} : i64
  %wide = arith.extsi %how : i32 to i64
  func.call @put(%end, %wide) : (i64, i64) -> ()
  return
}}
func.func @repeat(%run: () -> ()) {{
  %trap = arith.constant 8 : i32
  %leave = llvm.mlir.addressof @leave : !llvm.ptr
  %old = llvm.call @signal(%trap, %leave) : (i32, !llvm.ptr) -> !llvm.ptr
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %count = func.call @get() : () -> i64
  scf.for %k = %zero to %count step %one : i64 {{
    func.call @attempt(%run) : (() -> ()) -> ()
  }}
  return
}}
""" + "".join(
    f"""func.func @note_{kind}(%tag: i64, %value: {kind}) {{
  %wide = arith.{"index_cast" if kind == "index" else "extsi"} %value : {kind} to i64
  func.call @note_i64(%tag, %wide) : (i64, i64) -> ()
  return
}}
"""
    for kind in ("index", "i1", "i8", "i16", "i32")
)


class RefusedError(Exception):
    """MLIR cannot lower or run the programs."""


@dataclass(frozen=True)
class Trace:
    """`ending` is "returned", "stopped" (by an assert), "trapped" (in a division) or "too long"."""

    notes: list  # pairs of a tag and a value
    ending: str

    @property
    def emitted(self):
        return [value for _, value in self.notes]


def run(texts, arguments, checked=False, lower_tensors=True, checks_inserts=False):
    """For each text, a `Trace` for each of its tuples of arguments.

    A text defines `@f`, which takes integers, tensors and memrefs without a layout, and may call
    `@emit(index)`. A tuple has a number for each integer and for each `?`. With `checked`, MLIR's
    run-time verification stops a run as an assert does. Without it, every run must be in bounds.
    MLIR does not verify a `tensor.insert_slice`; `checks_inserts` verifies the buffers that it
    becomes. A text that MLIR cannot lower or run gives a `RefusedError` in place of its traces.
    """
    early = _WITH_CHECKS * checked + _TO_LOOPS * lower_tensors + _WITH_CHECKS * checks_inserts
    return _run_in_halves(texts, arguments, early)


def _run_in_halves(texts, arguments, early):
    try:
        return _run_together(texts, arguments, early)
    except RefusedError as error:
        if len(texts) <= 1:
            return [error] * len(texts)
    halves = slice(len(texts) // 2), slice(len(texts) // 2, None)
    return [each for h in halves for each in _run_in_halves(texts[h], arguments[h], early)]


def _run_together(texts, arguments, early):
    parts = [_with_driver(text, number) for number, text in enumerate(texts)]
    calls = "".join(
        f"%{k} = func.constant @start{k} : () -> ()\nfunc.call @repeat(%{k}) : (() -> ()) -> ()\n"
        for k in range(len(texts))
    )
    module = f"{_RUNTIME}{''.join(parts)}func.func @main() {{\n{calls}return\n}}\n"
    if early:
        module = _tool("mlir-opt", early, module)
    module = re.sub(
        r"cf\.assert (%[\w#.]+), .*", r"func.call @stop_unless(\1) : (i1) -> ()", module
    )
    words = []
    for tuples in arguments:
        words.append(len(tuples))
        words += [word for each in tuples for number in each for word in _words(number)]
    traces = _traces(_launch(_tool("mlir-opt", _TO_LLVM, module), " ".join(map(str, words))))
    return [[next(traces) for _ in tuples] for tuples in arguments]


def _words(number):
    return number >> 64, (number + 2**63) % 2**64 - 2**63


def _with_driver(text, number):
    """The text under names of its own, and a function that calls it on the next arguments."""
    text = re.sub(r"^module \{\n(.*)\}\s*\Z", r"\1", text, flags=re.MULTILINE | re.DOTALL)
    text = text.replace("func.func private @emit(index)", "")
    text = re.sub(r' \{affine_shapes\.assumes = "[^"]*"\}', "", text)
    parameters, results = re.search(r"func\.func @f\((.*?)\)(?: -> (.*))? \{\n", text).groups()
    for name in set(re.findall(r"^(#\w+) =", text, re.MULTILINE)):
        text = re.sub(rf"{name}\b", f"{name}_of_{number}", text)
    text = re.sub(r"@(?!emit\b|note_)(\w+)", rf"@\1.{number}", text)
    kinds, lines = re.findall(r": ([^,]+)", parameters), []

    def read(name, kind):
        lines.append(f"{name}.wide = func.call @get_wide() : () -> i128")
        op = {"index": "index_cast", "i128": "bitcast"}.get(kind, "trunci")
        lines.append(f"{name} = arith.{op} {name}.wide : i128 to {kind}")
        return name

    for at, kind in enumerate(kinds):
        if "<" in kind:
            sizes = ", ".join(read(f"%a{at}.{d}", "index") for d in range(kind.count("?")))
            op = "memref.alloc" if kind.startswith("memref") else "tensor.empty"
            lines.append(f"%a{at} = {op}({sizes}) : {kind}")
        else:
            read(f"%a{at}", kind)
    given = ", ".join(f"%a{at}" for at in range(len(kinds)))
    lines.append(f"func.call @f.{number}({given}) : ({', '.join(kinds)}) -> {results or '()'}")
    return "\n".join([text, f"func.func @start{number}() {{", *lines, "return", "}", ""])


def _tool(name, flags, text):
    command = [_LLVM / "bin" / name, *flags]
    done = subprocess.run(command, input=text, capture_output=True, text=True, timeout=120)
    if done.returncode:
        raise RefusedError(f"{name} ended with status {done.returncode}: {done.stderr[:1500]}")
    return done.stdout


def _launch(lowered, words):
    (library,) = {path.resolve() for path in _LLVM.glob("lib/libmlir_c_runner_utils.so*")}
    with tempfile.NamedTemporaryFile("w", suffix=".mlir") as file:
        file.write(lowered)
        file.flush()
        flags = [file.name, "-O0", "-entry-point-result=void", f"-shared-libs={library}"]
        return _tool("mlir-runner", flags, words)


def _traces(output):
    numbers, notes, high = map(int, output.split()), [], None
    for tag, value in zip(numbers, numbers, strict=True):
        if tag == _END:
            yield Trace(notes, _ENDINGS[value])
            notes = []
        elif tag == _HIGH_WORD:
            high = value
        else:
            notes.append((tag, value if high is None else (high << 64) + value % 2**64))
            high = None
