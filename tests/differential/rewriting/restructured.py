"""Kernels for the passes that split, join and parallelize loops, and for those on packs."""

from dataclasses import replace

from differential.builder import listed
from differential.rewriting import nests
from differential.rewriting.kernel import Case

_OPEN = "?"
_CLEAN_UP = ["simplify", "resolve-sizes", "normalize-loops"]


def choices(k, seed):
    case = nests.nest(k, seed)
    return replace(case, passes=["peel", *k.rng.sample(_CLEAN_UP, k.rng.randint(0, 1))])


def _sweep(k, buffers, dialect, bounds):
    """A nest that reads and writes near its own indices, and may keep a total."""
    rng, counters, total = k.rng, [k.name() for _ in bounds], k.chance(0.3) and k.name()
    for counter, (lower, upper) in zip(counters, bounds, strict=True):
        head = f"affine.for {counter} = {lower} to {upper}"
        if dialect == "scf":
            head = f"scf.for {counter} = {k.constant(lower)} to {upper} step {k.constant(1)}"
        if total and counter == counters[-1]:
            result = k.define(f"{head} iter_args({total} = %seven) -> (i64) {{")
        else:
            k.write(f"{head} {{")

    def element():
        buffer, type = rng.choice(buffers)
        near = [f"{i} + {rng.choice([1, 1, 1, 0, 2])}" if k.chance(0.9) else "1" for i in counters]
        return f"{buffer}[{listed([*near, '0'][:2])}] : {type}"

    value = k.define(f"affine.load {element()}") if dialect == "affine" else None
    for _ in range(rng.randint(1, 2)):
        other = _access(k, dialect, "load", element())
        value = k.define(f"arith.{rng.choice(['addi', 'xori'])} {other}, {value or '%seven'} : i64")
    if not total or k.chance(0.5):
        _access(k, dialect, f"store {value},", element())
    if total:
        join = rng.choice(["addi", "addi", "maxsi", "muli", "subi", "xori"])
        k.write(f"{dialect}.yield {k.define(f'arith.{join} {total}, {value} : i64')} : i64")
    k.write("}")
    if total:
        k.write(f"memref.store {result}, {buffers[0][0]}[%c0, %c0] : {buffers[0][1]}")
    k.write("}" * (len(bounds) - 1))


def _access(k, dialect, what, element):
    if dialect == "scf":
        buffer, subscripts, type = element.replace("]", "[").split("[")
        places = []
        for subscript in subscripts.split(", "):
            *counter, number = subscript.split(" + ")
            place = k.constant(int(number))
            places += [k.define(f"arith.addi {counter[0]}, {place} : index") if counter else place]
        element = f"{buffer}[{listed(places)}]{type}"
    text = f"{'memref' if dialect == 'scf' else 'affine'}.{what} {element}"
    return k.define(text) if what == "load" else k.write(text)


def sweeps(k, seed):
    rng, dialect = k.rng, k.rng.choice(["affine", "scf"])
    k.write("%seven = arith.constant 7 : i64")
    buffers = [k.filled("memref", ["n + 2", "m + 2"]) for _ in range(rng.randint(2, 4))]
    bounds = [(0, "%n"), (0, "%m")]
    for _ in range(rng.randint(1, 3)):
        own = [(lower + k.chance(0.07), upper) for lower, upper in bounds]
        _sweep(k, buffers, dialect, own[: rng.choice([1, 2, 2])])
    for buffer in buffers:
        k.emit_all(*buffer)
    passes = rng.choice([["fuse"], ["parallelize"], ["fuse", "parallelize"]])
    return Case(seed, k.text, passes, k.arguments(count=3), runs_backwards=True)


