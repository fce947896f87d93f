"""Pictures of plain numbers and labels. matplotlib loads only when one is drawn."""

from exactprob.plots.laws import law_figure, law_picture

__all__ = ["law_figure", "law_picture"]
