"""Kernels whose values wrap around, or are undefined where nothing uses them."""

from differential.rewriting.kernel import SCALAR_PASSES, Case

_FACTORS = [3, 5, 1103515245, 1 << 32, (1 << 62) + 1, 6364136223846793005]


def _judged(k, state, factor):
    """A value that would be simpler if `state`, a multiple of `factor`, were not to wrap."""
    rng, zero = k.rng, k.constant(0)
    match rng.choice(["remainder", "remainder", "sign", "least", "quotient"]):
        case "remainder":
            return k.define(f"arith.remsi {state}, {k.constant(rng.choice([3, 5]))} : index")
        case "least":
            return k.define(f"arith.{rng.choice(['minsi', 'maxsi'])} {state}, {zero} : index")
        case "quotient":
            return k.define(f"arith.divsi {state}, {k.constant(factor)} : index")
    flag = k.define(f"arith.cmpi sge, {state}, {zero} : index")
    return k.define(f"arith.index_castui {flag} : i1 to index")


def wrapping(k, seed):
    """A generator of random numbers, or a product of a counter."""
    factor, first = k.rng.choice(_FACTORS), k.rng.choice(["%n", "%t", k.constant(3)])
    ranges = f"{k.constant(0)} to {k.constant(k.rng.choice([5, 45]))} step {k.constant(1)}"
    k.write(f"%last = scf.for %i = {ranges} iter_args(%state = {first}) -> (index) {{")
    scaled = k.rng.choice(["%state", "%state", "%i"])
    product = following = k.define(f"arith.muli {scaled}, {k.constant(factor)} : index")
    if k.chance(0.5):
        following = k.define(f"arith.addi {product}, {k.constant(15)} : index")
    k.emit(_judged(k, product, factor))
    k.emit(_judged(k, following, factor))
    k.write(f"scf.yield {following} : index }}")
    k.emit(_judged(k, "%last", factor))
    return Case(seed, k.text, k.passes(k.rng.choice(["simplify", *SCALAR_PASSES])), k.arguments())


def _mask(k):
    """Four flags. That of the lane `i` says that `i < n`."""
    if k.chance(0.5):
        return k.define("vector.create_mask %n : vector<4xi1>")
    lanes = k.define("vector.step : vector<4xindex>")
    ends = k.define("vector.broadcast %n : index to vector<4xindex>")
    return k.define(f"arith.cmpi slt, {lanes}, {ends} : vector<4xindex>")


def guarded_lane(k, seed):
    """It takes a lane that the mask may lack, and uses it only if it is there."""
    mask = _mask(k)

    def body(at):
        lane = k.define(f"vector.extract {mask}[{at[0]}] : i1 from vector<4xi1>")
        is_there = k.define(f"arith.cmpi ult, {at[0]}, {k.constant(4)} : index")
        otherwise = k.define(f"arith.constant {k.rng.choice(['true', 'false'])}")
        guarded = k.define(f"arith.select {is_there}, {lane}, {otherwise} : i1")
        for flag in guarded, k.define(f"arith.cmpi slt, {at[0]}, %n : index"):
            k.emit(k.define(f"arith.index_castui {flag} : i1 to index"))

    k.each_index([k.rng.choice(["%m", k.constant(4), k.constant(8)])], body)
    return Case(seed, k.text, k.passes("simplify"), [(8, 8, 1), (5, 7, 1), *k.arguments()])
