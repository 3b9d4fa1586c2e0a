"""Fonts for the letters that matplotlib's own font lacks, such as those of Chinese and Japanese."""

from contextlib import suppress
from functools import cache

from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.text import Text

# It has a box for every letter.
_PLACEHOLDER = "Last Resort"


@cache
def _letters_of(font_file: str) -> frozenset[str]:
    with suppress(OSError, RuntimeError):  # matplotlib's list may have a font that has been removed since
        return frozenset(map(chr, get_font(font_file).get_charmap()))
    return frozenset()


def uncommon_letters(figure: Figure) -> set[str]:
    """Return the letters of a figure that the default font lacks."""
    letters = {letter for text in figure.findobj(Text) for letter in text.get_text() if letter.isprintable()}
    return letters - _letters_of(findfont(FontProperties()))


def add_fonts(figure: Figure, letters: set[str]) -> bool:
    """Let the figure's texts fall back on installed fonts that have `letters`. Return whether all were found."""
    families = []
    for font in sorted(fontManager.ttflist, key=lambda font: ("Sans" not in font.name, font.name)):
        if letters and not font.name.startswith(_PLACEHOLDER) and letters & _letters_of(font.fname):
            families.append(font.name)
            letters = letters - _letters_of(font.fname)
    for text in figure.findobj(Text) if families else ():
        text.set_fontfamily([*text.get_fontfamily(), *families])
    return not letters