class _Chain:
    """A tensor that goes through one operation after another. A size is a number or a formula."""

    def __init__(self, k):
        self.k, self.rng = k, k.rng
        self.sizes = [k.rng.choice(each) for each in (["n", "n", 4, 5, "n * 2"], ["m", 3, 6, 1])]
        self.value, self.type = k.filled("tensor", self.sizes)
        k.write("%seven = arith.constant 7 : i64\n%nine = arith.constant 9 : i64")

    def empty(self, sizes):
        sizes = [_folded(size) for size in sizes]
        type = f"tensor<{''.join(f'{n if isinstance(n, int) else _OPEN}x' for n in sizes)}i64>"
        dynamic = listed(self.k.size(size) for size in sizes if isinstance(size, str))
        return sizes, self.k.define(f"tensor.empty({dynamic}) : {type}"), type

    def becomes(self, text, sizes, type):
        self.value, self.sizes, self.type = self.k.define(text), sizes, type

    def pad(self):
        low, high = ([self.rng.choice(each) for _ in self.sizes] for each in ([0, 0, 1], [0, 1, 2]))
        widths = zip(self.sizes, low, high, strict=True)
        sizes, _, type = self.empty([f"{n} + {a + b}" for n, a, b in widths])
        indices = listed(f"{self.k.name()}: index" for _ in sizes)
        body = f"{{\n^bb0({indices}):\ntensor.yield %seven : i64\n}}"
        text = f"tensor.pad {self.value} low{low} high{high} {body} : {self.type} to {type}"
        self.becomes(text, sizes, type)

    def transpose(self):
        order = self.rng.sample(range(len(self.sizes)), len(self.sizes))
        sizes, made, type = self.empty([self.sizes[dim] for dim in order])
        operands = f"ins({self.value} : {self.type}) outs({made} : {type})"
        self.becomes(f"linalg.transpose {operands} permutation = {order}", sizes, type)

    def scale(self):
        sizes, made, type = self.empty(self.sizes)
        dims = listed("ijkl"[: len(sizes)])
        same = f"affine_map<({dims}) -> ({dims})>"
        kinds = listed(['"parallel"'] * len(sizes))
        self.becomes(
            f"linalg.generic {{indexing_maps = [{same}, {same}], iterator_types = [{kinds}]}} "
            f"ins({self.value} : {self.type}) outs({made} : {type}) {{\n^bb0(%a: i64, %o: i64):\n"
            "%at = linalg.index 0 : index\n%l = arith.index_cast %at : index to i64\n"
            "%p = arith.muli %a, %nine : i64\n%r = arith.addi %p, %l : i64\n"
            f"linalg.yield %r : i64\n}} -> {type}",
            sizes,
            type,
        )

    def window(self):
        """It sums two rows, and so needs a halo."""
        stride, (rows, columns) = self.rng.randint(1, 2), self.sizes
        sizes, made, type = self.empty([f"({rows}) floordiv 2", columns])
        if 0 in sizes:
            return
        start = self.k.define(f"linalg.fill ins(%nine : i64) outs({made} : {type}) -> {type}")
        weights, _ = self.k.filled("tensor", [2])
        maps = (f"i * {stride} + k, j", "k", "i, j")
        self.becomes(
            "linalg.generic {indexing_maps = "
            f"[{listed(f'affine_map<(i, j, k) -> ({e})>' for e in maps)}], "
            'iterator_types = ["parallel", "parallel", "reduction"]} '
            f"ins({self.value}, {weights} : {self.type}, tensor<2xi64>) outs({start} : {type}) {{\n"
            "^bb0(%a: i64, %w: i64, %o: i64):\n%p = arith.muli %a, %w : i64\n"
            f"%r = arith.addi %o, %p : i64\nlinalg.yield %r : i64\n}} -> {type}",
            sizes,
            type,
        )

    def pack(self, layout=None):
        rng, flat = self.rng, self.sizes
        dims = rng.sample([0, 1], rng.randint(1, 2))
        dims, tiles, order = layout or (
            dims,
            [rng.randint(1, 3) for _ in dims],
            rng.choice([[0, 1], [0, 1], [1, 0]]),
        )
        tile_of = dict(zip(dims, tiles, strict=True))
        outer = [f"({flat[dim]}) ceildiv {tile_of.get(dim, 1)}" for dim in order]
        sizes, made, type = self.empty([*outer, *tiles])
        words = f"outer_dims_perm = {order} inner_dims_pos = {dims} inner_tiles = {tiles}"
        padding = f"padding_value({rng.choice(['%seven', '%nine'])} : i64)"
        text = f"linalg.pack {self.value} {padding} {words} into {made} : {self.type} -> {type}"
        self.becomes(text, sizes, type)
        return flat, words, (dims, tiles, order)

    def round_trip(self):
        flat, words, layout = self.pack()
        if self.k.chance(0.5):
            self.scale()
        sizes, made, type = self.empty(flat)
        text = f"linalg.unpack {self.value} {words} into {made} : {self.type} -> {type}"
        self.becomes(text, sizes, type)
        return layout


def _folded(size):
    text = str(size).replace("floordiv", "//")
    if "n" in text or "m" in text:
        return size
    numerator, _, divisor = text.partition("ceildiv")
    return -(-eval(numerator) // int(divisor or 1))


def producers(k, seed):
    chain, rng = _Chain(k), k.rng
    steps = [chain.pad, chain.pad, chain.scale, chain.transpose, chain.round_trip, chain.window]
    for step in rng.choices(steps, k=rng.randint(1, 3)):
        step()
    loops = rng.choice([2, 3, 3])
    (chain.window if loops == 3 else rng.choice([chain.scale, chain.pack]))()
    k.emit_all(chain.value, chain.type)
    tiles = [rng.randint(2, 3), *(rng.choice([0, 0, 1, 2]) for _ in range(loops - 1))]
    later = [name for name in ("peel", *_CLEAN_UP) if k.chance(0.25)]
    return Case(seed, k.text, [f"tile={listed(tiles)}", "fuse", *later], k.arguments(count=3))


def packs(k, seed):
    chain, rng, layout = _Chain(k), k.rng, None
    for step in rng.choices([chain.pad, chain.transpose, chain.round_trip], k=rng.randint(1, 2)):
        layout = step()
    if k.chance(0.6):
        chain.pack(layout)
    if k.chance(0.3):
        chain.transpose()
    k.emit_all(chain.value, chain.type)
    first = f"tile={rng.randint(0, 3)},{rng.randint(1, 3)}" if k.chance(0.3) else "simplify-packs"
    return Case(seed, k.text, [first, *["simplify"] * k.chance(0.2)], k.arguments(count=3))


KINDS = [choices, sweeps, producers, packs, sweeps]
