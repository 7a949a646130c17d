"""The command line as a process of its own, which spends little time on freeing memory."""

import gc
import sys

_ALLOCATIONS_PER_COLLECTION = 500_000  # a run keeps nearly all that it makes


def command() -> int:
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    from inference._cli.main import main  # only now, since imports keep all that they make too

    status = main()
    # Freeing a large program would take a tenth of the time. Triton warns of what is not freed.
    if "triton" not in sys.modules:
        gc.freeze()
    return status
