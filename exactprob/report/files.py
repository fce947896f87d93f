"""Reading a report's JSON, and writing its three files."""

from __future__ import annotations

import json
import os
import secrets
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from exactprob.errors import InputError
from exactprob.results.document import make_document, to_json
from exactprob.results.record import Record

if TYPE_CHECKING:
    from exactprob.results.schema import Document

_MAX_BYTES = 500_000_000
# Found near the start of each page that exactprob wrote.
_SIGNATURES = {"index.html": b'content="exactprob"', "report.md": b"<!-- exactprob report -->"}


def write_report(
    directory: str | os.PathLike[str], report: Mapping[str, Any] | Iterable[Record]
) -> Path:
    """Write report.json, report.md and index.html. None is replaced until all three are whole.

    Args:
        directory: Where to write them. It is made if need be.
        report: The `Agreement`s to report, or a stored report's decoded JSON.

    Returns:
        The path of the page.

    Raises:
        InputError: The directory cannot be written, or holds someone else's page.

    Examples:
        >>> import tempfile
        >>> from exactprob import verify
        >>> coin = verify(lambda rng: rng.random() < 0.5, "1/2", tol=0.05)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     write_report(folder, [coin]).name
        'index.html'
    """
    from exactprob.report.markdown import render_markdown
    from exactprob.report.page import render_page

    check_destination(directory)
    data = dict(report) if isinstance(report, Mapping) else _document_of(report)
    document = _parse(data, "The report")
    texts = {
        "report.json": _json_text(data),
        "report.md": render_markdown(document),
        "index.html": render_page(document),
    }
    try:
        _replace_all(Path(directory), texts)
    except OSError as error:
        raise _unwritable(directory, error.strerror or str(error)) from None
    return Path(directory, "index.html")


def check_destination(directory: str | os.PathLike[str]) -> None:
    """Raise unless a report can be written there. Nothing is left behind."""
    if not os.fspath(directory):
        raise InputError("The report's directory is empty text. Name one, such as reports.")
    folder = Path(directory)
    try:
        nearest = next(path for path in (folder, *folder.parents) if _is_present(path))
        if not nearest.is_dir():
            raise _unwritable(directory, f"{nearest} is not a directory")
        for name in ("report.json", *_SIGNATURES):
            if (folder / name).is_dir():
                raise _unwritable(directory, f"{folder / name} is a directory")
        for name, signature in _SIGNATURES.items():
            if not (folder / "report.json").exists() and _is_foreign(folder / name, signature):
                raise _unwritable(directory, f"it would replace a {name} that is not exactprob's")
        with tempfile.TemporaryFile(dir=nearest):
            pass
    except OSError as error:
        raise _unwritable(directory, error.strerror or str(error)) from None


def read_report(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The document in a report.json, or in the one within a directory, checked for damage."""
    file = Path(path, "report.json") if os.path.isdir(path) else Path(path)
    try:
        if file.stat().st_size > _MAX_BYTES:
            raise InputError(f"{file} is over {_MAX_BYTES // 10**6} MB, too large for a report.")
        content = file.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}. Check the path.") from None
    try:
        data = json.loads(content, parse_constant=_refuse, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{file} is damaged, or is not JSON: {error}. Give the report.json that --report "
            "wrote, or run the checks again."
        ) from None
    _parse(data, str(file))
    return data


def _parse(data: Any, source: str) -> Document:
    # pytest's plugin checks its destination at startup, when these would be slow to import.
    from exactprob.claims.selection import display_for
    from exactprob.results.schema import damaged, parse_document

    document = parse_document(data, source)
    for record in document.agreements:
        if display_for(record).per_entry not in (None, isinstance(record.estimate, tuple)):
            raise damaged(source, f"an estimate does not have the shape of a {record.kind}")
    return document


def _document_of(agreements: Iterable[Record]) -> dict[str, Any]:
    listed = [agreements] if isinstance(agreements, Record) else list(agreements)
    for item in listed:
        if not isinstance(item, Record):
            raise InputError(f"A report is made of what verify returns, not of {item!r:.60}.")
    return make_document(map(to_json, listed))


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not a JSON number")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """With a repeated key, as after a bad merge, the later verdict would hide the earlier."""
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise ValueError("an object has the same key twice")
    return mapping


def _json_text(data: Mapping[str, Any]) -> str:
    """One line a claim: a diff shows which changed, and the file stays small."""

    def dumped(value: Any) -> str:
        return json.dumps(value, ensure_ascii=False, allow_nan=False)

    def entry(key: str, value: Any) -> str:
        if isinstance(value, list) and value:
            return f" {dumped(key)}: [\n  " + ",\n  ".join(map(dumped, value)) + "\n ]"
        return f" {dumped(key)}: {dumped(value)}"

    return "{\n" + ",\n".join(entry(*item) for item in data.items()) + "\n}\n"


def _replace_all(folder: Path, texts: Mapping[str, str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    drafts = {name: folder / f".{name}.{secrets.token_hex(4)}.tmp" for name in texts}
    try:
        for name, draft in drafts.items():
            with draft.open("xb") as file:
                file.write(texts[name].encode())
                file.flush()
                os.fsync(file.fileno())
        for name, draft in drafts.items():
            draft.replace(folder / name)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def _is_present(path: Path) -> bool:
    try:
        path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return False
    return True


def _is_foreign(path: Path, signature: bytes) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return signature not in file.read(1000)


def _unwritable(directory: str | os.PathLike[str], cause: str) -> InputError:
    return InputError(
        f"Cannot write a report in {os.fspath(directory)}: {cause}. Choose another directory."
    )
