"""Reading a report's JSON, and writing its three files."""

from __future__ import annotations

import json
import os
import secrets
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from exactprob.errors import InputError
from exactprob.results import Agreement
from exactprob.results.document import make_document, to_record

_MAX_BYTES = 500_000_000
# Found near the start of each page that exactprob wrote.
_SIGNATURES = {"index.html": b'content="exactprob"', "report.md": b"<!-- exactprob report -->"}


def write_report(
    directory: str | os.PathLike[str], report: Mapping[str, Any] | Iterable[Agreement]
) -> Path:
    """Write report.json, report.md and index.html, and return the path of the page.

    `report` is a document, or the agreements to make one of. No file is replaced until all
    three are whole on the disk.
    """
    from exactprob.report.markdown import render_markdown
    from exactprob.report.page import render_page
    from exactprob.results.schema import parse_document

    check_destination(directory)
    data = dict(report) if isinstance(report, Mapping) else _document_of(report)
    document = parse_document(data, "The report")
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
    from exactprob.results.schema import parse_document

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
    parse_document(data, str(file))
    return data


def _document_of(agreements: Iterable[Agreement]) -> dict[str, Any]:
    listed = [agreements] if isinstance(agreements, Agreement) else list(agreements)
    for item in listed:
        if not isinstance(item, Agreement):
            raise InputError(f"A report is made of what verify returns, not of {item!r:.60}.")
    return make_document(map(to_record, listed))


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

    try:
        return "{\n" + ",\n".join(entry(*item) for item in data.items()) + "\n}\n"
    except ValueError:
        raise InputError("The report holds a number that is not finite. Write null.") from None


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
