"""What all matplotlib figures share."""

from __future__ import annotations

import io
import math
import warnings
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from labels import shortened
from results import Row, devices
from styles import FONT, STYLES

WIDTH, HEADING_HEIGHT, KEY_ROW_HEIGHT = 11.4, 0.6, 0.26  # inches
NARROW = 6.4
MOST_PANELS = 12

matplotlib.rcdefaults()
matplotlib.rcParams.update(
    {
        "font.family": [FONT, "sans-serif"],
        "axes.titlesize": 10,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "grid.color": "#E4E4E4",
        "svg.fonttype": "none",
        "svg.hashsalt": "gemmlab",  # the same data gives the same file
    }
)
warnings.filterwarnings("ignore", "Glyph .* missing")


def plain(text: str, most: int = 30) -> str:
    """matplotlib reads text between dollars as a formula."""
    return shortened(text, most).replace("$", r"\$")


def marker_of(kernel: str) -> dict[str, Any]:
    style = STYLES[kernel]
    fill = "none" if style.hollow else style.colour
    return {"color": style.colour, "marker": style.marker, "markerfacecolor": fill, "linestyle": "none"}


class Chart:
    """A heading, a grid of panels, and under them a key. Each has a band of its own."""

    def __init__(
        self, name: str, heading: str, rows: list[Row], count: int, panel_height: float, width: float = WIDTH
    ) -> None:
        self.name, self.heading = name, heading
        columns = 2 if count == 4 else min(count, 3)
        lines = math.ceil(count / columns)
        self.figure = Figure(figsize=(width, HEADING_HEIGHT + lines * panel_height))
        self.panels = [self.figure.add_subplot(lines, columns, index + 1) for index in range(count)]
        self.subheading = devices(rows)

    def finish(self, kernels: list[str], has_bars: bool = False) -> Chart:
        longest = max((len(shortened(kernel)) for kernel in kernels), default=0)
        columns = int(self.figure.get_figwidth() / (0.8 + 0.09 * longest))
        key_height = KEY_ROW_HEIGHT * math.ceil(len(kernels) / columns)
        height = self.figure.get_figheight() + key_height
        self.figure.set_figheight(height)
        self.figure.tight_layout(rect=(0, key_height / height, 1, 1 - HEADING_HEIGHT / height))
        letters = int(10.5 * self.figure.get_figwidth())
        self.figure.text(0.01, 1 - 0.25 / height, plain(self.heading, letters), weight="bold")
        self.figure.text(0.01, 1 - 0.47 / height, plain(self.subheading, letters), color="#555555")
        if kernels:
            handles = [
                Patch(color=STYLES[kernel].colour) if has_bars else Line2D([], [], **marker_of(kernel))
                for kernel in kernels
            ]
            # A label that starts with an underscore would be left out.
            names = [" " + plain(kernel) for kernel in kernels]
            self.figure.legend(handles, names, loc="lower center", ncol=columns, frameon=False, borderpad=0)
        return self

    def render(self, form: str) -> bytes:
        image = io.BytesIO()
        self.figure.savefig(image, format=form, dpi=100, metadata={"Date": None} if form == "svg" else None)
        return image.getvalue()
