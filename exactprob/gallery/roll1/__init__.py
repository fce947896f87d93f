"""Roll-1: its formulas, its claims and its exhibits."""

from exactprob.gallery.roll1 import roll1_formulas
from exactprob.symbolic.catalogue import Catalogue

FORMULAS = Catalogue.of_module("roll1", roll1_formulas)
