"""Results as strict JSON: format 1, which every later version must still open.

Within the format a key may be added, but never removed or given another meaning.
"""

from __future__ import annotations

import dataclasses
import math
import numbers
import platform
from collections.abc import Iterable, Mapping
from decimal import Decimal
from fractions import Fraction
from pathlib import PurePath
from typing import Any

from exactprob.core.numerals import exact_text
from exactprob.results.record import Record, Verdict
from exactprob.version import VERSION

FORMAT = 1

_LIBRARIES = ("numpy", "scipy", "sympy", "numba", "python-flint")
# Beyond this, a reader that holds numbers as doubles would change an integer.
_LARGEST_SAFE_INTEGER = 2**53
_MAX_ITEMS = 100
_MAX_DEPTH = 4
_MAX_CHARACTERS = 500


def to_json(record: Record) -> dict[str, Any]:
    """A record's fields as JSON values. A number that is not finite becomes null."""
    fields = {field.name: getattr(record, field.name) for field in dataclasses.fields(Record)}
    fields["exact"] = record.exact_text
    fields["parameters"] = {name: stored_parameter(x) for name, x in record.parameters.items()}
    fields["trace"] = [look._asdict() for look in record.trace]
    fields["rows"] = [row._asdict() for row in record.rows]
    fields["parts"] = list(map(to_json, record.parts))
    if record.explanation is not None:
        fields["explanation"] = dataclasses.asdict(record.explanation)
        for edit in fields["explanation"]["edits"]:
            edit["file"] = PurePath(edit["file"]).name
    return _plain(fields)


def make_document(
    records: Iterable[Mapping[str, Any]],
    *,
    seed: int | None = None,
    command: str | None = None,
    sections: Iterable[Mapping[str, Any]] = (),
    stopped_early: bool = False,
    failed_tests: Iterable[str] = (),
) -> dict[str, Any]:
    """The report of one run. It holds no date, host or folder.

    `failed_tests` are those that failed with no verdict to show for it.
    """
    agreements, failed = [dict(record) for record in records], list(failed_tests)
    interrupted = bool(stopped_early or failed)
    verdicts = [(record["verdict"], record.get("expected", False)) for record in agreements]
    return {
        "format": FORMAT,
        "verdict": overall_verdict(verdicts, interrupted).value,
        "interrupted": interrupted,
        "stopped_early": bool(stopped_early),
        "failed_tests": _plain(failed),
        "seed": _plain(seed),
        "command": _plain(command),
        "versions": _versions(),
        "agreements": agreements,
        "sections": _plain(list(sections)),
    }


def overall_verdict(verdicts: Iterable[tuple[str, bool]], interrupted: bool) -> Verdict:
    """A run agrees only if it finished, checked something, and had no failure but expected ones.

    Each verdict comes with whether it is an expected failure.
    """
    seen = {Verdict.AGREES if expected else verdict for verdict, expected in verdicts}
    if Verdict.DISAGREES in seen:
        return Verdict.DISAGREES
    return Verdict.AGREES if seen == {Verdict.AGREES} and not interrupted else Verdict.INCONCLUSIVE


def _versions() -> dict[str, str]:
    from importlib import metadata

    versions = {"exactprob": VERSION, "python": platform.python_version()}
    for library in _LIBRARIES:
        try:
            versions[library] = metadata.version(library)
        except metadata.PackageNotFoundError:
            continue
    return versions


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        # A lone surrogate, as in an undecodable file name, has no UTF-8 form.
        return value.encode("utf-8", "backslashreplace").decode()
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {_plain(str(key)): _plain(item) for key, item in value.items()}
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    return [_plain(item) for item in value]


def stored_parameter(value: Any, depth: int = 0) -> Any:
    """The value itself where JSON holds it without loss, and otherwise its text."""
    if hasattr(value, "dtype") and getattr(value, "size", math.inf) <= _MAX_ITEMS:
        value = value.tolist()
    if value is None or isinstance(value, bool | str):
        return value
    if isinstance(value, int):
        return int(value) if abs(value) < _LARGEST_SAFE_INTEGER else exact_text(int(value))
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, Fraction | Decimal):
        return exact_text(value)
    if isinstance(value, list | tuple | dict) and len(value) <= _MAX_ITEMS and depth < _MAX_DEPTH:
        if not isinstance(value, dict):
            return [stored_parameter(item, depth + 1) for item in value]
        if all(isinstance(key, str) for key in value):
            return {key: stored_parameter(item, depth + 1) for key, item in value.items()}
    text = _describe(value)
    return text if len(text) <= _MAX_CHARACTERS else text[:_MAX_CHARACTERS] + "…"


def _describe(value: Any) -> str:
    """Text without the folders and memory addresses that `repr` would give."""
    if isinstance(value, PurePath):
        return value.name if value.is_absolute() else value.as_posix()
    if isinstance(name := getattr(value, "__name__", None), str):
        return name
    try:
        text = repr(value)
    except Exception:
        text = None
    return f"<{type(value).__name__}>" if text is None or " at 0x" in text else text
