"""Whole numbers that start a stream of trials."""

import hashlib
import secrets

SEED_LIMIT = 2**53
"""Seeds stay below this, so that every JSON reader holds them exactly."""


def fresh_seed() -> int:
    return secrets.randbelow(10**12)


def derived_seed(*parts: object) -> int:
    """A seed that depends on the parts' text alone. hash() would differ between processes."""
    digest = hashlib.sha256(repr(parts).encode(errors="backslashreplace")).digest()
    return int.from_bytes(digest[:6])
