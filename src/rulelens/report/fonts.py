"""Find fonts for names in scripts that the usual font lacks."""

from contextlib import suppress
from functools import cache, lru_cache

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

_REGULAR = 400  # the weight of a font that is neither light nor bold


def fit_font(text: Text) -> None:
    """Give a text the fonts of this machine that it needs, after its own."""
    own = font_manager.findfont(text.get_fontproperties())
    characters = (character for character in text.get_text() if not character.isascii())
    lacking = [character for character in dict.fromkeys(characters) if not _has(own, character)]
    if families := [family for family in map(_family_with, lacking) if family]:
        text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *families])))


@cache
def _family_with(character: str) -> str | None:
    return next((font.name for font in _installed() if _has(font.fname, character)), None)


def _has(path: str, character: str) -> bool:
    font = _opened(path)
    return font is not None and font.get_char_index(ord(character)) != 0


@lru_cache(maxsize=8)  # Each holds its file open.
def _opened(path: str) -> FT2Font | None:
    try:
        return FT2Font(path)
    except OSError, RuntimeError:  # The file has gone, or is damaged.
        return None


@cache
def _installed() -> list[font_manager.FontEntry]:
    """The machine's fonts, plain and sans-serif ones first. Matplotlib's own list lacks any that are newer than it."""
    manager, paths = font_manager.fontManager, set(font_manager.findSystemFonts())
    for path in paths - {font.fname for font in manager.ttflist}:
        with suppress(OSError, RuntimeError):  # such as a bitmap font, which cannot be scaled
            manager.addfont(path)
    fonts = [font for font in manager.ttflist if font.fname in paths]
    return sorted(
        fonts, key=lambda font: (font.style != "normal", font.weight != _REGULAR, "Sans" not in font.name, font.name)
    )
