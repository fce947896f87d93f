"""Monopoly's squares: its formulas, its claims and its exhibits."""

from exactprob.gallery.monopoly import monopoly_formulas
from exactprob.symbolic.catalogue import Catalogue

FORMULAS = Catalogue.of_module("monopoly", monopoly_formulas)
