"""The figures that are not curves, drawn with matplotlib."""

from __future__ import annotations

import io
import math
import warnings
from collections.abc import Iterator
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from labels import Axis, log_axis, number, shortened, slug, times
from results import Row, Run, devices, grouped, unique
from styles import BASELINES, FONT, STYLES, featured, ratio_colours

WIDTH, HEADING_HEIGHT, KEY_ROW_HEIGHT = 11.4, 0.6, 0.26  # inches
MOST_PANELS, MOST_COLUMNS = 12, 12
LONGEST_BAR = 30  # times the shortest
ROOF_DASHES = ("-", "--", ":", "-.")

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

    def __init__(self, name: str, heading: str, rows: list[Row], count: int, panel_height: float) -> None:
        self.name, self.heading = name, heading
        columns = 2 if count == 4 else min(count, 3)
        lines = math.ceil(count / columns)
        self.figure = Figure(figsize=(WIDTH, HEADING_HEIGHT + lines * panel_height))
        self.panels = [self.figure.add_subplot(lines, columns, index + 1) for index in range(count)]
        self.subheading = devices(rows)

    def finish(self, kernels: list[str]) -> Chart:
        longest = max((len(shortened(kernel)) for kernel in kernels), default=0)
        columns = int(WIDTH / (0.8 + 0.09 * longest))
        key_height = KEY_ROW_HEIGHT * math.ceil(len(kernels) / columns)
        height = self.figure.get_figheight() + key_height
        self.figure.set_figheight(height)
        self.figure.tight_layout(rect=(0, key_height / height, 1, 1 - HEADING_HEIGHT / height))
        self.figure.text(0.01, 1 - 0.25 / height, plain(self.heading, 110), weight="bold")
        self.figure.text(0.01, 1 - 0.47 / height, plain(self.subheading, 110), color="#555555")
        if kernels:
            handles = [Line2D([], [], **marker_of(kernel)) for kernel in kernels]
            # A label that starts with an underscore would be left out.
            names = [" " + plain(kernel) for kernel in kernels]
            self.figure.legend(handles, names, loc="lower center", ncol=columns, frameon=False, borderpad=0)
        return self

    def render(self, form: str) -> bytes:
        image = io.BytesIO()
        self.figure.savefig(image, format=form, dpi=100, metadata={"Date": None} if form == "svg" else None)
        return image.getvalue()


def set_log_axes(panel: Axes, x: Axis, y: Axis) -> None:
    panel.set(xscale="log", yscale="log", xlim=(x.low, x.high), ylim=(y.low, y.high))
    panel.set(xlabel=x.title, ylabel=y.title, axisbelow=True)
    panel.set_xticks(list(x.ticks), list(x.ticks.values()))
    panel.set_yticks(list(y.ticks), list(y.ticks.values()))
    panel.minorticks_off()
    panel.grid()


def in_first_cache(rows: list[Row]) -> list[Row]:
    return [row for row in rows if row.cache == rows[0].cache]


def by_group(rows: list[Row]) -> list[list[Row]]:
    return list(grouped(rows, lambda row: row.group).values())[:MOST_PANELS]


