"""The operations and values of MLIR's Python bindings, as the pass sees them."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from affine import AffineError, AffineMap, IntegerSet, symbol
from inference._frontends.mlir.reading.editing import HIDDEN, LEGACY
from inference._frontends.mlir.reading.parsing import ir_module, linalg_module, parse
from inference._grouping import grouped
from inference._ir.operations import INDEX_BITS, MAX_TRACKED_ELEMENTS, Block, ValueType, blocks_of
from inference._types.parser import read_type
from inference._types.types import MemRefType, like

_PRECISION = {"f16": 11, "bf16": 8, "f32": 24, "f64": 53}
_INTEGER = re.compile(r"[su]?i(\d+)|index")
_READABLE_ELEMENT = re.compile(r"[su]?i(1|8|16|32|64)|index")  # the bindings refuse other widths
_UNLISTED_FLAGS = frozenset({"disjoint"})  # properties that the bindings give no attribute for
_DISPATCH_TENSOR = re.compile(r"!iree_tensor_ext\.dispatch\.tensor<\w+:(tensor<.*>)>")
VECTOR_DIMS = re.compile(r"^vector<((?:(?:\d+|\[\d+\])x)*)")
_NAME = r"%[\w$.-]+"
_RESULTS = re.compile(rf"{_NAME}(?:\s*:\s*\d+)?(?:\s*,\s*{_NAME}(?:\s*:\s*\d+)?)*\s*=\s*$")
_ONE_RESULT = re.compile(rf"\s*({_NAME}) = ")
_LOOKBACK = 2000
_SYMBOL = re.compile(r'@(?:([\w$.-]+)|"((?:[^"\\]|\\.)*)")')


def _value_type(text: str) -> ValueType:
    if integer := _INTEGER.fullmatch(text):
        return ValueType(text, bits=int(integer[1] or INDEX_BITS))
    if text.startswith("vector<"):
        element = text[len(VECTOR_DIMS.findall(text)[0]) + len("vector<") : -1]
        return ValueType(text, is_vector=True, holds_integers=bool(_INTEGER.fullmatch(element)))
    dispatched = _DISPATCH_TENSOR.fullmatch(text)
    is_buffer = dispatched is not None or text.startswith("memref<")
    if not dispatched and not text.startswith(("tensor<", "memref<")):
        return ValueType(text, precision=_PRECISION.get(text, 0), hides_sizes="?" in text)
    try:
        template = read_type(
            dispatched[1] if dispatched else text, lambda place: symbol(f"_{place}")
        )
    except AffineError:
        return ValueType(
            text, is_buffer=is_buffer, is_unranked=text.startswith("tensor<*"), hides_sizes=True
        )
    if isinstance(template, MemRefType) and template.layout and template.strides is not None:
        template = like(template, template.shape, template.strides, template.offset)
    holds_integers = bool(_INTEGER.fullmatch(template.element))
    return ValueType(text, template=template, is_buffer=is_buffer, holds_integers=holds_integers)


def _sha256(text: str) -> str:
    import hashlib  # it loads OpenSSL, which few runs need

    return hashlib.sha256(text.encode()).hexdigest()


class _Chunk:
    """One parsed piece of text, with what its operations share."""

    def __init__(self, text: str, first_line: int) -> None:
        self.text, self.lines_before = text, first_line - 1
        self.module = parse(text)
        self.hides_attributes = HIDDEN in text
        self.values: dict[Any, MlirValue] = {}
        self._types: dict[Any, ValueType] = {}
        self._attributes: dict[Any, Any] = {}
        self.inherent: dict[tuple[str, str], bool] = {}

    @functools.cached_property
    def _encoded(self) -> tuple[bytes, list[int]]:
        # MLIR counts columns in bytes.
        data = self.text.encode()
        return data, [0, *(match.end() for match in re.finditer(b"\n", data))]

    def before(self, line: int, column: int) -> str:
        """The text that leads up to a place: its own line, or more if that names no value."""
        data, starts = self._encoded
        at = starts[line - 1] + column - 1
        start = starts[line - 1]
        if b"%" not in data[start:at]:
            start = starts[max(line - 3, 0)]
        return data[max(start, at - _LOOKBACK) : at].decode(errors="replace")

    def after(self, line: int, column: int) -> str:
        data, starts = self._encoded
        at = starts[line - 1] + column - 1
        return data[at : at + 200].decode(errors="replace")

    @functools.cached_property
    def _resources(self) -> str:
        return _sha256(self.text.partition("{-#")[2])

    def digest(self, printed: str) -> str:
        """Printed text only names a resource, so the file's resources are part of its digest."""
        named = self._resources if "dense_resource" in printed else ""
        return _sha256(printed + named)

    def type(self, raw: Any) -> ValueType:
        found = self._types.get(raw)
        if found is None:
            found = self._types[raw] = _value_type(str(raw))
        return found

    def value(self, raw: Any) -> MlirValue:
        found = self.values.get(raw)
        if found is None:
            found = self.values[raw] = MlirValue(self, raw)
        return found

    def attribute(self, raw: Any) -> Any:
        if raw not in self._attributes:
            self._attributes[raw] = self._plain(raw)
        return self._attributes[raw]

    def _plain(self, raw: Any) -> Any:
        ir = ir_module()
        if isinstance(
            raw, ir.BoolAttr | ir.IntegerAttr | ir.FloatAttr | ir.StringAttr | ir.FlatSymbolRefAttr
        ):
            return raw.value
        if isinstance(raw, ir.ArrayAttr):
            return tuple(self.attribute(each) for each in raw)
        if isinstance(raw, ir.DenseI32ArrayAttr | ir.DenseI64ArrayAttr | ir.DenseBoolArrayAttr):
            return tuple(raw)
        if isinstance(raw, ir.DenseElementsAttr | ir.DenseResourceElementsAttr):
            small = isinstance(raw, ir.DenseIntElementsAttr) and len(raw) <= MAX_TRACKED_ELEMENTS
            readable = small and _READABLE_ELEMENT.fullmatch(str(raw.type.element_type))
            if not readable:
                return None
            numbers = tuple(raw[at] for at in range(len(raw)))
            if readable[0] == "index":  # which the bindings read as unsigned
                return tuple(n - (n >> (INDEX_BITS - 1) << INDEX_BITS) for n in numbers)
            return numbers
        text = str(raw)
        if isinstance(raw, ir.AffineMapAttr):
            return AffineMap.parse(text)
        if text.startswith("affine_set"):
            return IntegerSet.parse(text)
        return True if text == "unit" else text


