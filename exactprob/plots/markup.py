"""A chart as markup: SVG that takes a page's colours, or an image for a notebook."""

from __future__ import annotations

import base64
import hashlib
import html
import io
import re
from xml.etree import ElementTree

import numpy as np
from matplotlib import rc_context

from exactprob.plots.charts import Chart
from exactprob.plots.drawing import COLOURS, draw, house_style
from exactprob.plots.text import visible

_THEMED = {colour: f"var(--plot-{name},{colour})" for name, colour in COLOURS.items()}
_GEOMETRY = ("d", "x", "y", "width", "height")
_EXTRA_DIGITS = re.compile(r"(?<=\.\d\d)\d+")

UNDRAWABLE = (ArithmeticError, ValueError, TypeError, IndexError)
"""What matplotlib raises for numbers that fit no axis, such as a span of more than 1e308."""


def notebook_picture(chart: Chart) -> str:
    """An image element, or nothing where the chart cannot be drawn.

    It is a PNG because viewers strip SVG from a notebook that is not trusted.
    """
    try:
        with np.errstate(over="raise"):
            data = base64.b64encode(draw(chart, titled=True)._repr_png_()).decode()
    except UNDRAWABLE:
        return ""
    return f'<img alt="{html.escape(visible(chart.title))}" src="data:image/png;base64,{data}">'


def chart_svg(chart: Chart, key: str = "") -> str:
    """The SVG element. `key` keeps its ids apart from those of an equal chart on the same page."""
    salt = hashlib.sha256(ascii((key, chart)).encode()).hexdigest()
    picture = io.BytesIO()
    with house_style(), rc_context({"svg.hashsalt": salt}), np.errstate(over="raise"):
        draw(chart).savefig(picture, format="svg", transparent=True)
    root = ElementTree.fromstring(picture.getvalue())
    _tidy(root)
    root.attrib = {
        "viewBox": root.attrib["viewBox"],
        "role": "img",
        "aria-label": visible(chart.title),
        "stroke-linejoin": "round",
    }
    return ElementTree.tostring(root, encoding="unicode")


def _tidy(element: ElementTree.Element) -> None:
    """Drop what HTML does not need: namespaces, metadata, a global style and repeated ids."""
    element.tag = element.tag.rpartition("}")[2]
    element.attrib = {name.rpartition("}")[2]: value for name, value in element.attrib.items()}
    element.tail = None
    if element.tag != "text":
        element.text = None
    if element.tag == "g":
        element.attrib.pop("id", None)
    for name in _GEOMETRY:
        if name in element.attrib:
            element.set(name, " ".join(_EXTRA_DIGITS.sub("", element.attrib[name]).split()))
    if style := element.get("style"):
        style = re.sub(r"'DejaVu Sans'[^;]*", "'DejaVu Sans',Verdana,sans-serif", style)
        element.set("style", re.sub(r"#\w{6}", lambda m: _THEMED.get(m[0], m[0]), style))
    for child in list(element):
        if child.tag.endswith(("}metadata", "}style")):
            element.remove(child)
        else:
            _tidy(child)
