"""Which curves a run gets: speed against size, the reductions and the learning curve."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from gnuplot import Curves, Panel, Series
from inputs import main_products
from labels import linear_axis, log_axis, shortened, size_axis, slug, tick_label, time_tick_label
from results import KINDS, Epoch, Row, Run, devices, grouped
from styles import MOST_IN_ONE_PANEL, STYLES, Style, families, featured

TRAIN_STYLE, TEST_STYLE = Style("#555555", "o", hollow=True, dash=2), Style("#7B3294", "s", width=2)


@dataclass(frozen=True)
class Metric:
    name: str
    heading: str
    axis: str
    of: Callable[[Row], float]
    tick: Callable[[float], str] = tick_label


def ratio_metric(kind: str) -> Metric:
    baseline = KINDS[kind].baseline
    return Metric(
        "ratio", f"speed relative to {baseline}", f"times as fast as {baseline}", lambda row: row.ratio
    )


TIME = Metric("time", "time", "time of a call", lambda row: row.time_us, time_tick_label)
RATE = Metric("gflops", "speed", "TFLOP/s", lambda row: row.rate / 1e3)
BANDWIDTH = Metric("gbps", "bandwidth", "GB/s", lambda row: row.rate)


def series_of(rows: list[Row], metric: Metric) -> dict[str, Series]:
    by_kernel = grouped((row for row in rows if metric.of(row) > 0), lambda row: row.kernel)
    return {
        kernel: Series(kernel, STYLES[kernel], [(row.size, metric.of(row)) for row in own])
        for kernel, own in by_kernel.items()
    }


def panel_of(title: str, series: list[Series], rows: list[Row], metric: Metric) -> Panel:
    """Shapes that are not square are left as points: two of the same work are not neighbours."""
    y = log_axis(metric.axis, (y for line in series for _, y in line.points), label=metric.tick)
    if rows[0].kind == "gemm" and not rows[0].square:
        x = log_axis("cube root of the multiplications", (row.size for row in rows), most=6)
        return Panel(title, x, y, series, joined=False)
    across, letters = KINDS[rows[0].kind].size_axis, 34 if rows[0].square else 23
    return Panel(title, size_axis(across, {row.size: row.case for row in rows}, letters), y, series)


def gemm_key(row: Row) -> tuple[str, str, bool]:
    return row.group, row.cache, row.square


def gemm_name(like: Row, metric: Metric) -> str:
    return f"{'gemm' if like.square else 'shapes'}_{slug(like.group)}_{slug(like.cache)}_{metric.name}"


def gemm_curves(rows: list[Row]) -> Iterator[Curves]:
    for own in grouped(rows, gemm_key).values():
        like = own[0]
        for metric in (ratio_metric("gemm"), RATE, TIME):
            series = series_of(own, metric)
            if not series:
                continue
            panels = [
                panel_of(title, [series[name] for name in names], own, metric)
                for title, names in families(series).items()
            ]
            heading = f"{like.group}, {like.cache} cache: {metric.heading}"
            yield Curves(gemm_name(like, metric), heading, devices(own), panels)


def reduce_curves(rows: list[Row]) -> Iterator[Curves]:
    for index, (cache, own) in enumerate(grouped(rows, lambda row: row.cache).items()):
        # The CPU's loop would flatten the GPU's ratios.
        on_gpu = [row for row in own if not math.isnan(row.share)]
        for metric, suffix, shown in ((BANDWIDTH, "", own), (ratio_metric("reduce"), "_ratio", on_gpu)):
            panels = [
                panel_of(group, list(series.values()), of_group, metric)
                for group, of_group in grouped(shown, lambda row: row.group).items()
                if (series := series_of(of_group, metric))
            ]
            if panels:
                name = "reduce" + (f"_{slug(cache)}" if index else "") + suffix
                yield Curves(name, f"Reductions, {cache} cache: {metric.heading}", devices(own), panels)


def epoch_series(name: str, style: Style, epochs: list[Epoch], of: Callable[[Epoch], float]) -> list[Series]:
    points = [(float(epoch.epoch), of(epoch)) for epoch in epochs if not math.isnan(of(epoch))]
    return [Series(name, style, points)] if points else []


def learning_curves(epochs: list[Epoch]) -> Iterator[Curves]:
    for index, (file, own) in enumerate(grouped(epochs, lambda epoch: epoch.file).items()):
        loss = epoch_series("train", TRAIN_STYLE, own, lambda epoch: epoch.loss)
        accuracy = epoch_series("train", TRAIN_STYLE, own, lambda epoch: 100 * epoch.train_accuracy)
        accuracy += epoch_series("test", TEST_STYLE, own, lambda epoch: 100 * epoch.test_accuracy)
        x = linear_axis("epoch", (epoch.epoch for epoch in own), 1)
        panels = [
            Panel("", x, linear_axis(title, (y for line in series for _, y in line.points), step), series)
            for title, series, step in (("mean loss", loss, 0.001), ("accuracy, %", accuracy, 0.1))
            if series
        ]
        if panels:
            yield Curves(
                f"train_{index + 1}" if index else "train", f"Learning curve: {file}", devices(own), panels
            )


def comparison_curves(runs: list[Run]) -> Iterator[tuple[str, Curves]]:
    """A panel for each of the first few featured kernels, and in it a line for each run."""
    rows = [row for run in runs for row in main_products(run.timed("gemm"))]
    for own in grouped(rows, gemm_key).values():
        like = own[0]
        by_run = {
            index: series_of(of_run, RATE) for index, of_run in grouped(own, lambda row: row.run).items()
        }
        kernels = featured(kernel for series in by_run.values() for kernel in series)
        panels = []
        for kernel in kernels:
            lines = [
                replace(series[kernel], name=runs[index].label, style=style_of_run(kernel, index))
                for index, series in by_run.items()
                if kernel in series
            ]
            if len(lines) > 1:
                panels.append(panel_of(shortened(kernel), lines[:MOST_IN_ONE_PANEL], own, RATE))
        if panels:
            heading = f"{like.group}, {like.cache} cache: speed in each run"
            name = f"compare_{gemm_name(like, RATE)}"
            yield f"{like.group}, {like.cache}", Curves(name, heading, devices(own), panels[:3])


def style_of_run(kernel: str, index: int) -> Style:
    return Style(STYLES[kernel].colour, "os^Dvp"[index % 6], hollow=index % 2 == 1, dash=index % 5 + 1)
