"""A structured `linalg` operation: its loops, its maps, and what its body does."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from affine import AffineMap
from inference._frontends.mlir.decoding import is_mere_arithmetic
from inference._frontends.mlir.dialects.linalg import structured_maps
from inference._frontends.mlir.front import effects_of
from inference._frontends.mlir.meanings.operators import may_give_poison, scalar_type
from inference._frontends.mlir.reading.bindings import MlirOp, MlirValue
from inference._ir.effects import CALLS
from inference._ir.operations import Block, Value
from inference._rewriting.editing.poison import makes_a_promise
from inference._rewriting.editing.type_text import element_of, sizes_of
from inference._types.text import integer_type
from inference._values.evaluator import NoFormulaError

_COMBINERS = frozenset(
    f"arith.{name}"
    for name in """addi addf muli mulf andi ori xori minsi minui maxsi maxui minimumf maximumf
    minnumf maxnumf""".split()
) | {"complex.add", "complex.mul"}
_HAS_NEGATIVE_ZERO = re.compile(r"b?f16|t?f32|f64|f80|f128")
_KEEPING_ZERO = frozenset(
    f"arith.{name}"
    for name in "muli mulf extf truncf extsi extui trunci sitofp uitofp fptosi fptoui".split()
)


# The bits of the exponent and of the fraction.
_FLOAT_BITS = {"f16": (5, 10), "bf16": (8, 7), "f32": (8, 23), "f64": (11, 52)}


def _neutral(name: str, element: str) -> str | None:
    """The literal that a reduction by this operation of `arith` can take in with no change."""
    if (kind := integer_type(element)) is not None and kind.bits > 1:
        half = 1 << (kind.bits - 1)
        numbers = {"muli": 1, "andi": -1, "minui": -1, "minsi": half - 1, "maxsi": -half}
        return str(numbers.get(name, 0))
    if element not in _FLOAT_BITS:
        return None
    exponent, fraction = _FLOAT_BITS[element]
    infinity, sign = ((1 << exponent) - 1) << fraction, 1 << (exponent + fraction)
    bits = {"minimumf": infinity, "maximumf": sign | infinity}
    bits |= dict.fromkeys(("minnumf", "maxnumf"), infinity | 1 << (fraction - 1))  # they drop a NaN
    return f"0x{bits[name]:X}" if name in bits else {"addf": "-0.0", "mulf": "1.0"}.get(name)


def _maker(value: Value) -> MlirOp | None:
    return value.definition[0] if isinstance(value, MlirValue) and value.definition else None


@dataclass(frozen=True)
class Structured:
    op: MlirOp
    maps: tuple[AffineMap, ...]
    inputs: int

    @staticmethod
    def of(op: MlirOp) -> Structured | None:
        if not op.name.startswith("linalg.") or not op.operands or op.name == "linalg.yield":
            return None
        try:
            maps = structured_maps(op, [sizes_of(value.type.text) or () for value in op.operands])
        except NoFormulaError:
            return None
        return Structured(op, maps, len(effects_of(op).read_by(op)))

    @property
    def block(self) -> Block | None:
        """None for an operation that MLIR has since removed: an element-wise one or a product."""
        return self.op.regions[0][0] if self.op.regions and self.op.regions[0] else None

    @property
    def reductions(self) -> list[int]:
        """The loops along which it may write an element more than once."""
        outputs = self.maps[self.inputs :]
        loops = range(len(self.maps[0].dims))
        return [at for at in loops if any(at not in each.dim_positions for each in outputs)]

    def own_indices(self, parent: MlirOp | None = None) -> Iterator[MlirOp]:
        for op in (parent or self.op).inner():
            if op.name == "linalg.index":
                yield op
            elif not op.name.startswith("linalg."):
                yield from self.own_indices(op)

    def effect(self) -> MlirOp | None:
        """An operation of the body that may show in which order the iterations run."""
        for op in self.op.descendants():
            effects = effects_of(op)
            if effects is CALLS or not effects.changes_nothing(op):
                return op
        return None

    def hazard(self) -> MlirOp | None:
        """An operation of the body that may fail on made-up elements or indices."""
        if self.block is None and self.op.name.startswith(("linalg.div", "linalg.elemwise_binary")):
            return self.op if "f" not in element_of(self.op.operands[-1].type.text) else None
        return next((op for op in self.op.descendants() if not is_mere_arithmetic(op.name)), None)

    def combiners(self) -> list[tuple[str, Value]] | None:
        """Per output, how it takes in what, if each does so in a way that is free of order."""
        block = self.block
        found: list[tuple[str, Value]] = []
        if block is None:
            return []
        uses: list[Value] = [value for op in self.op.descendants() for value in op.operands]
        for total, new in zip(block.arguments[self.inputs :], block.passes, strict=False):
            op = _maker(new)
            if op is None or op.name not in _COMBINERS or total not in op.operands:
                return None
            if makes_a_promise(op):  # a sum that does not overflow may do so in another order
                return None
            if uses.count(total) != 1 or uses.count(new) != 1:
                return None
            found.append((op.name, op.operands[op.operands[0] is total]))
        return found

    def neutral_padding(self, loop: int) -> dict[int, str] | None:
        """What to pad inputs with along a loop, if not with 0, so that each reduction stays as it
        is. None if no padding would do."""
        negative = self._signed_zeros(loop)
        if negative is not None:
            return dict.fromkeys(negative, "-0.0")
        if self._may_poison_padding():
            return None
        arguments = self.block.arguments[: self.inputs] if self.block else ()
        found: dict[int, str] = {}
        for name, term in self.combiners() or ():
            at = arguments.index(term) if term in arguments else None
            literal = _neutral(name.removeprefix("arith."), term.type.text)
            if at is None or literal is None or loop not in self.maps[at].dim_positions:
                return None
            if found.setdefault(at, literal) != literal:
                return None
        return found or None

    def _may_poison_padding(self) -> bool:
        """A flag such as `nnan` may rule out the neutral element, and 0 times poison is poison."""
        return any(map(may_give_poison, self.op.descendants()))

    def _signed_zeros(self, loop: int) -> set[int] | None:
        """The inputs to pad with -0.0 so that, with 0 in the others, each sum stays as it is.

        None if no padding along the loop would do. A float sum needs the term -0.0, since adding
        +0.0 to -0.0 changes its sign.
        """
        combiners, floats = self.combiners(), self._float_inputs()
        if combiners is None:
            return None
        if self.block is None:  # MLIR has removed it, and it sums the products of its two inputs
            is_float = "f" in element_of(self.op.operands[-1].type.text)
            return set(floats[:1]) if floats or not is_float else None
        choices, zeros = set(floats), self._zeros(self.block, loop)
        for name, term in combiners:
            factors = zeros.get(term) if name.startswith("arith.add") else None
            if factors is None:
                return None
            if name == "arith.addf":
                choices &= factors
        if all(name != "arith.addf" for name, _ in combiners):
            return set()
        return {min(choices)} if choices else None

    def _float_inputs(self) -> list[int]:
        kinds = map(scalar_type, self.op.operands[: self.inputs])
        return [at for at, kind in enumerate(kinds) if _HAS_NEGATIVE_ZERO.fullmatch(kind)]

    def _zeros(self, block: Block, loop: int) -> dict[Value, set[int]]:
        """The values that padding along the loop makes 0, each with the inputs whose signs
        multiply to give its own."""
        arguments = enumerate(block.arguments)
        zeros = {value: {at} for at, value in arguments if loop in self.maps[at].dim_positions}
        # A float that is not padded may be infinite, and 0 times that is not 0. Nor is 0 times
        # poison.
        absorbs = not self._may_poison_padding()
        for op in block.ops:
            found = [zeros[value] for value in op.operands if value in zeros]
            if op.name == "arith.muli" and found and absorbs:
                zeros[op.results[0]] = set()
            elif op.name in _KEEPING_ZERO and len(found) == len(op.operands):
                keeps_sign = _HAS_NEGATIVE_ZERO.fullmatch(op.results[0].type.text)
                zeros[op.results[0]] = functools.reduce(set.__xor__, found) if keeps_sign else set()
        return zeros
