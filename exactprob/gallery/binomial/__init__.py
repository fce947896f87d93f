"""A season of games: its formulas, its claims and its exhibits."""

from exactprob.gallery.binomial import binomial_formulas
from exactprob.symbolic.catalogue import Catalogue

FORMULAS = Catalogue.of_module("binomial", binomial_formulas)
