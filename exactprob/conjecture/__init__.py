"""Formulas that are guessed from exact values, and labelled as guesses."""

from exactprob.conjecture.guessing import closed_form

__all__ = ["closed_form"]