class MlirValue:
    def __init__(self, chunk: _Chunk, raw: Any) -> None:
        self._chunk, self._raw = chunk, raw
        self.type = chunk.type(raw.type)
        self.definition: tuple[MlirOp, int] | None = None

    @property
    def line(self) -> int:
        if self.definition is not None:
            return self.definition[0].line
        return self._chunk.lines_before + _place(self._raw.location)[0]

    @functools.cached_property
    def name(self) -> str:
        """MLIR drops names, so this reads the name from the text at the value's location."""
        if self.definition is None:
            found = re.match(_NAME, self._chunk.after(*_place(self._raw.location)))
            return found[0] if found else "%arg"
        op, at = self.definition
        before = self._chunk.before(op.line - self._chunk.lines_before, op.column)
        if len(op.results) == 1 and (found := _ONE_RESULT.fullmatch(before)):
            return found[1]
        found = _RESULTS.search(before)
        names = [
            f"{name}#{k}" if count else name
            for name, count in re.findall(rf"({_NAME})(?:\s*:\s*(\d+))?", found[0] if found else "")
            for k in range(int(count or 1))
        ]
        return names[at] if len(names) == len(op.results) else "%_"


def _place(location: Any) -> tuple[int, int]:
    return getattr(location, "start_line", 1) or 1, getattr(location, "start_col", 1) or 1


@dataclass(frozen=True, eq=False)
class Module:
    """The functions and globals of one symbol table."""

    symbols: dict[str, MlirOp]
    home: MlirOp  # the operation that holds them
    root: MlirOp  # the whole piece of text that it is part of


