"""Structured operations on tensors, tiled by MLIR's own transforms."""

import re

from mlir_opt import mlir_opt

_SLIPS = [
    (r"affine\.min", "affine.max"),
    (r"arith\.add", "arith.sub"),
    (r"arith\.constant 0 : index", "arith.constant 1 : index"),
    (r"arith\.constant ([23]) : index", r"arith.constant 1\1 : index"),
    (r"s0, ([23])\)", r"s0, \1 - 1)"),
    (r"\[(%arg\d+), (%arg\d+)\]", r"[\2, \1]"),
]


def _generic(rng, element):
    rank = rng.choice([2, 3])
    kind, suffix, dims = f"tensor<?x?x{element}>", element[0], "ijk"[:rank]
    reads = [rng.sample(dims, 2), [dims[-1], rng.choice("ij")]]
    maps = ", ".join(f"affine_map<({', '.join(dims)}) -> ({a}, {b})>" for a, b in [*reads, "ij"])
    types = ", ".join(['"parallel"', '"parallel"', '"reduction"'][:rank])
    text = f"""func.func @k(%a: {kind}, %b: {kind}, %c: {kind}) -> {kind} {{
    %r = linalg.generic {{indexing_maps = [{maps}], iterator_types = [{types}]}}
        ins(%a, %b : {kind}, {kind}) outs({rng.choice(["%c", "%c", "%a"])} : {kind}) {{
      ^bb0(%x: {element}, %y: {element}, %z: {element}):
        %p = arith.{rng.choice(["mul", "sub"])}{suffix} %x, %y : {element}
        %q = arith.add{suffix} %z, %p : {element}
        linalg.yield %q : {element}
    }} -> {kind}
    return %r : {kind}\n}}\n"""
    return text, rank


def _script(rng, rank):
    sizes, op = [rng.choice([0, 2, 3]) for _ in range(rank)], "!transform.any_op"
    sizes[rng.randrange(2)] = 2
    loops = sum(map(bool, sizes))
    kind = "for"
    if rng.random() < 0.3:
        kind, sizes, loops = "forall", sizes[:2], 1
    types = f"({op}) -> ({', '.join([op] * (loops + 1))})"
    step = f"%t, %l:{loops} = transform.structured.tile_using_{kind} %op tile_sizes {sizes}"
    return f"""module attributes {{transform.with_named_sequence}} {{
    transform.named_sequence @__transform_main(%root: {op}) {{
      %op = transform.structured.match ops{{["linalg.generic"]}} in %root : ({op}) -> {op}
      {step} : {types}
      transform.yield
    }}\n}}\n"""


def tiled_pair(rng, element, has_slip):
    before, rank = _generic(rng, element)
    flags = ["--transform-interpreter", "--test-transform-dialect-erase-schedule"]
    flags += ["--scf-for-loop-peeling"] if rng.random() < 0.3 else []
    text = mlir_opt(before + _script(rng, rank), *flags, "--mlir-print-local-scope").stdout
    after = re.search(r"  func\.func @k.*?\n  \}\n", text, re.DOTALL)[0]
    if has_slip:
        places = [(found, new) for old, new in _SLIPS for found in re.finditer(old, after)]
        found, new = rng.choice(places)
        after = after[: found.start()] + found.expand(new) + after[found.end() :]
    return before, after
