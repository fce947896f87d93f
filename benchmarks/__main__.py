"""`make bench`: all the tables. Name `sampling`, `claims`, `files` or `exact` to run one part."""

import importlib
import platform
import sys

from exactprob.sampling.pools import cores

if __name__ == "__main__":
    print(f"{cores()} cores, {platform.machine()}, Python {platform.python_version()}\n")
    for name in sys.argv[1:] or ("sampling", "claims", "files", "exact"):
        importlib.import_module(f"benchmarks.{name}").main()
        print()
