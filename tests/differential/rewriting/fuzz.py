"""The long run. From the folder `tests`: python -m differential.rewriting.fuzz --programs 10000"""

import argparse
import sys
import time
from collections import Counter

from differential.rewriting import restructured
from differential.rewriting.compare import KINDS, cases, compare, describe

_BATCH = 100


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=float("inf"))
    parser.add_argument("--programs", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=int(time.time()) * 10**5, help="the first one")
    parser.add_argument("--restructure", action="store_true", help="peel, fuse, packs and so on")
    args = parser.parse_args()
    kinds = restructured.KINDS if args.restructure else KINDS
    deadline, tally, failures = time.monotonic() + args.seconds, Counter(), 0
    seeds = range(args.seed, args.seed + args.programs)
    for start in range(0, len(seeds), _BATCH):
        if time.monotonic() > deadline:
            break
        for finding in compare(cases(seeds[start : start + _BATCH], kinds), tally):
            failures += 1
            print(describe(*finding), end="\n\n")
        print(
            f"Up to seed {seeds[start : start + _BATCH][-1]}: {dict(sorted(tally.items()))}",
            flush=True,
        )
    print(f"From seed {args.seed}: {failures or 'no'} differences")
    return bool(failures) or not tally["runs"]


if __name__ == "__main__":
    sys.exit(main())
