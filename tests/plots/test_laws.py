from fractions import Fraction

import matplotlib
import numpy as np
import pytest

from exactprob.plots import law_figure


def test_numbers_keep_their_places():
    (axes,) = law_figure([1, 2, Fraction(5)], [0.5, 0.25, 0.25], "A law").axes
    heights, edges, _ = axes.patches[0].get_data()
    assert heights[::2].tolist() == [0.5, 0.25, 0.25]
    assert edges.reshape(-1, 2).mean(axis=1) == pytest.approx([1, 2, 5])
    assert axes.get_title() == "A law"


def test_labels_are_never_read_as_mathtext_whatever_the_settings():
    labels = ["$x^{$", r"$\nonsense$", "日本語", (1, "a"), True]
    with matplotlib.rc_context({"text.usetex": True}):
        figure = law_figure(labels, [0.2] * 5, "$}$")
        assert figure._repr_png_().startswith(b"\x89PNG")
    assert [text.get_text() for text in figure.axes[0].get_yticklabels()] == list(map(str, labels))


def test_a_large_law_says_that_it_shows_the_likeliest():
    weights = np.arange(1, 1001) / 500_500
    (axes,) = law_figure([f"w{i}" for i in range(1000)], weights, "").axes
    assert axes.get_ylabel() == "the 40 likeliest of 1,000"
    assert axes.get_yticklabels()[0].get_text() == "w960"


@pytest.mark.parametrize("outcomes", [[], [3], [0, 1, 10**9], [10**5000, 1], [float("inf"), 0]])
def test_awkward_outcomes_are_drawn(outcomes):
    figure = law_figure(outcomes, [0.3] * len(outcomes), "")
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert figure.axes[0].has_data() == bool(outcomes)
