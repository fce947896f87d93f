"""Checking ten million rows of CSV, beside Polars' reading them. Run: python -m benchmarks files"""

import multiprocessing
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

ROWS, RUNS, MOST_RATIO = 10**7, 5, 3
COLUMNS: dict[str, tuple[Callable[[Any, int], Any], Any, dict[str, Any]]] = {
    "0 and 1": (lambda rng, n: rng.integers(2, size=n), "1/2", {}),
    "true and false": (lambda rng, n: rng.random(n) < 0.5, "1/2", {}),
    "Floats": (lambda rng, n: rng.standard_normal(n), 0, {"variance": 1}),
    "Words": (lambda rng, n: rng.choice(["heads", "tails"], n), {"heads": 0.5, "tails": 0.5}, {}),
}


def write(path: Path, kind: str, rows: int) -> None:
    import polars

    values = COLUMNS[kind][0](np.random.default_rng(), rows)
    polars.DataFrame({"trial": np.arange(rows), "x": values}).write_csv(path)


def ours(path: Path, kind: str) -> None:
    from exactprob import verify_samples

    _, exact, terms = COLUMNS[kind]
    assert verify_samples(path, exact, column="x", **terms).verdict != "disagrees"


def theirs(path: Path, kind: str) -> None:
    import polars

    polars.read_csv(path)


def cost(work: Callable[[Path, str], None], path: Path, kind: str) -> tuple[float, float]:
    """CPU seconds, after a small file has caused the imports; and peak megabytes."""
    work(path.with_name("small.csv"), kind)
    began = time.process_time()
    work(path, kind)
    seconds = time.process_time() - began
    status = Path("/proc/self/status").read_text()
    return seconds, int(status.partition("VmHWM:")[2].split()[0]) / 1e3


def in_a_new_process(*call: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        return fresh.submit(*call).result()


def row(path: Path, kind: str) -> str:
    write(path.with_name("small.csv"), kind, 100)
    write(path, kind, ROWS // 10)
    tenth = in_a_new_process(cost, ours, path, kind)[1]
    write(path, kind, ROWS)
    runs = [
        [in_a_new_process(cost, work, path, kind) for work in (ours, theirs)] for _ in range(RUNS)
    ]
    (seconds, memory), (peer, peer_memory) = map(min, zip(*runs, strict=True))
    verdict = "met" if seconds <= MOST_RATIO * peer else "missed"
    return (
        f"| {kind} | {seconds:.2f} s, {memory:.0f} MB | {peer:.2f} s, {peer_memory:.0f} MB "
        f"| {seconds / peer:.2f} | {tenth:.0f} MB | ≤ {MOST_RATIO}: {verdict} |"
    )


def main() -> None:
    print("| Outcomes | exactprob | Polars | Ratio | At a tenth of the rows | Target |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for kind in COLUMNS:
            print(row(Path(folder, "runs.csv"), kind), flush=True)
