"""The float operations of `arith` and `math` that may compute a size."""

from __future__ import annotations

from affine import Expr
from inference._frontends.mlir import arithmetic
from inference._frontends.mlir.arithmetic import Decoder, on_any_shape
from inference._frontends.mlir.decoding import Entry, elementwise, pure
from inference._interpreter.site import Site
from inference._values import floats
from inference._values.evaluator import Element, Evaluator, Real
from inference._values.known import Known
from inference._values.tensors import Scalar


def _on_scalars(decoder: Decoder) -> Entry:
    def rule(site: Site) -> Known:
        # Fast math may turn a division into a product, which rounds otherwise.
        is_strict = (site.attribute("fastmath") or "<none>").endswith("<none>")
        kind = site.results[0].type
        is_rounded_otherwise = site.attribute("roundingmode") is not None
        if is_strict and not is_rounded_otherwise and (kind.bits > 1 or kind.precision):
            return on_any_shape(site, decoder(site))
        return elementwise(site)

    return pure(rule, "fastmath roundingmode nonNeg")


def _from_unsigned(site: Site) -> Scalar:
    precision = site.results[0].type.precision

    def convert(_: Evaluator, x: Element) -> Real | None:
        return floats.quotient(x, 1, x >= 0, precision) if isinstance(x, Expr) else None

    return convert


def _from_signed(site: Site) -> Scalar:
    """A set flag is -1 as a signed number, which is never a size."""
    return arithmetic.convert(site) if site.operands[0].type.bits > 1 else lambda *_: None


RULES = {
    "arith.addf": _on_scalars(arithmetic.binary("add")),
    "arith.subf": _on_scalars(arithmetic.binary("subtract")),
    "arith.mulf": _on_scalars(arithmetic.binary("multiply")),
    "arith.divf": _on_scalars(arithmetic.binary("divide")),
    "arith.maximumf arith.maxnumf": _on_scalars(arithmetic.binary("max")),
    "arith.minimumf arith.minnumf": _on_scalars(arithmetic.binary("min")),
    "arith.negf": _on_scalars(arithmetic.unary("negate")),
    "math.floor": _on_scalars(arithmetic.unary("floor")),
    "math.ceil": _on_scalars(arithmetic.unary("ceil")),
    "arith.fptosi arith.extf arith.truncf": _on_scalars(arithmetic.convert),
    "arith.sitofp": _on_scalars(_from_signed),
    "arith.uitofp": _on_scalars(_from_unsigned),
}
