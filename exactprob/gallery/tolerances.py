"""What the shipped claims share. Their tolerances are set so that all take about a minute."""

from typing import Any

ONE_GAME: dict[str, Any] = {"tol": 0.001, "jit": True}
"""For a probability where a trial is one game."""