def heat_map(rows: list[Row]) -> Chart:
    kernels = featured(row.kernel for row in rows)
    shown = [row for row in rows if row.kernel in kernels and row.kernel not in BASELINES] or rows
    if any(row.square for row in shown):
        shown = [row for row in shown if row.square]
    cases = unique(row.case for row in sorted(shown, key=lambda row: row.size))
    heading = f"Times as fast as cuBLAS, {rows[0].cache} cache: blue is faster, orange slower"
    if len(cases) > MOST_COLUMNS:
        heading += f" ({MOST_COLUMNS} of {len(cases)} shapes)"
        cases = [cases[index * (len(cases) - 1) // (MOST_COLUMNS - 1)] for index in range(MOST_COLUMNS)]
    shown = sorted((row for row in shown if row.case in cases), key=lambda row: row.kernel != "best")
    lines = grouped(shown, lambda row: f"{plain(row.kernel)}, {plain(row.group)}")

    column_names = [case.replace("x", "\nx").replace(":", "\n") for case in cases]
    height = 0.4 * len(lines) + 0.2 * max(name.count("\n") for name in column_names) + 0.6
    chart = Chart(f"heat_map_{slug(rows[0].cache)}", heading, rows, 1, height)
    panel = chart.panels[0]
    for y, own in enumerate(lines.values()):
        for row in own:
            x = cases.index(row.case)
            background, ink = ratio_colours(row.ratio)
            panel.add_patch(Rectangle((x - 0.5, y - 0.5), 1, 1, facecolor=background, edgecolor="white"))
            panel.text(x, y, times(row.ratio), color=ink, ha="center", va="center", in_layout=False)
    panel.set(xlim=(-0.5, len(cases) - 0.5), ylim=(len(lines) - 0.5, -0.5), frame_on=False)
    panel.set_xticks(range(len(cases)), [plain(name, 50) for name in column_names])
    panel.set_yticks(range(len(lines)), list(lines))
    panel.tick_params(length=0)
    return chart.finish([])


def draw_roofs(panel: Axes, rows: list[Row], x: Axis) -> None:
    bandwidth = rows[0].peak_gbps
    roofs = sorted(grouped(rows, lambda row: row.peak_gflops).items(), reverse=True)
    for (peak, own), dash in zip(roofs, ROOF_DASHES, strict=False):
        corners = sorted([x.low, peak / bandwidth, x.high])
        name = f"{plain(own[0].arithmetic, 16)}: {number(peak)}"
        heights = [min(peak, bandwidth * corner) for corner in corners]
        panel.plot(corners, heights, color="#555555", linestyle=dash, linewidth=1, label=" " + name)
    panel.legend(loc="lower right", fontsize=9, title="limit, GFLOP/s", title_fontsize=9)


def roofline(rows: list[Row]) -> Chart:
    kernels = featured(row.kernel for row in rows)
    groups = by_group([row for row in rows if row.kernel in kernels])
    heading = f"Roofline, {rows[0].cache} cache: the slope is memory, {number(rows[0].peak_gbps)} GB/s"
    chart = Chart("roofline", heading, rows, len(groups), 3.2)
    for panel, own in zip(chart.panels, groups, strict=True):
        x = log_axis("operations a byte", (row.intensity for row in own), most=6)
        y = log_axis("GFLOP/s", (value for row in own for value in (row.rate, row.peak_gflops)))
        draw_roofs(panel, own, x)
        for kernel, points in grouped(own, lambda row: row.kernel).items():
            panel.plot([row.intensity for row in points], [row.rate for row in points], **marker_of(kernel))
        set_log_axes(panel, x, y)
        panel.set_title(plain(own[0].group))
    return chart.finish(kernels)


def largest_common_case(rows: list[Row]) -> list[Row]:
    """The largest case that at least half of the kernels finished; a square one if there is any."""
    cases = list(grouped(rows, lambda row: row.case).values())
    most = max(map(len, cases))
    return max(cases, key=lambda own: (2 * len(own) >= most, own[0].square, own[0].size))


def error_against_speed(rows: list[Row]) -> Chart:
    cases = [largest_common_case(own) for own in by_group(rows)]
    heading = f"Error against speed, {rows[0].cache} cache: low and to the right is better"
    chart = Chart("error_against_speed", heading, rows, len(cases), 3.2)
    for panel, own in zip(chart.panels, cases, strict=True):
        for row in own:
            panel.plot(row.rate, row.error, markersize=7, **marker_of(row.kernel))
        x = log_axis("GFLOP/s", (row.rate for row in own), most=6)
        set_log_axes(panel, x, log_axis("relative error", (row.error for row in own)))
        panel.set_title(plain(f"{own[0].group} at {own[0].case}"))
    return chart.finish(unique(row.kernel for own in cases for row in own))


def step_bars(rows: list[Row]) -> Chart:
    cases = list(grouped(rows, lambda row: (row.group, row.case)).values())[:MOST_PANELS]
    heading = f"One training step, {rows[0].cache} cache: microseconds; a striped bar is cut short"
    chart = Chart("step", heading, rows, len(cases), 0.8 + 0.3 * max(map(len, cases)))
    for panel, own in zip(chart.panels, cases, strict=True):
        fastest = min(row.time_us for row in own)
        longest = max(row.time_us for row in own if row.time_us <= LONGEST_BAR * fastest)
        lengths = [min(row.time_us, 1.2 * longest) for row in own]
        bars = panel.barh(range(len(own)), lengths, 0.7, color=[STYLES[row.kernel].colour for row in own])
        for bar, row in zip(bars, own, strict=True):
            if row.time_us > 1.2 * longest:
                bar.set(hatch="//", edgecolor="white")
        panel.bar_label(bars, [number(row.time_us) for row in own], padding=3)
        panel.set_yticks(range(len(own)), [plain(row.kernel, 20) for row in own])
        panel.set(xlim=(0, 1.45 * max(lengths)), ylim=(len(own) - 0.4, -0.6), xticks=[])
        panel.spines["bottom"].set_visible(False)
        panel.set_title(f"{plain(own[0].group, 20)}, batch {own[0].case}", loc="left")
    return chart.finish([])


def charts_of(run: Run) -> Iterator[tuple[str, Chart]]:
    """Each chart that the run has data for, with the section of the page that it belongs in."""
    gemm = run.timed("gemm")
    for rows in grouped((row for row in gemm if row.ratio > 0), lambda row: row.cache).values():
        yield "heat map", heat_map(rows)
    gemm = [row for row in gemm if row.rate > 0]
    limited = [row for row in gemm if row.intensity > 0 and row.peak_gflops > 0 and row.peak_gbps > 0]
    inexact = [row for row in gemm if row.error > 0]
    for section, draw, rows in (
        ("roofline", roofline, limited),
        ("error", error_against_speed, inexact),
        ("step", step_bars, run.timed("step")),
    ):
        if rows:
            yield section, draw(in_first_cache(rows))
