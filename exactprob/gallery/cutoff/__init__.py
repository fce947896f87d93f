"""The cutoff game: its formulas, its claims and its exhibits."""

from exactprob.gallery.cutoff import cutoff_formulas
from exactprob.symbolic.catalogue import Catalogue

FORMULAS = Catalogue.of_module("cutoff", cutoff_formulas)
