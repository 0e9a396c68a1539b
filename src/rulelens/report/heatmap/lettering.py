"""Write text on pixels from words that are drawn only once. Matplotlib draws every letter anew, at 0.1 ms each."""

import math
import re
import unicodedata
from functools import cache, lru_cache
from typing import Literal

import numpy as np
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.text import Text
from PIL import Image

from rulelens.report.fonts import fit_font
from rulelens.report.style import DPI

_PIECES = re.compile(r"[0-9]|\s|[^0-9\s]+")  # Numbers seldom repeat, but their digits do.
_RIGHT_TO_LEFT = {"R", "AL"}
_POINTS_IN_AN_INCH = 72
_LINE_PITCH, _BASELINE = 1.2, 0.95  # in font sizes; the second is from the top of a line
_OVERHANG = 3  # pixels by which a letter may stand outside of its line
_ALIGNMENTS = {"left": 0, "center": 0.5, "right": 1}


def line_height(size: float) -> int:
    """In pixels, for a size in points."""
    return round(_LINE_PITCH * size * DPI / _POINTS_IN_AN_INCH)


def write(
    image: Image.Image,
    text: str,
    at: tuple[float, float],
    size: float,
    align: Literal["left", "center", "right"],
    colour: str = "black",
) -> None:
    """The lines are aligned on the first of `at`, and their middle is at the second, in pixels from the top left."""
    lines = text.split("\n")
    x, middle = at
    top = round(middle - len(lines) * line_height(size) / 2)
    for number, line in enumerate(lines):
        ink = _line(line, size)
        left = round(x - _ALIGNMENTS[align] * (ink.width - 2 * _OVERHANG))
        image.paste(colour, (left - _OVERHANG, top + number * line_height(size) - _OVERHANG), ink)


@lru_cache(maxsize=4096)
def _line(line: str, size: float) -> Image.Image:
    # Only matplotlib can put words in order if some run from right to left.
    is_mixed = not line.isascii() and any(unicodedata.bidirectional(letter) in _RIGHT_TO_LEFT for letter in line)
    pieces = [_piece(piece, size) for piece in ([line] if is_mixed else _PIECES.findall(line))]
    width = sum(advance for _, advance in pieces)
    ink = np.zeros((line_height(size) + 2 * _OVERHANG, width + 2 * _OVERHANG), np.uint8)
    left = 0
    for own, advance in pieces:
        place = ink[:, left : left + own.shape[1]]
        np.maximum(place, own, out=place)
        left += advance
    return Image.fromarray(ink)


@lru_cache(maxsize=4096)
def _piece(piece: str, size: float) -> tuple[np.ndarray, int]:
    """How dark each pixel is, and how far along the next piece starts."""
    text = Text(text=piece, size=size)
    fit_font(text)
    font = text.get_fontproperties()

    def width(words: str) -> float:
        return _ruler().get_text_width_height_descent(words, font, False)[0]

    advance = max(round(width(f"|{piece}|") - width("||")), 0)  # Alone, a piece is only as wide as its ink.
    renderer = RendererAgg(advance + 2 * _OVERHANG, line_height(size) + 2 * _OVERHANG, DPI)
    baseline = _OVERHANG + math.floor(_BASELINE * size * DPI / _POINTS_IN_AN_INCH)
    renderer.draw_text(renderer.new_gc(), _OVERHANG, baseline, piece, font, 0)
    return np.array(renderer.buffer_rgba())[:, :, 3].copy(), advance


@cache
def _ruler() -> RendererAgg:
    return RendererAgg(1, 1, DPI)
