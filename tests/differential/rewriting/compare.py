"""Rewrites a batch of programs, and compares their runs before and after."""

import random
import re
import traceback
from dataclasses import replace

from mlir_opt import mlir_opt

import inference
from differential import execute
from differential.generate import generate, random_arguments
from differential.program import ASSERT
from differential.replay import observe
from differential.rewriting import buffers, nests, overlaps, shapes, tiles, undefined
from differential.rewriting.kernel import SCALAR_PASSES, Case, Kernel
from differential.rewriting.lowering import backwards, without_packs

_SEPARATOR = "// -----\n"
_LARGEST_SIZE = 40
# MLIR's run-time check of such an operation divides by that 0.
_EXPANDS_TO_NOTHING = re.compile(r"expand_shape .* into \w+<(\S*x)?0x")


def _general(k, seed):
    """A program of the analysis's own test, with integers of all widths. It emits only some of its
    values, so that others can be dropped."""
    program = generate(seed)
    lines = [
        line for line in program.emitting.split("\n") if "call @emit" not in line or k.chance(0.5)
    ]
    case = Case(seed, "\n".join(lines), k.passes(k.rng.choice(SCALAR_PASSES)), [])
    case.arguments = [random_arguments(k.rng, program) for _ in range(12)]
    return case, program


KINDS = [
    *[nests.nest] * 8,
    *[overlaps.overlapping] * 2,
    undefined.wrapping,
    undefined.guarded_lane,
    *[buffers.buffer, shapes.chain, tiles.structured] * 2,
    *[_general] * 2,
]


def _is_defined(program, run):
    sizes = [
        n
        for n, kind in zip(run.point.values(), program.parameters.values(), strict=True)
        if kind == "size"
    ]
    sizes += [value for probe, _, value in run.seen if probe.part == "size"]
    return (run.fault or [ASSERT])[0] == ASSERT and max(sizes, default=0) <= _LARGEST_SIZE


def cases(seeds, kinds=KINDS):
    """Each keeps only the arguments on which it has a meaning."""
    made = [kinds[seed % len(kinds)](Kernel(random.Random(seed)), str(seed)) for seed in seeds]
    general = [each for each in made if isinstance(each, tuple)]
    runs = (
        observe([p for _, p in general], [case.arguments for case, _ in general]) if general else []
    )
    for (case, program), observed in zip(general, runs, strict=True):
        case.arguments = [
            tuple(run.point.values()) for run in observed if _is_defined(program, run)
        ]
    found = [each[0] if isinstance(each, tuple) else each for each in made]
    return [case for case in found if case.arguments]


def _reprinted(texts, *flags):
    """As MLIR 22 prints each text, or empty where it refuses one."""
    done = mlir_opt(_SEPARATOR.join(texts), "--split-input-file", *flags, check=False)
    return [each.strip() + "\n" if each.strip() else "" for each in done.stdout.split(_SEPARATOR)]


def _respelled(batch):
    """A part of the programs comes in the generic form, or as MLIR prints it, with locations."""
    batch = list(batch)
    for rest, flag in enumerate(["--mlir-print-op-generic", "--mlir-print-debuginfo"]):
        places = [at for at, case in enumerate(batch) if int(case.seed) % 7 == rest]
        for at, text in zip(
            places, _reprinted([batch[at].text for at in places], flag), strict=False
        ):
            batch[at] = replace(
                batch[at], text=text, reference=batch[at].reference or batch[at].text
            )
    return batch


def _rewritten(case, verify):
    """The result, and what is wrong with it."""
    try:
        result = inference.rewrite(case.text, case.passes, verify=verify, **case.options)
        again = len(case.passes) == 1 and "tile" not in case.passes[0] and int(case.seed) % 3 == 0
        if again and inference.rewrite(result.text, case.passes, **case.options).changed:
            return result, "a second run changes it"
    except Exception:
        return None, traceback.format_exc()
    failed = [note for note in result.notes if re.search("would refuse|cannot be edited", note.why)]
    return result, f"an edit failed: {failed[0]}" if failed else ""


def _run(texts, arguments):
    """A text that crashes MLIR makes its whole batch run again in halves. Only those with floats
    are likely to, so they have a batch of their own."""
    runs = {}
    kinds = [("f32" in text, not _EXPANDS_TO_NOTHING.search(text)) for text in texts]
    for kind in sorted(set(kinds)):
        places = [at for at in range(len(texts)) if kinds[at] == kind]
        batch = [texts[at] for at in places], [arguments[at] for at in places]
        runs |= zip(places, execute.run(*batch, checked=kind[1]), strict=True)
    return [runs[at] for at in range(len(texts))]


def _difference(case, before, after):
    if isinstance(after, execute.RefusedError):
        return f"MLIR cannot run the result: {after}"
    for arguments, old, new in zip(case.arguments, before, after, strict=True):
        if (old.emitted, old.ending) != (new.emitted, new.ending):
            was, now = (f"{run.ending} with {run.emitted}" for run in (old, new))
            return f"on {arguments} it {was}, and now {now}"
    return ""


def compare(batch, tally, verify=True):
    """Triples of a case, its result and what is wrong with that."""
    pairs, found = [], []
    for case in _respelled(batch):
        result, problem = _rewritten(case, verify)
        if problem:
            found.append((case, result, problem))
        elif not result.changed:
            tally["programs left as they were"] += 1
        elif re.search(r"memref\.alloc.*i64, (affine_map|#map|strided)", result.text):
            tally["programs that keep a layout, and cannot run"] += 1
        else:
            pairs.append((case, result))
    arguments = [case.arguments for case, _ in pairs]
    printed = _reprinted([result.text for _, result in pairs]) if pairs else []
    found += [
        (*pair, "MLIR 22 refuses the result")
        for pair, text in zip(pairs, printed, strict=True)
        if not text
    ]
    places = [at for at, (case, _) in enumerate(pairs) if case.runs_backwards and printed[at]]
    lowered = _reprinted([printed[at] for at in places], "--lower-affine") if places else []
    for at, text in zip(places, lowered, strict=True):
        printed[at] = backwards(text)
    olds = [case.reference or case.text for case, _ in pairs]
    news = [text or old for text, old in zip(printed, olds, strict=True)]
    runs = _run([without_packs(text) for text in olds + news], arguments * 2)
    for (case, result), before, after in zip(pairs, runs, runs[len(pairs) :], strict=False):
        if isinstance(before, execute.RefusedError):
            tally["programs that MLIR cannot run"] += 1
        elif problem := _difference(case, before, after):
            found.append((case, result, problem))
        else:
            tally["programs that changed, and run the same"] += 1
            tally["of those, proved by --verify"] += bool(result.equality)
            tally["runs"] += len(before)
            tally.update(f"with {each.partition('=')[0]}" for each in set(case.passes))
    return found


def describe(case, result, problem):
    command = (
        f"python -m differential.rewriting.fuzz --seed {case.seed} --programs 1 [--restructure]"
    )
    head = f"seed {case.seed}, {case.passes} {case.options}: {problem[:1500]}"
    return "\n".join(
        [head, case.text, result.text if result else "", f"Repeat in tests: {command}"]
    )
