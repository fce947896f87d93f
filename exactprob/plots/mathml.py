"""LaTeX as MathML. The LaTeX is untrusted, so only listed elements and attributes get through."""

from __future__ import annotations

import re
from functools import lru_cache
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element
from markupsafe import Markup, escape

from exactprob.plots.text import visible

_MAX_LENGTH = 20_000
_TOKENS = {"mi", "mn", "mo", "mtext"}
_LAYOUT = {
    *("mrow", "mfrac", "msqrt", "mroot", "msub", "msup", "msubsup", "munder", "mover"),
    *("munderover", "mspace", "mstyle", "mphantom", "mtable", "mtr", "mtd"),
}
_WORD = re.compile(r"[a-z]+")
_LENGTH = re.compile(r"-?[0-3](\.\d+)?(em)?")
_ATTRIBUTES = {
    **dict.fromkeys(("accent", "columnalign", "displaystyle", "fence", "form"), _WORD),
    **dict.fromkeys(("largeop", "mathvariant", "movablelimits", "stretchy"), _WORD),
    **dict.fromkeys(("linethickness", "lspace", "rspace", "minsize", "maxsize", "width"), _LENGTH),
}
# The converter leaves its own symbols as character references within the text.
_REFERENCE = re.compile(r"&#x([0-9A-F]{5});")
_DEFINITION = re.compile(r"\\(def|(re)?new(command|environment)|DeclareMathOperator)(?![A-Za-z])")
_BRACKETS = set("()[]{}|")


@lru_cache(maxsize=1024)
def mathml(latex: str) -> Markup:
    """The typeset formula, or its source as text where it cannot be typeset."""
    # A definition can expand to any size.
    if len(latex) <= _MAX_LENGTH and not _DEFINITION.search(latex):
        try:
            root = convert_to_element(latex, display="block")
            return Markup('<math display="block">{}</math>').format(_children(root))
        except Exception:  # The converter's errors share no base class.
            pass
    return Markup("<code>{}</code>").format(visible(latex, _MAX_LENGTH))


def _children(element: Element) -> Markup:
    return Markup("").join(map(_rebuilt, element))


def _rebuilt(element: Element) -> Markup:
    tag = element.tag if element.tag in _TOKENS | _LAYOUT else "mrow"
    kept = {
        name: value
        for name, value in element.attrib.items()
        if name in _ATTRIBUTES and _ATTRIBUTES[name].fullmatch(value)
    }
    if tag in _TOKENS and not len(element):
        text = _REFERENCE.sub(lambda match: chr(int(match[1], 16)), element.text or "")
        content = escape(visible(text))
        if tag == "mo" and text in _BRACKETS and "minsize" not in kept:
            # As in TeX, a bracket grows only after \left or \right.
            kept.setdefault("stretchy", "false")
    else:
        content = _children(element)
    attributes = "".join(f' {name}="{value}"' for name, value in kept.items())
    return Markup(f"<{tag}{attributes}>{content}</{tag}>")
