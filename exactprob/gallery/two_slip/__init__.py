"""The two-slip game: its formulas, its claims and its exhibits."""

from exactprob.gallery.two_slip import two_slip_formulas
from exactprob.symbolic.catalogue import Catalogue

FORMULAS = Catalogue.of_module("two_slip", two_slip_formulas)
