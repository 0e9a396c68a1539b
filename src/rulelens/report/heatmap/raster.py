"""A heatmap as PNG, quickly enough for every run of a sweep to have one."""

import struct
import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from rulelens.fairness.coverage import Coverage
from rulelens.report.heatmap.artists import Heatmap, lay_out
from rulelens.report.heatmap.lettering import line_height, write
from rulelens.report.heatmap.picture import Frame, Picture, picture_of, wrap
from rulelens.report.style import DPI, drawing
from rulelens.tables.columns import Value

_HEADING_LINES, _HEADING_SIZE = 4, 11.5  # the size is in points
_HEADING_MARGIN, _HEADING_LETTER, _LABEL_GAP = 10, 10, 7  # pixels


def heatmap_png(coverage: Coverage, favorable: Sequence[Value], classes: Sequence[Value], name: str = "") -> bytes:
    """A run's `name` is written above the picture."""
    picture = picture_of(coverage, favorable, classes)
    with drawing():
        image = _figure_for(picture.frame).image(picture)
        return _png(_heading(name, image.width), image) if name else _png(image)


def printed_heatmap_png(coverage: Coverage, favorable: Sequence[Value], classes: Sequence[Value]) -> bytes:
    """For a page: matplotlib places each letter to a fraction of a pixel, and takes ten times as long."""
    picture = picture_of(coverage, favorable, classes)
    with drawing():
        canvas, heatmap = _background(picture.frame)
        heatmap.show(picture)
        for artist in (*(mesh for mesh, _ in heatmap.layers), *heatmap.labels, *heatmap.annotations):
            heatmap.ax.draw_artist(artist)
    return _png(_image(canvas))


def _background(frame: Frame) -> tuple[FigureCanvasAgg, Heatmap]:
    """A canvas with all that the pictures in this frame have in common."""
    rows, groups = len(frame.neutral), len(frame.blanks)
    blank_heading = "\n".join(" " * frame.heading_lines)  # It keeps the axis's label in its place.
    empty = Picture(frame, ("",) * rows, (blank_heading,) * groups, ((0.0,) * groups,) * rows)
    figure = Figure(dpi=DPI)
    canvas = FigureCanvasAgg(figure)
    figure.set_visible(False)  # Seaborn would draw it all, only to see whether labels overlap.
    heatmap = Heatmap(empty, *lay_out(figure, frame))
    figure.set_visible(True)
    for artist in (*(mesh for mesh, _ in heatmap.layers), *heatmap.annotations):
        artist.set_animated(True)  # which keeps it out of the background
    canvas.draw()
    return canvas, heatmap


class _ReusedFigure:
    """Making a figure is most of a heatmap's cost, so a sweep keeps one, redraws its cells, and writes on those."""

    def __init__(self, frame: Frame) -> None:
        self.canvas, self.heatmap = _background(frame)
        self.background = self.canvas.copy_from_bbox(self.canvas.figure.bbox)
        self.heatmap.ax.set(xticks=[], yticks=[])

    def image(self, picture: Picture) -> Image.Image:
        self.heatmap.show(replace(picture, labels=(), headings=()))
        self.canvas.restore_region(self.background)
        for mesh, _ in self.heatmap.layers:
            self.heatmap.ax.draw_artist(mesh)
        image = _image(self.canvas)
        self._write(image, picture)
        return image

    def _write(self, image: Image.Image, picture: Picture) -> None:
        grid, annotations = self.heatmap.ax.bbox, self.heatmap.annotations
        left, top = grid.x0, image.height - grid.y1
        width, height = grid.width / len(picture.headings), grid.height / len(picture.labels)  # of a cell
        size = float(annotations[0].get_fontsize())
        for row, label in enumerate(picture.labels):
            write(image, label, (left - _LABEL_GAP, top + (row + 0.5) * height), size, "right")
        for column, heading in enumerate(picture.headings):
            middle = top + grid.height + _LABEL_GAP + len(heading.split("\n")) * line_height(size) / 2
            write(image, heading, (left + (column + 0.5) * width, middle), size, "center")
        for text in annotations:
            x, y = text.get_position()
            write(image, text.get_text(), (left + x * width, top + y * height), size, "center", str(text.get_color()))


_figure_for = lru_cache(maxsize=64)(_ReusedFigure)


def _image(canvas: FigureCanvasAgg) -> Image.Image:
    return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")


def _heading(name: str, width: int) -> Image.Image:
    text = wrap(name, (width - 2 * _HEADING_MARGIN) // _HEADING_LETTER, _HEADING_LINES)
    height = line_height(_HEADING_SIZE) * len(text.split("\n"))
    strip = Image.new("RGB", (width, _HEADING_MARGIN + height), "white")
    write(strip, text, (_HEADING_MARGIN, strip.height / 2), _HEADING_SIZE, "left")
    return strip


def _png(*strips: Image.Image) -> bytes:
    """The strips, one below the other.

    Pillow tries every filter on every row, which takes three times as long and gains nothing on flat colours.
    """
    pixels = np.vstack([np.asarray(strip) for strip in strips])
    height, width, _ = pixels.shape
    rows = np.pad(pixels.reshape(height, -1), ((0, 0), (1, 0)))  # A row that starts with 0 has no filter.
    header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)  # RGB of 8 bits each, not interlaced
    chunks = [b"IHDR" + header, b"IDAT" + zlib.compress(rows.tobytes(), level=1), b"IEND"]
    framed = (struct.pack(">I", len(chunk[4:])) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)
