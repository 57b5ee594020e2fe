"""Fonts for names in scripts that matplotlib's own font lacks."""

from functools import cache

from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.text import Text

_OWN = "DejaVu Sans"
_PLACEHOLDER = "Last Resort"  # It has a box for every character.


@cache
def family_with(character: str) -> str | None:
    """The name of an installed upright font that has this character, if there is one."""
    if character.isascii():
        return _OWN
    fonts = [font for font in font_manager.fontManager.ttflist if (font.style, font.weight) == ("normal", 400)]
    for font in sorted(fonts, key=lambda font: (font.name != _OWN, "Sans" not in font.name, font.name)):
        if not font.name.startswith(_PLACEHOLDER) and font_manager.get_font(font.fname).get_char_index(ord(character)):
            return font.name
    return None


def add_fonts(artist: Artist) -> None:
    """Let each of its texts fall back on the fonts that its characters need."""
    for text in artist.findobj(Text):
        if needed := sorted({family_with(character) or _OWN for character in text.get_text()} - {_OWN}):
            text.set_fontfamily([*text.get_fontfamily(), *needed])
