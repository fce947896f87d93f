"""The large libraries that a default install leaves out."""

import json
from importlib import metadata, util
from urllib.parse import urlsplit
from urllib.request import url2pathname

from exactprob.errors import InputError

_MODULES = {"jit": ("numba",), "files": ("pyarrow", "openpyxl"), "dask": ("distributed",)}


def is_installed(extra: str) -> bool:
    return all(map(util.find_spec, _MODULES[extra]))


def require(extra: str, purpose: str) -> None:
    """Refuse `purpose`, such as "Reading a file", unless the extra that it needs is there."""
    if not is_installed(extra):
        raise InputError(
            f"{purpose} needs the extra `{extra}`, which is not installed. Install it with:\n"
            f"  {install_command(extra)}"
        )


def install_command(extra: str) -> str:
    """From where this copy came. By its name alone, pip might fetch another project."""
    origin = json.loads(metadata.distribution("exactprob").read_text("direct_url.json") or "{}")
    if not origin:
        return f'pip install "exactprob[{extra}]"'
    if origin.get("dir_info", {}).get("editable"):
        return f'pip install --editable "{url2pathname(urlsplit(origin["url"]).path)}[{extra}]"'
    vcs = origin.get("vcs_info")
    url = f"{vcs['vcs']}+{origin['url']}@{vcs['commit_id']}" if vcs else origin["url"]
    return f'pip install "exactprob[{extra}] @ {url}"'
