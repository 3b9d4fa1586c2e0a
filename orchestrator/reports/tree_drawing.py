"""Trees as SVG. The viewer draws the text, so any script shows."""

import unicodedata
from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import Element, SubElement, tostring

_Node = tuple[int, int, str]
_LETTER_WIDTH = 8.5
_GAP = 14
_LEVEL = 26
_LINE = 18


def _width(text: str) -> float:
    return _LETTER_WIDTH * sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in text)


def _write(group: Element, text: str, x: float, y: float, colour: str) -> None:
    # XML cannot hold control characters.
    printable = "".join(char for char in text if unicodedata.category(char) not in ("Cc", "Cs"))
    SubElement(group, "text", x=f"{x:.1f}", y=f"{y:.1f}", fill=colour).text = printable


def _draw(words: Sequence[str], nodes: Iterable[_Node]) -> tuple[Element, float, float]:
    """Draw a tree upwards from its words, which stand at a height of 0. Also return its width and its height."""
    group = Element("g")
    ordered = sorted(nodes, key=lambda node: node[1] - node[0])
    tags = {start: label for start, end, label in ordered if end - start == 1}
    tops = {}
    width = 0.0
    for place, word in enumerate(words):
        room = max(_width(word), _width(tags.get(place, ""))) + _GAP
        _write(group, word, width + room / 2, 0, "#1d2430")
        tops[place] = (width + room / 2, -float(_LINE))
        width += room
    for start, end, label in ordered:
        children = [tops.pop(place) for place in range(start, end) if place in tops]
        x = (children[0][0] + children[-1][0]) / 2
        y = min(top for _, top in children) - (_LEVEL if end - start > 1 else _LEVEL / 3)
        path = " ".join(f"M{x:.1f} {y:.1f}L{across:.1f} {top:.1f}" for across, top in children)
        SubElement(group, "path", d=path, stroke="#5a6475", fill="none")
        if label:
            _write(group, label, x, y - 4, "#2563b8")
        tops[start] = (x, y - _LINE if label else y)
    return group, width, -min((top for _, top in tops.values()), default=0)


def trees_as_svg(trees: Iterable[tuple[Sequence[str], Iterable[_Node]]]) -> str:
    """Draw trees one under another. Each is its words and its nodes, whose labels may be empty."""
    style = {"font-family": "sans-serif", "font-size": "14", "text-anchor": "middle"}
    picture = Element("svg", style, xmlns="http://www.w3.org/2000/svg")
    SubElement(picture, "rect", width="100%", height="100%", fill="white")
    widest = 0.0
    bottom = 0.0
    for words, nodes in trees:
        group, width, height = _draw(words, nodes)
        group.set("transform", f"translate(0 {bottom + height + _GAP:.1f})")
        picture.append(group)
        widest = max(widest, width)
        bottom += height + 2 * _GAP
    picture.attrib |= {"width": f"{widest:.0f}", "height": f"{bottom:.0f}", "viewBox": f"0 0 {widest:.0f} {bottom:.0f}"}
    return tostring(picture, encoding="unicode")
