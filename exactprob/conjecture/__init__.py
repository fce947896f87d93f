"""Formulas that are guessed from exact values, and labelled as guesses."""

from exactprob.conjecture.search import closed_form

__all__ = ["closed_form"]
