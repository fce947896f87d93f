"""`make bench`: all the tables. Name one of `PARTS` to run it alone.

`games` compares two checkouts, and has options of its own.
"""

import importlib
import platform
import sys

from exactprob.sampling.pools import cores

PARTS = (
    "sampling",
    "claims",
    "files",
    "fields",
    "outcomes",
    "small_samples",
    "exact",
    "bounded",
    "long_run_times",
    "whole_programs",
    "proofs",
)

if __name__ == "__main__":
    print(f"{cores()} cores, {platform.machine()}, Python {platform.python_version()}\n")
    if sys.argv[1:2] == ["games"]:
        importlib.import_module("benchmarks.games").main(*sys.argv[2:])
    else:
        for name in sys.argv[1:] or PARTS:
            importlib.import_module(f"benchmarks.{name}").main()
            print()
