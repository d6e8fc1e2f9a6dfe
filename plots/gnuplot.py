"""Hands a figure to curves.gp, as CSV with tabs between the cells."""

from __future__ import annotations

import math
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from labels import Axis, shortened
from styles import FONT, Style

SCRIPT = Path(__file__).resolve().with_name("curves.gp")
POINT_TYPES = {"+": 1, "x": 2, "s": 5, "o": 7, "^": 9, "v": 11, "D": 13, "p": 15}  # one less is hollow
NARROW, WIDE, HEADING_HEIGHT, HEIGHT_ABOVE_KEY = 800, 1160, 46, 350
LETTER_WIDTH, KEY_SAMPLE_WIDTH, KEY_ROW_HEIGHT = 8.5, 50, 20
TEXT_HEIGHT = 24

# gnuplot's CSV reader cannot escape these two, so it gets look-alikes.
LOOK_ALIKES = str.maketrans({'"': "\N{DOUBLE PRIME}", "\\": "\N{SET MINUS}"})


@dataclass
class Series:
    name: str
    style: Style
    points: list[tuple[float, float]]


@dataclass
class Panel:
    title: str
    x: Axis
    y: Axis
    series: list[Series]
    joined: bool = True


@dataclass
class Curves:
    name: str  # of the file
    heading: str
    subheading: str
    panels: list[Panel]

    @property
    def columns(self) -> int:
        return 2 if len(self.panels) == 4 else min(len(self.panels), 3)

    @property
    def width(self) -> int:
        return NARROW if self.columns <= 2 else WIDE

    def key_rows(self, panel: Panel) -> int:
        longest = max(len(shortened(series.name)) for series in panel.series)
        room = self.width / self.columns - 20
        columns = max(1, int(room / (KEY_SAMPLE_WIDTH + LETTER_WIDTH * longest)))
        return math.ceil(len(panel.series) / columns)


class GnuplotError(Exception):
    pass


def csv_line(cells: Iterable[object]) -> str:
    return "\t".join(f'"{str(cell).translate(LOOK_ALIKES) or " "}"' for cell in cells) + "\n"


def axis_cells(axis: Axis) -> list[object]:
    ticks = " ".join(f"{label} {place}" for place, label in axis.ticks.items())
    return [axis.title, axis.low, axis.high, int(axis.logarithmic), ticks]


def write_data(figure: Curves, folder: Path) -> None:
    panels: list[str] = []
    lines: list[str] = []
    blocks: list[str] = []
    headings = [shortened(text, figure.width // 9) for text in (figure.heading, figure.subheading)]
    for panel in figure.panels:
        span = [len(lines), len(lines) + len(panel.series) - 1, figure.key_rows(panel)]
        cells = [*headings, shortened(panel.title), *span, *axis_cells(panel.x), *axis_cells(panel.y)]
        panels.append(csv_line(cells))
        for series in panel.series:
            style = series.style
            looks = [style.colour, POINT_TYPES[style.marker] - style.hollow, style.dash, style.width]
            lines.append(csv_line([shortened(series.name), *looks, int(panel.joined)]))
            blocks.append("".join(f"{x}\t{y}\n" for x, y in sorted(series.points)) + "\n\n")
    for name, parts in (("panels", panels), ("series", lines), ("points", blocks)):
        (folder / f"{name}.csv").write_text("".join(parts), encoding="utf-8")


def render(figure: Curves, form: str) -> bytes:
    """`form` is svg, png or text."""
    key_height = KEY_ROW_HEIGHT * max(map(figure.key_rows, figure.panels)) + 10
    band = HEIGHT_ABOVE_KEY + key_height
    height = HEADING_HEIGHT + math.ceil(len(figure.panels) / figure.columns) * band
    size = [figure.width, height, key_height, figure.columns, band]
    if form == "text":
        size = [max(60, min(shutil.get_terminal_size().columns, 120)), TEXT_HEIGHT, 0, 1, 0]
    with tempfile.TemporaryDirectory() as folder:
        write_data(figure, Path(folder))
        done = subprocess.run(
            ["gnuplot", "--default-settings", "-c", SCRIPT, form, *map(str, size)],
            cwd=folder,
            env={**os.environ, "LC_ALL": "C.UTF-8"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
        )
    if done.returncode != 0:
        raise GnuplotError(f"gnuplot failed on {figure.name}: {done.stderr.decode(errors='replace').strip()}")
    if form != "svg":
        return done.stdout
    # gnuplot cannot name a second font, and a browser that lacks the first would take one with serifs.
    return done.stdout.replace(f'font-family="{FONT}"'.encode(), f'font-family="{FONT}, sans-serif"'.encode())
