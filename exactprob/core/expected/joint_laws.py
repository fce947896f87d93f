"""SciPy's multivariate normal and Dirichlet, as the CDFs of their entries and of pairs of them."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from exactprob.core.expected.forms import ExpectedCdf, ExpectedJoint
from exactprob.core.expected.scipy_laws import continuous
from exactprob.errors import InputError

_MOST_ENTRIES = 20
_NO_CERTAINTY = "No finite set of such checks certifies a joint law."


@dataclass(frozen=True)
class Projection:
    """A weighted sum of a row's entries, or one such sum over another that is not too small."""

    weights: tuple[float, ...]
    divisor: tuple[float, ...] | None = None


@dataclass(frozen=True)
class NormalCdf:
    """SciPy's, without the checks that make each call slow."""

    centre: float
    spread: float

    def __call__(self, points: Any) -> Any:
        from scipy.special import ndtr

        return ndtr((points - self.centre) / self.spread)

    def quantiles(self, levels: Any) -> Any:
        from scipy.special import ndtri

        return self.centre + self.spread * ndtri(levels)


def from_joint(frozen: Any) -> ExpectedJoint | ExpectedCdf | None:
    """None for anything else."""
    name = type(frozen).__name__
    if name not in ("multivariate_normal_frozen", "dirichlet_frozen"):
        return None
    size = len(frozen.alpha if name == "dirichlet_frozen" else frozen.mean)
    if size > _MOST_ENTRIES:
        raise InputError(
            f"exact has {size} entries, and a joint law may have {_MOST_ENTRIES}. Check a few at a "
            "time with of=, or check the means and the covariance."
        )
    if name == "dirichlet_frozen":
        parts, law, pairs = _dirichlet(frozen.alpha.tolist()), "Dirichlet", "sum and split"
    else:
        parts, law, pairs = _normal(frozen.mean, frozen.cov), "normal", "scaled sum and difference"
    if size == 1:
        return replace(parts["entry 0"], value=frozen, projection=None)
    note = f"What was checked is the CDF of each entry, and of the {pairs} of each pair."
    text = f"a {law} law of {size} entries"
    return ExpectedJoint(value=frozen, text=text, parts=parts, notes=(f"{note} {_NO_CERTAINTY}",))


def _normal(mean: Any, covariance: Any) -> dict[str, ExpectedCdf]:
    import numpy as np
    from scipy import stats

    spreads, units = np.sqrt(np.diag(covariance)), np.eye(len(mean))
    weights = {f"entry {i}": unit for i, unit in enumerate(units)}
    for i, j in itertools.combinations(np.flatnonzero(spreads), 2):
        a, b = units[i] / spreads[i], units[j] / spreads[j]
        weights |= {f"entries {i} + {j}": a + b, f"entries {i} - {j}": a - b}
    parts = {}
    for name, w in weights.items():
        centre, spread = float(w @ mean), math.sqrt(max(w @ covariance @ w, 0))
        # A factor of a singular matrix leaves noise of about the root of a float's precision.
        noise = 1e-6 * float(abs(w) @ spreads) + 1e-14 * float(abs(w) @ abs(mean))
        if spread > noise:
            part = continuous(stats.norm(centre, spread), f"norm({centre:.6g}, {spread:.6g})")
            part = replace(part, cdf=NormalCdf(centre, spread))
        else:
            part = _constant(centre, 10 * noise + 1e-7 * float(spreads.max()))
        parts[name] = replace(part, projection=Projection(tuple(w.tolist())))
    return parts


def _dirichlet(alpha: list[float]) -> dict[str, ExpectedCdf]:
    from scipy import stats

    def among(*chosen: int) -> tuple[float, ...]:
        return tuple(float(i in chosen) for i in range(len(alpha)))

    def beta(projection: Projection, whole: tuple[float, ...], resolution: float) -> ExpectedCdf:
        a = sum(x for x, w in zip(alpha, projection.weights, strict=True) if w)
        b = sum(x for x, w, u in zip(alpha, projection.weights, whole, strict=True) if u > w)
        part = continuous(stats.beta(a, b), f"beta({a:g}, {b:g})") if b else _constant(1, 1e-5)
        resolution = max(resolution, part.resolution)
        return replace(part, projection=projection, resolution=resolution, is_smooth=False)

    everything = among(*range(len(alpha)))
    parts = {f"entry {i}": beta(Projection(among(i)), everything, 1e-15) for i in range(len(alpha))}
    parts["the total"] = beta(Projection(everything), everything, 0)
    for i, j in itertools.combinations(range(len(alpha)), 2) if len(alpha) > 2 else ():
        pair = among(i, j)
        parts[f"entries {i} + {j}"] = beta(Projection(pair), everything, 1e-15)
        parts[f"entry {i}'s share with {j}"] = beta(Projection(among(i), pair), pair, 1e-9)
    return parts


def _constant(value: float, resolution: float) -> ExpectedCdf:
    text = f"the constant {value:.6g}"
    return ExpectedCdf(value=value, text=text, cdf=partial(_step, value), resolution=resolution)


def _step(value: float, points: Any) -> Any:
    return (points >= value) * 1.0
