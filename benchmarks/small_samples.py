"""The power of a recorded law, beside chi-square's. Run: python -m benchmarks small_samples"""

from typing import Any

import numpy as np
from scipy import optimize, stats

from exactprob import verify_samples

FILES, POWER = 1000, 0.7
CASES = [(6, 200), (6, 5000), (20, 200)]
_FEW_ROWS = 500


def loaded(faces: int, rows: int, limit: float, bias: Any) -> Any:
    """Just so far that chi-square should have `POWER`."""
    shift = optimize.brentq(lambda x: stats.ncx2.sf(limit, faces - 1, x) - POWER, 0.1, 500)
    return 1 / faces + bias * np.sqrt(shift / rows / faces / (bias**2).sum())


def true_size(faces: int, rows: int, limit: float) -> float:
    """How often chi-square rejects a fair die: Poisson counts, convolved, given their total."""
    cap = int((limit + rows) * rows / faces) + 1
    chances = np.zeros((rows + 1, cap + 1))  # By the total, and by the sum of squares up to a cap.
    chances[0, 0] = 1
    for _ in range(faces):
        beyond, after = chances[:, ::-1].cumsum(axis=1)[:, ::-1], np.zeros_like(chances)
        for count, p in enumerate(stats.poisson.pmf(np.arange(rows + 1), rows / faces)):
            square, room = min(count**2, cap), rows + 1 - count
            after[count:, square:cap] += p * chances[:room, : cap - square]
            after[count:, cap] += p * beyond[:room, cap - square]
        chances = after
    return float(chances[rows, cap] / stats.poisson.pmf(rows, rows))


def row(faces: int, rows: int, alpha: float) -> str:
    rng, limit, cells = np.random.default_rng(), stats.chi2.isf(alpha, faces - 1), []
    law = dict.fromkeys(range(faces), f"1/{faces}")
    for bias in (np.eye(faces)[0] - 1 / faces, (-1) ** np.arange(faces)):
        tables = rng.multinomial(rows, loaded(faces, rows, limit, bias), FILES)
        results = (verify_samples(dict(enumerate(x.tolist())), law, alpha=alpha) for x in tables)
        ours = sum(result.verdict == "disagrees" for result in results)
        theirs = int((stats.chisquare(tables, axis=1).statistic > limit).sum())
        cells.append(f"{ours} against {theirs}, {ours / theirs:.0%}")
    size = f"{true_size(faces, rows, limit):.2g}" if rows <= _FEW_ROWS else "-"
    return f"| {faces} | {rows:,} | {alpha:g} | {' | '.join(cells)} | {size} |"


def main() -> None:
    print(
        "| Faces | Rows | alpha | One loaded face | A spread-out bias | Chi-square's true alpha |"
    )
    print("|---|---|---|---|---|---|")
    for faces, rows in CASES:
        for alpha in (0.05, 1e-3, 1e-9):
            print(row(faces, rows, alpha), flush=True)
