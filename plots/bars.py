"""The bar charts."""

from __future__ import annotations

from dataclasses import dataclass

from matplotlib.axes import Axes

import inputs
from chart import MOST_PANELS, NARROW, Chart, plain
from labels import duration, number, times
from results import Row, grouped, unique
from styles import BASELINES, STYLES
from tables import by_size
from workloads import Product, Workload

LONGEST_STEP_BAR = 30  # times the shortest
COSTLIEST_SHOWN, LOWEST_SHOWN = 20, 5


@dataclass
class Bar:
    place: float
    length: float
    kernel: str
    label: str
    is_cut_short: bool = False


def draw_bars(panel: Axes, bars: list[Bar], names: list[str], room: float, thickness: float = 0.7) -> None:
    """Each bar has its figure beside it, so there is no axis. `room` is the panel's width in longest bars."""
    colours = [STYLES[bar.kernel].colour for bar in bars]
    drawn = panel.barh([bar.place for bar in bars], [bar.length for bar in bars], thickness, color=colours)
    for shape, bar in zip(drawn, bars, strict=True):
        if bar.is_cut_short:
            shape.set(hatch="//", edgecolor="white")
    panel.bar_label(drawn, [plain(bar.label, 60) for bar in bars], padding=3)
    panel.set_yticks(range(len(names)), names)
    panel.set(xlim=(0, room * max(bar.length for bar in bars)), ylim=(len(names) - 0.4, -0.6), xticks=[])
    panel.tick_params(length=0)
    panel.spines["bottom"].set_visible(False)


def ladder_bars(rungs: list[Row]) -> Chart:
    like = rungs[0]
    heading = f"The ladder: {like.group} at {like.case}, {like.cache} cache. Longer is faster"
    chart = Chart("ladder", heading, rungs, 1, 0.3 + 0.33 * len(rungs), NARROW)
    bars = [
        Bar(place, row.rate, row.kernel, f"{number(row.rate / 1e3)} TFLOP/s, {duration(row.time_us)}")
        for place, row in enumerate(rungs)
    ]
    draw_bars(chart.panels[0], bars, [plain(row.kernel, 20) for row in rungs], room=1.65)
    return chart.finish([])


def costliest_and_lowest(workload: Workload) -> list[Product]:
    compared = sorted((product for product in workload.products if product.ratio > 0), key=lambda p: p.ratio)
    kept = {id(product) for product in workload.products[:COSTLIEST_SHOWN] + compared[:LOWEST_SHOWN]}
    return [product for product in workload.products if id(product) in kept]


def workload_bars(workload: Workload, index: int) -> Chart:
    products = costliest_and_lowest(workload)
    rows = [product.today for product in products]
    chart_name = "workload" + f"_{index + 1}" * (index > 0)
    chart = Chart(
        chart_name, f"Where the time goes: {workload.title}", rows, 1, 0.4 + 0.5 * len(rows), NARROW
    )
    if len(products) < len(workload.products):
        chart.subheading += f". The costliest and the worst of {len(workload.products)}"
    bars = []
    for place, product in enumerate(products):
        share = f"{duration(product.today_us)}, {workload.share_of(product)}"
        kernel = "cublas" if product.today.kernel in BASELINES else product.today.kernel
        bars.append(Bar(place - 0.21 * bool(product.rival), product.today_us, kernel, share))
        if rival := product.rival:
            us = rival.calls * rival.time_us
            bars.append(Bar(place + 0.21, us, rival.kernel, f"{duration(us)}, {times(product.ratio)}"))
    names = [
        "\n".join(plain(text, 28) for text in (row.name, workload.shape_of(row)) if text) for row in rows
    ]
    draw_bars(chart.panels[0], bars, names, room=1.55, thickness=0.38)
    return chart.finish(unique(bar.kernel for bar in bars), has_bars=True)


def inputs_bars(rows: list[Row]) -> Chart:
    like, cases = rows[0], grouped(by_size(rows), lambda row: row.case)
    classes = unique(row.inputs for row in rows)
    heading = f"{like.kernel} on each kind of data, {like.type}, {like.cache} cache: times as fast as cuBLAS"
    chart = Chart("inputs", heading, rows, len(cases), 0.6 + 0.26 * len(classes))
    chart.subheading += ". The dashed line is cuBLAS"
    for panel, (case, own) in zip(chart.panels, cases.items(), strict=True):
        bars = [
            Bar(classes.index(row.inputs), row.ratio, row.kernel, inputs.ratio_and_fallback(row))
            for row in own
        ]
        names = [plain(name, 22) if panel is chart.panels[0] else "" for name in classes]
        draw_bars(panel, bars, names, room=1)
        panel.set_xlim(0, (1.2 + 0.25 * len(cases)) * max(1, *(row.ratio for row in rows)))
        panel.axvline(1, color=STYLES["cublas"].colour, linestyle="--", linewidth=1, zorder=1)
        for label in panel.texts:
            label.set_bbox({"facecolor": "white", "edgecolor": "none", "pad": 0.5})
        panel.set_title(plain(case), loc="left")
    return chart.finish([])


def step_bars(rows: list[Row]) -> Chart:
    cases = list(grouped(rows, lambda row: (row.group, row.case)).values())[:MOST_PANELS]
    heading = f"One training step, {rows[0].cache} cache: shorter is faster; a striped bar is cut short"
    chart = Chart("step", heading, rows, len(cases), 0.8 + 0.3 * max(map(len, cases)))
    for panel, own in zip(chart.panels, cases, strict=True):
        fastest = min(row.time_us for row in own)
        longest = 1.2 * max(row.time_us for row in own if row.time_us <= LONGEST_STEP_BAR * fastest)
        bars = [
            Bar(place, min(row.time_us, longest), row.kernel, duration(row.time_us), row.time_us > longest)
            for place, row in enumerate(own)
        ]
        draw_bars(panel, bars, [plain(row.kernel, 20) for row in own], room=1.5)
        panel.set_title(f"{plain(own[0].group, 20)}, batch {own[0].case}", loc="left")
    return chart.finish([])
