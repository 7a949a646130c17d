"""Tells contractions, convolutions and transposes by their indexing maps."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass

from affine import AffineMap, Expr
from affine.view import linear_parts
from inference._rules.indexing import Maps, maps_of
from inference._types.errors import ShapeError

_Loops = tuple[int, ...]


@dataclass(frozen=True)
class _Roles:
    loop_names: tuple[str, ...] = dataclasses.field(repr=False)

    @property
    def by_name(self) -> dict[str, tuple[str | None, ...]]:
        """Each role with the names of its loops, rather than their positions."""
        roles = [name for name in vars(self) if name not in ("loop_names", "strides", "dilations")]
        return {
            role: tuple(None if at is None else self.loop_names[at] for at in getattr(self, role))
            for role in roles
        }


@dataclass(frozen=True)
class ContractionDims(_Roles):
    """What `contraction_dims` gives: the sorted loop positions of each role.

    `batch` loops index all three operands. `m` loops index the left input and the output, `n` loops
    the right input and the output, and `k` loops the two inputs. `loop_names` names all loops.
    """

    batch: _Loops
    m: _Loops
    n: _Loops
    k: _Loops


@dataclass(frozen=True)
class ConvolutionDims(_Roles):
    """What `convolution_dims` gives: the loop positions of each role. `loop_names` names all loops.

    `batch` loops index the image and the output, `output_channel` loops the filter and the output,
    `input_channel` loops the image and the filter, and `depth` loops all three. Entry `i` of
    `filter_loop`, `strides` and `dilations` goes with `output_image[i]`; a strided window of size 1
    has None for its filter loop.
    """

    batch: _Loops
    output_image: _Loops
    output_channel: _Loops
    filter_loop: tuple[int | None, ...]
    input_channel: _Loops
    depth: _Loops
    strides: tuple[int | Expr, ...]
    dilations: tuple[int | Expr, ...]


def _operand_maps(op: str, maps: Maps, roles: tuple[str, ...]) -> list[AffineMap]:
    given = maps_of(op, maps)
    if len(given) != len(roles):
        raise ShapeError(op, f"it takes {len(roles)} maps ({', '.join(roles)}), not {len(given)}")
    return given


def _bare_loops(op: str, role: str, indexing: AffineMap) -> set[int]:
    found: set[int] = set()
    for result, loop in zip(indexing.results, indexing.dim_positions, strict=True):
        if loop is None:
            raise ShapeError(op, f"the {role}'s subscript `{result}` is not a single loop")
        if loop in found:
            raise ShapeError(op, f"the {role} uses the loop `{result}` twice")
        found.add(loop)
    return found


def _sorted_roles(
    op: str, dims: tuple[Expr, ...], uses: dict[str, set[int]], roles: list[set[int]]
) -> list[_Loops]:
    for loop, dim in enumerate(dims):
        if not any(loop in role for role in roles):
            users = [f"the {name}" for name, loops in uses.items() if loop in loops]
            found = f"it is only in {' and '.join(users)}" if users else "no operand uses it"
            raise ShapeError(op, f"the loop `{dim}` has no role: {found}")
    return [tuple(sorted(role)) for role in roles]


def contraction_dims(maps: Maps) -> ContractionDims:
    """The roles of the loops of a contraction. Loops missing from the output are reductions.

    `maps` has the indexing maps of the two inputs and the output, or is einsum text.

    >>> contraction_dims("bik,bkj->bij").by_name
    {'batch': ('b',), 'm': ('i',), 'n': ('j',), 'k': ('k',)}
    """
    op, names = "contraction_dims", ("left input", "right input", "output")
    given = _operand_maps(op, maps, names)
    uses = {name: _bare_loops(op, name, each) for name, each in zip(names, given, strict=True)}
    a, b, c = uses.values()
    roles = _sorted_roles(
        op, given[0].dims, uses, [a & b & c, (a & c) - b, (b & c) - a, (a & b) - c]
    )
    return ContractionDims(tuple(map(str, given[0].dims)), *roles)


def _plain(e: Expr) -> int | Expr:
    return e if e.constant is None else e.constant


def _slopes(op: str, subscript: Expr, dims: tuple[Expr, ...]) -> dict[int, Expr]:
    parts = linear_parts(subscript, dims)
    if parts is None:
        raise ShapeError(op, f"the image's subscript `{subscript}` is not linear in the loops")
    return {loop: slope for loop, slope in enumerate(parts[0]) if slope != 0}


def convolution_dims(maps: Maps) -> ConvolutionDims:
    """The roles of the loops of a convolution.

    `maps` has the indexing maps of its image, filter and output, or is einsum text.

    >>> found = convolution_dims("(h * 2 + p)c,pcf->hf")
    >>> found.output_image, found.filter_loop, found.strides
    ((0,), (2,), (2,))
    """
    op = "convolution_dims"
    image, kernel, output = _operand_maps(op, maps, ("image", "filter", "output"))
    b, c = _bare_loops(op, "filter", kernel), _bare_loops(op, "output", output)
    plain: set[int] = set()
    used: set[int] = set()
    windows: dict[int, tuple[int | None, int | Expr, int | Expr]] = {}
    for subscript, bare in zip(image.results, image.dim_positions, strict=True):
        slopes = _slopes(op, subscript, image.dims)
        for loop in used & set(slopes):
            raise ShapeError(op, f"the image uses the loop `{image.dims[loop]}` twice")
        used.update(slopes)
        outer, inner = [at for at in slopes if at in c - b], [at for at in slopes if at in b - c]
        if bare is not None:
            plain.add(bare)
        elif len(slopes) == 2 and outer and inner:
            windows[outer[0]] = inner[0], _plain(slopes[outer[0]]), _plain(slopes[inner[0]])
        elif len(slopes) == 1 and outer and slopes[outer[0]] != 1:
            windows[outer[0]] = None, _plain(slopes[outer[0]]), 1
        else:
            problem = "does not pair one output loop with one filter loop"
            raise ShapeError(op, f"the image's subscript `{subscript}` {problem}")
    if not windows:
        hint = "try contraction_dims"
        raise ShapeError(
            op, "no subscript of the image pairs an output loop with a filter loop", hint
        )
    loops, strides, dilations = zip(*(windows[at] for at in sorted(windows)), strict=True)
    sets = [
        (plain & c) - b,
        set(windows),
        (b & c) - used,
        (plain & b) - c,
        plain & b & c,
        set(loops) - {None},
    ]
    uses = {"image": used, "filter": b, "output": c}
    batch, outer_loops, channel, input_channel, depth, _ = _sorted_roles(op, image.dims, uses, sets)
    names = tuple(map(str, image.dims))
    return ConvolutionDims(
        names, batch, outer_loops, channel, loops, input_channel, depth, strides, dilations
    )


def transpose_permutation(maps: Maps) -> tuple[int, ...]:
    """The permutation that `transpose` takes to do what `maps` say: the indexing maps of an input
    and an output, or einsum text.

    >>> transpose_permutation("abc->cab")
    (2, 0, 1)
    """
    op, names = "transpose_permutation", ("input", "output")
    given = _operand_maps(op, maps, names)
    uses = {name: _bare_loops(op, name, each) for name, each in zip(names, given, strict=True)}
    _sorted_roles(op, given[0].dims, uses, [uses["input"] & uses["output"]])
    return tuple(given[0].results.index(loop) for loop in given[1].results)