class MlirOp:
    node = ""

    def __init__(self, chunk: _Chunk, view: Any, parent: MlirOp | None = None) -> None:
        self._chunk, self._raw, self.parent = chunk, view.operation, parent
        self.table: Module | None = None
        self._regions: list[list[Block]] | None = None
        self.name: str = self._raw.name.removeprefix(LEGACY)
        self.operands: list[MlirValue] = [*map(chunk.value, self._raw.operands)]
        self.results: list[MlirValue] = [*map(chunk.value, self._raw.results)]
        for at, result in enumerate(self.results):
            result.definition = self, at

    @functools.cached_property
    def line(self) -> int:
        return self._chunk.lines_before + _place(self._raw.location)[0]

    @functools.cached_property
    def column(self) -> int:
        line, column = _place(self._raw.location)
        if self.name == "stablehlo.reduce":  # its short form is placed just past its name
            before = self._chunk.before(line, column)
            if before.rstrip().endswith(self.name):
                return column - len(before) + before.rindex(self.name)
        return column

    @property
    def regions(self) -> list[list[Block]]:
        if self._regions is None:
            self._regions = [[*map(self._block, each.blocks)] for each in self._raw.regions]
        return self._regions

    def _block(self, raw: Any) -> Block:
        arguments = [self._chunk.value(argument) for argument in raw.arguments]
        ops = [MlirOp(self._chunk, view, self) for view in raw.operations]
        exits = not ops or not len(ops[-1]._raw.successors)
        return Block(arguments, ops, ops[-1].operands if ops else (), exits)

    def successors(self) -> list[Block]:
        """The blocks that a branch may go to."""
        assert self.parent is not None
        raw = [block for region in self.parent._raw.regions for block in region.blocks]
        return [blocks_of(self.parent)[raw.index(each)] for each in self._raw.successors]

    def inner(self) -> list[MlirOp]:
        """The operations directly within its regions."""
        return [op for block in blocks_of(self) for op in block.ops if isinstance(op, MlirOp)]

    def descendants(self) -> Iterator[MlirOp]:
        for op in self.inner():
            yield op
            yield from op.descendants()

    @functools.cached_property
    def users(self) -> dict[MlirValue, list[MlirOp]]:
        """The operations within it that use each value, once for each use."""
        return grouped((value, op) for op in self.descendants() for value in op.operands)

    def mlir_effects(self) -> list[tuple[str, MlirValue | None]] | None:
        """What MLIR says that it allocates, frees, reads and writes; None if it does not say."""
        ir = ir_module()
        try:
            stated = ir.MemoryEffectsOpInterface(self._raw, self._raw.context).get_effects()
        except ValueError:
            return None
        kinds = [(getattr(ir.MemoryEffect, n), n) for n in ("Allocate", "Free", "Read", "Write")]
        return [
            (name, each.value and self._chunk.value(each.value))
            for each in stated
            for kind, name in kinds
            if each.effect == kind
        ]

    def lookup(self, name: str) -> MlirOp | None:
        """The symbol of this name in the nearest table."""
        if self.table is not None:
            return self.table.symbols.get(name)
        return None if self.parent is None else self.parent.lookup(name)

    def symbols_named(self) -> list[str]:
        """Each name after an `@` in its attributes, as often as it stands there."""
        ir = ir_module()
        heavy = ir.DenseElementsAttr | ir.DenseResourceElementsAttr
        values = map(self._raw_attribute, self.attribute_names())
        texts = [str(value) for value in values if not isinstance(value, heavy)]
        return [plain or quoted for text in texts for plain, quoted in _SYMBOL.findall(text)]

    def is_inherent(self, name: str) -> bool:
        """Whether the attribute is part of what the operation means, and so no mere annotation."""
        if HIDDEN + name in self._raw.attributes:
            return True
        if "." in name:  # a dialect's own mark, which must leave the meaning as it is
            return False
        if self._raw.name.startswith(LEGACY):
            return True
        known, key = self._chunk.inherent, (self.name, name)
        if key not in known:
            known[key] = bool(re.search(rf"[{{,] ?{re.escape(name)}\b", self._properties()))
        return known[key]

    def _properties(self) -> str:
        text: str = self._raw.get_asm(
            print_generic_op_form=True,
            skip_regions=True,
            use_local_scope=True,
            large_elements_limit=0,
        )
        return text[text.find("<{") + 1 : text.rfind("}>") + 1]

    def attribute(self, name: str) -> Any:
        if name in _UNLISTED_FLAGS and name not in self._raw.attributes:
            return bool(re.search(rf"[{{,] ?{name}[,}}]", self._properties()))
        raw = self._raw_attribute(name)
        return None if raw is None else self._chunk.attribute(raw)

    def _raw_attribute(self, name: str) -> Any:
        """None if there is none, or the bindings have no class for it, as for complex elements."""
        attributes = self._raw.attributes
        if self._chunk.hides_attributes and HIDDEN + name in attributes:
            name = HIDDEN + name
        try:
            return attributes[name] if name in attributes else None
        except TypeError:
            return None

    def dense_element(self, name: str, at: int | None) -> int | float | None:
        """The element at a row-major place, or else the one that is repeated throughout. None if
        there is no such element, or the bindings cannot read it."""
        ir, raw = ir_module(), self._raw_attribute(name)
        if not isinstance(raw, ir.DenseIntElementsAttr | ir.DenseFPElementsAttr):
            return None
        element = str(raw.type.element_type)
        if not (_READABLE_ELEMENT.fullmatch(element) or element in ("f32", "f64")):
            return None
        found: int | float | None = raw.get_splat_value().value if raw.is_splat else None
        return found if raw.is_splat or at is None else raw[at]

    def text(self, with_regions: bool = True) -> str:
        text: str = self._raw.get_asm(use_local_scope=True, skip_regions=not with_regions)
        return text

    def digest(self) -> str:
        return self._chunk.digest(self.text())

    def attribute_digest(self, name: str) -> str:
        return self._chunk.digest(self.attribute_text(name))

    def attribute_shape(self, name: str) -> tuple[int, ...]:
        """The shape of a dense attribute. It is empty for any other."""
        raw = self._raw_attribute(name)
        return tuple(raw.type.shape) if isinstance(raw, ir_module().DenseElementsAttr) else ()

    @property
    def is_legacy(self) -> bool:
        """Whether it was made unregistered to be read, and so was not verified."""
        return bool(self._raw.name != self.name)

    def attribute_text(self, name: str) -> str:
        """As MLIR prints it, which for a map need not be its simplest form. For one that the
        bindings cannot read, the operation's whole text stands in."""
        raw = self._raw_attribute(name)
        return self.text(with_regions=False) if raw is None else str(raw)

    def attribute_names(self) -> Sequence[str]:
        names: list[str] = self._raw.attributes.keys()
        return [n.removeprefix(HIDDEN) for n in names] if self._chunk.hides_attributes else names

    def indexing_maps(self) -> tuple[AffineMap, ...] | None:
        """The maps of a structured operation, named ones included."""
        raw = linalg_module().get_indexing_maps(self._raw)
        return None if raw is None else self._chunk.attribute(raw)

    def inner_names(self) -> list[str]:
        """The names of the `inner` operations, without the cost of reading the operations."""
        blocks = [block for region in self._raw.regions for block in region.blocks]
        return [view.operation.name for block in blocks for view in block.operations]


def holds_symbols(op: MlirOp) -> bool:
    """Whether it is a module or the like, rather than a function or code that runs."""
    if not op.regions or op.attribute("function_type") is not None:
        return False
    return op.name.endswith("module") or any(
        each.attribute("sym_name") is not None or holds_symbols(each) for each in op.inner()
    )


def _symbol_tables(op: MlirOp, root: MlirOp, found: list[Module]) -> None:
    op.table = module = Module({}, op, root)
    found.append(module)
    for inner in op.inner():
        if holds_symbols(inner):
            _symbol_tables(inner, root, found)
        elif isinstance(name := inner.attribute("sym_name"), str):
            module.symbols[name] = inner


def read_modules(text: str, first_line: int) -> list[Module]:
    """Raises `MlirSyntaxError`, with its line counted within `text`."""
    chunk = _Chunk(text, first_line)
    modules: list[Module] = []
    root = MlirOp(chunk, chunk.module)
    _symbol_tables(root, root, modules)
    return modules
