"""Small loop kernels as trees, and their text. Formulas are strings in MLIR's affine syntax."""

import itertools
import re
from dataclasses import dataclass, field, replace

SIZES = ("n", "m", "t")


@dataclass(frozen=True)
class Cell:
    array: str  # `a`, `b` and `c` are square, `v` is flat, and `w` is a local square
    subscripts: tuple


@dataclass(frozen=True)
class Store:
    """`value` is a cell, a formula, or a tuple of an operation and two values."""

    cell: Cell
    value: object


@dataclass(frozen=True)
class If:
    margin: str  # it must not be negative
    body: tuple


@dataclass(frozen=True)
class For:
    """With a `register`, that cell is loaded before the loop, carried, and stored after it."""

    var: str
    lowers: tuple
    uppers: tuple
    body: tuple
    step: str = "1"
    is_parallel: bool = False
    register: Cell | None = None


def substituted(node, var, formula):
    """The same tree, with a formula in place of a variable."""
    if isinstance(node, str):
        return re.sub(rf"\b{var}\b", f"({formula})", node)
    if isinstance(node, tuple):
        return tuple(substituted(each, var, formula) for each in node)
    if node is None or isinstance(node, bool):
        return node
    parts = {name: substituted(part, var, formula) for name, part in vars(node).items()}
    return replace(node, **parts)


def random_body(rng):
    def subscript(names):
        name = rng.choice(names)
        return f"{name} + {rng.choice([1, 1, 1, 0, 2])}" if rng.random() < 0.93 else "1"

    def cell(names, arrays):
        array = rng.choice(arrays)
        if array == "v":
            return Cell("v", ("i * m + j",)) if "j" in names else Cell("c", ("1", "i"))
        if rng.random() < 0.5 and len(names) > 1:
            return Cell(array, tuple(f"{name} + 1" for name in rng.sample(names, 2)))
        return Cell(array, (subscript(names), subscript(names)))

    def value(names, depth):
        if depth == 0 or rng.random() < 0.3:
            return cell(names, "aabbcv") if rng.random() < 0.9 else subscript(names)
        operation = rng.choice(["add", "add", "mul", "sub", "max"])
        return operation, value(names, depth - 1), value(names, depth - 1)

    def store(names):
        target, new = cell(names, "abcccv"), value(names, rng.choice([1, 1, 2]))
        made = Store(target, ("add", target, new) if rng.random() < 0.5 else new)
        return If(f"i - {rng.choice(names)} + 1", (made,)) if rng.random() < 0.07 else made

    def nest(names, depth):
        if not depth:
            return tuple(store(names) for _ in range(rng.choice([1, 1, 2])))
        var = "ijk"[len(names)]
        upper = "i + 1" if var == "k" and rng.random() < 0.3 else {"i": "n", "j": "m"}.get(var, "n")
        beside = [store(names)] if names and rng.random() < 0.2 else []
        return *beside, For(var, ("0",), (upper,), nest([*names, var], depth - 1))

    return sum((nest([], rng.choice([1, 2, 2, 2, 3])) for _ in range(rng.choice([1, 1, 2]))), ())


@dataclass
class Printer:
    element: str
    lines: list = field(default_factory=list)
    counter: object = field(default_factory=itertools.count)

    def type(self, array):
        return f"memref<{'?x' * (1 if array == 'v' else 2)}{self.element}>"

    def define(self, text):
        self.lines.append(f"%x{(number := next(self.counter))} = {text}")
        return f"%x{number}"

    def index(self, *formulas, op="apply"):
        words = set(re.findall(r"[a-z]\w*", " ".join(formulas)))
        dims = sorted(words - {*SIZES, "mod", "floordiv", "ceildiv"})
        head = f"({', '.join(dims)})[n, m, t]"
        operands = f"({', '.join(f'%{name}' for name in dims)})[%n, %m, %t]"
        return self.define(f"affine.{op} affine_map<{head} -> ({', '.join(formulas)})>{operands}")

    def place(self, cell):
        subscripts = ", ".join(map(self.index, cell.subscripts))
        return f"%{cell.array}[{subscripts}] : {self.type(cell.array)}"

    def value(self, node, held):
        if isinstance(node, Cell):
            return held.get(node) or self.define(f"memref.load {self.place(node)}")
        if isinstance(node, str):
            number = self.define(f"arith.index_cast {self.index(node)} : index to i64")
            is_float = self.element == "f64"
            return self.define(f"arith.sitofp {number} : i64 to f64") if is_float else number
        name, a, b = node[0], self.value(node[1], held), self.value(node[2], held)
        suffix = {"i64": ("i", "si"), "f64": ("f", "imumf")}[self.element][name == "max"]
        return self.define(f"arith.{name}{suffix} {a}, {b} : {self.element}")

    def body(self, nodes, held):
        for node in nodes:
            if isinstance(node, For):
                self.loop(node)
            elif isinstance(node, If):
                test = self.define(f"arith.cmpi sge, {self.index(node.margin)}, %zero : index")
                self.lines.append(f"scf.if {test} {{")
                self.body(node.body, dict(held))
                self.lines.append("}")
            elif node.cell in held:
                held[node.cell] = self.value(node.value, held)
            else:
                value = self.value(node.value, held)
                self.lines.append(f"memref.store {value}, {self.place(node.cell)}")

    def loop(self, loop):
        lower, upper = self.index(*loop.lowers, op="max"), self.index(*loop.uppers, op="min")
        step, var = self.index(loop.step), f"%{loop.var}"
        head, cell = f"scf.for {var} = {lower} to {upper} step {step}", loop.register
        if cell is None:
            parallel = f"scf.parallel ({var}) = ({lower}) to ({upper}) step ({step})"
            self.lines.append(f"{parallel if loop.is_parallel else head} {{")
            self.body(loop.body, {})
            self.lines.append("}")
            return
        held = {cell: f"%held{next(self.counter)}"}
        carried = f"iter_args({held[cell]} = {self.value(cell, {})}) -> {self.element}"
        result = self.define(f"{head} {carried} {{")
        self.body(loop.body, held)
        self.lines += [f"scf.yield {held[cell]} : {self.element}", "}"]
        self.lines.append(f"memref.store {result}, {self.place(cell)}")


def text_of(body, element):
    printer = Printer(element)
    printer.body(body, {})
    buffers = ", ".join(f"%{name}: {printer.type(name)}" for name in "abcv")
    square = printer.type("a")
    head = [
        f"func.func @k({buffers}, %n: index, %m: index, %t: index) {{",
        "%zero = arith.constant 0 : index",
        f"%s = memref.dim %a, %zero : {square}",
        f"%w = memref.alloc(%s, %s) : {square}",
    ]
    return "\n".join([*head, *printer.lines, "return", "}", ""])
