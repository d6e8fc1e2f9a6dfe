"""The heat map and the scatter plots, and which charts a run gets."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

import bars
import estimates
import inputs
import ladder
import workloads
from chart import MOST_PANELS, Chart, marker_of, plain
from labels import Axis, log_axis, number, slug, time_tick_label, times
from results import Row, Run, grouped, in_first_cache, unique
from styles import BASELINES, featured, ratio_colours

MOST_ACROSS, MOST_DOWN = 12, 40
ROOF_DASHES = ("-", "--", ":", "-.")


def set_log_axes(panel: Axes, x: Axis, y: Axis) -> None:
    panel.set(xscale="log", yscale="log", xlim=(x.low, x.high), ylim=(y.low, y.high))
    panel.set(xlabel=x.title, ylabel=y.title, axisbelow=True)
    panel.set_xticks(list(x.ticks), list(x.ticks.values()))
    panel.set_yticks(list(y.ticks), list(y.ticks.values()))
    panel.minorticks_off()
    panel.grid()


def by_group(rows: list[Row]) -> list[list[Row]]:
    return list(grouped(rows, lambda row: row.group).values())[:MOST_PANELS]


def lowest_first(rows: list[Row], key: Callable[[Row], str], most: int) -> list[str]:
    return unique(map(key, sorted(rows, key=lambda row: row.ratio)))[:most]


def heat_map(rows: list[Row]) -> Chart:
    """A few shapes stand across, by size. Many go down, the lowest ratio first, so no loss is cut off."""

    def line_of(row: Row) -> str:
        return f"{row.kernel}, {row.group}"

    kernels = featured(row.kernel for row in rows)
    shown = [row for row in rows if row.kernel in kernels and row.kernel not in BASELINES] or rows
    cases = unique(row.case for row in sorted(shown, key=lambda row: row.size))
    lines = unique(map(line_of, sorted(shown, key=lambda row: row.kernel != "best")))
    heading = f"Times as fast as cuBLAS, {rows[0].cache} cache: green is faster, pink slower"
    if len(cases) <= MOST_ACROSS:
        across, down = cases, lines
        across_names = [
            plain(case, 50).replace("x", "\nx").replace(":", "\n").replace(" ", "\n") for case in cases
        ]
    else:
        heading += f" (the lowest {MOST_DOWN} of {len(cases)} shapes)" * (len(cases) > MOST_DOWN)
        kept = lowest_first(shown, line_of, MOST_ACROSS)
        across = [line for line in lines if line in kept]
        down = lowest_first(shown, lambda row: row.case, MOST_DOWN)
        across_names = [
            "\n".join(plain(word, max(12, 90 // len(across))) for word in line.split()) for line in across
        ]

    height = (
        (0.4 if down is lines else 0.26) * len(down)
        + 0.2 * max(name.count("\n") for name in across_names)
        + 0.6
    )
    chart = Chart(f"heat_map_{slug(rows[0].cache)}", heading, rows, 1, height)
    panel = chart.panels[0]
    for row in shown:
        column, line = (row.case, line_of(row)) if down is lines else (line_of(row), row.case)
        if column in across and line in down:
            x, y = across.index(column), down.index(line)
            background, ink = ratio_colours(row.ratio)
            panel.add_patch(Rectangle((x - 0.5, y - 0.5), 1, 1, facecolor=background, edgecolor="white"))
            panel.text(x, y, times(row.ratio), color=ink, ha="center", va="center", in_layout=False)
    panel.set(xlim=(-0.5, len(across) - 0.5), ylim=(len(down) - 0.5, -0.5), frame_on=False)
    panel.set_xticks(range(len(across)), across_names)
    panel.set_yticks(range(len(down)), [plain(name, 40) for name in down])
    panel.tick_params(length=0, labeltop=True, labelbottom=False)
    return chart.finish([])


def draw_roofs(panel: Axes, rows: list[Row], x: Axis) -> None:
    bandwidth = rows[0].peak_gbps
    roofs = sorted(grouped(rows, lambda row: row.peak_gflops).items(), reverse=True)
    for (peak, own), dash in zip(roofs, ROOF_DASHES, strict=False):
        corners = sorted([x.low, peak / bandwidth, x.high])
        name = f"{plain(own[0].arithmetic, 16)}: {number(peak / 1e3)}"
        heights = [min(peak, bandwidth * corner) / 1e3 for corner in corners]
        panel.plot(corners, heights, color="#555555", linestyle=dash, linewidth=1, label=" " + name)
    panel.legend(loc="lower right", fontsize=9, title="limit, TFLOP/s", title_fontsize=9)


def roofline(rows: list[Row]) -> Chart:
    kernels = featured(row.kernel for row in rows)
    groups = by_group([row for row in rows if row.kernel in kernels])
    heading = f"Roofline, {rows[0].cache} cache: the slope is memory, {number(rows[0].peak_gbps)} GB/s"
    chart = Chart("roofline", heading, rows, len(groups), 3.2)
    for panel, own in zip(chart.panels, groups, strict=True):
        x = log_axis("operations a byte", (row.intensity for row in own), most=6)
        y = log_axis("TFLOP/s", (value / 1e3 for row in own for value in (row.rate, row.peak_gflops)))
        draw_roofs(panel, own, x)
        for kernel, points in grouped(own, lambda row: row.kernel).items():
            panel.plot(
                [row.intensity for row in points], [row.rate / 1e3 for row in points], **marker_of(kernel)
            )
        set_log_axes(panel, x, y)
        panel.set_title(plain(own[0].group))
    return chart.finish(kernels)


def largest_common_case(rows: list[Row]) -> list[Row]:
    """The largest case that at least half of the kernels finished; a square one if there is any."""
    cases = list(grouped(rows, lambda row: row.case).values())
    most = max(map(len, cases))
    return max(cases, key=lambda own: (2 * len(own) >= most, own[0].square, own[0].size))


def error_against_speed(rows: list[Row]) -> Chart:
    kernels = featured(row.kernel for row in rows)
    cases = [largest_common_case(own) for own in by_group([row for row in rows if row.kernel in kernels])]
    heading = f"Error against speed, {rows[0].cache} cache: low and to the right is better"
    chart = Chart("error_against_speed", heading, rows, len(cases), 3.2)
    for panel, own in zip(chart.panels, cases, strict=True):
        for row in own:
            panel.plot(row.rate / 1e3, row.error, markersize=7, **marker_of(row.kernel))
        x = log_axis("TFLOP/s", (row.rate / 1e3 for row in own), most=6)
        set_log_axes(panel, x, log_axis("relative error", (row.error for row in own)))
        panel.set_title(plain(f"{own[0].group} at {own[0].case}"))
    return chart.finish(unique(row.kernel for own in cases for row in own))


def predicted_against_measured(rows: list[Row]) -> Chart:
    groups = by_group(rows)
    heading = (
        f"Predicted against measured, {rows[0].cache} cache: the band is within {estimates.CLOSE - 1:.0%}"
    )
    chart = Chart("estimates", heading, rows, len(groups), 3.2)
    for panel, own in zip(chart.panels, groups, strict=True):
        both = [us for row in own for us in (row.time_us, row.estimate_us)]
        x, y = (log_axis(title, both, 5, time_tick_label) for title in ("measured", "predicted"))
        edges = ([x.low * factor, x.high * factor] for factor in (1 / estimates.CLOSE, estimates.CLOSE))
        panel.fill_between([x.low, x.high], *edges, color="#DDDDDD", linewidth=0)
        for kernel, points in grouped(own, lambda row: row.kernel).items():
            measured, predicted = [row.time_us for row in points], [row.estimate_us for row in points]
            panel.plot(measured, predicted, markersize=4, **marker_of(kernel))
        set_log_axes(panel, x, y)
        panel.set_title(plain(own[0].group))
    return chart.finish(unique(row.kernel for row in rows))


def charts_of(run: Run) -> Iterator[tuple[str, Chart]]:
    """Each chart that the run has data for, with the section of the page that it belongs in."""
    if rungs := ladder.rungs(run):
        yield "ladder", bars.ladder_bars(rungs)
    for index, (first, *_) in enumerate(workloads.by_list(run.rows)[:MOST_PANELS]):
        yield f"workload {index}", bars.workload_bars(first, index)
    if classes := inputs.charted(run):
        yield "inputs", bars.inputs_bars(classes)
    gemm = inputs.main_products(run.timed("gemm"))
    for rows in grouped((row for row in gemm if row.ratio > 0), lambda row: row.cache).values():
        yield "heat map", heat_map(rows)
    gemm = [row for row in gemm if row.rate > 0]
    limited = [row for row in gemm if row.intensity > 0 and row.peak_gflops > 0 and row.peak_gbps > 0]
    for section, draw, rows in (
        ("roofline", roofline, limited),
        ("error", error_against_speed, [row for row in gemm if row.error > 0]),
        ("estimates", predicted_against_measured, estimates.predicted(run.timed("gemm"))),
        ("step", bars.step_bars, run.timed("step")),
    ):
        if rows:
            yield section, draw(in_first_cache(rows))
