"""The tables of the page and of the Markdown blocks."""

from __future__ import annotations

import math
from collections.abc import Callable

from labels import counted, duration, listed, number, percent, scientific, times
from means import covers, geometric_mean
from results import KINDS, Epoch, Row, Run, grouped, named, unique
from styles import BASELINES
from table import Cell, Table, name_cell, number_cell, ratio_cell

MEAN = "geometric mean"


def by_size(rows: list[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: (not row.square, row.size))


def time_of(row: Row) -> Cell:
    return number_cell(number(row.time_us) if row.status == "ok" else row.status)


def ratio_of(row: Row) -> Cell:
    return ratio_cell(row.ratio) if row.status == "ok" else number_cell(row.status)


def first_cell(rows: list[Row], cell_of: Callable[[Row], Cell]) -> Cell:
    return cell_of(rows[0]) if rows else Cell()


def baseline_time(rows: list[Row]) -> Cell:
    finished = [row for row in rows if row.kernel in BASELINES and row.status == "ok"]
    return first_cell(sorted(finished, key=lambda row: row.time_us), time_of)


def mean_of(rows: list[Row], beside: list[Row]) -> Cell:
    """Empty unless it covers every case that the means beside it cover."""
    return ratio_cell(geometric_mean(row.ratio for row in rows) if covers(rows, beside) else math.nan)


def grid(
    rows: list[Row],
    corner: str,
    down: Callable[[Row], str],
    across: Callable[[Row], str],
    cell_of: Callable[[Row], Cell],
) -> Table:
    columns = unique(map(across, rows))
    table = Table([corner, *columns])
    for title, own in grouped(rows, down).items():
        cells = grouped(own, across)
        table.rows.append([Cell(title), *(first_cell(cells.get(column, []), cell_of) for column in columns)])
    return table


def kernels_by_size(rows: list[Row], cell_of: Callable[[Row], Cell]) -> Table:
    cases = unique(row.case for row in by_size(rows))
    table = Table(["strategy", *cases])
    for kernel, own in grouped(rows, lambda row: row.kernel).items():
        cells = grouped(own, lambda row: row.case)
        if any(row.status != "skipped" for row in own):
            table.rows.append(
                [name_cell(kernel), *(first_cell(cells.get(case, []), cell_of) for case in cases)]
            )
    return table


def with_name(row: Row) -> str:
    return f"{row.case} ({row.name})" if row.name else row.case


def winner_name(row: Row) -> str:
    strategy = row.choice.partition(":")[0]
    return f"{row.kernel} ({strategy})" if row.kernel.startswith("best") and strategy else row.kernel


def winners(rows: list[Row]) -> Table:
    def cell_of(row: Row) -> Cell:
        figures = ", ".join(filter(None, [duration(row.time_us), times(row.ratio)]))
        return name_cell(winner_name(row), figures)

    fastest = by_size([row for row in rows if row.winner])
    return grid(fastest, "size", lambda row: row.case, lambda row: row.group, cell_of)


def beside_baseline(rows: list[Row], kernels: list[str], averaged: list[Row] | None = None) -> Table:
    """A line for each case: in each cache mode the baseline's time, and each kernel's time and ratio."""
    averaged = [row for row in averaged or rows if row.kernel in kernels]
    caches = grouped(rows, lambda row: row.cache)
    several_groups = len(unique(row.group for row in rows)) > 1
    kind = KINDS[rows[0].kind]
    keys = kind.headings[0 if several_groups else 1 :]
    table = Table([*keys, "name"])
    means = [Cell(MEAN), *[Cell()] * len(keys)]
    for cache in caches:
        mode = f" {cache}" * (len(caches) > 1)
        table.header += [f"{kind.baseline}{mode}, us"]
        means += [Cell()]
        for kernel in kernels:
            table.header += [f"{kernel}, us", "ratio"]
            of_kernel = [row for row in named(averaged, kernel) if row.cache == cache]
            means += [Cell(), mean_of(of_kernel, averaged)]
    for key, own in grouped(rows, lambda row: (row.group, row.case)).items():
        line = [*map(Cell, key[-len(keys) :]), Cell(own[0].name)]
        for cache in caches:
            of_cache = [row for row in own if row.cache == cache]
            line += [baseline_time(of_cache)]
            for kernel in kernels:
                found = named(of_cache, kernel)
                line += [first_cell(found, time_of), first_cell(found, lambda row: ratio_cell(row.ratio))]
        table.rows.append(line)
    table.rows.append(means)
    return table.without_empty_columns()


def every_type(rows: list[Row]) -> Table:
    def cell_of(row: Row) -> Cell:
        has_baseline = row.status != "ok" or not math.isnan(row.ratio)
        return ratio_of(row) if has_baseline else number_cell(f"{number(row.rate)} G op/s")

    table = grid(by_size(rows), "size", lambda row: row.case, lambda row: row.group, cell_of)
    groups = grouped(rows, lambda row: row.group)
    table.rows.append([Cell(MEAN), *(mean_of(groups[group], rows) for group in table.header[1:])])
    return table


def ladder(rows: list[Row]) -> Table:
    header = ["strategy", "us", "GFLOP/s", "against the fastest earlier rung", "against cuBLAS", "error"]
    table = Table(header)
    for row in rows:
        is_rung = row.kernel not in (*BASELINES, "best", "best_fma")
        gain = row.gain if is_rung and table.rows else math.nan
        figures = [number(row.rate), times(gain), times(row.ratio), scientific(row.error)]
        table.rows.append([name_cell(row.kernel), time_of(row), *map(number_cell, figures)])
    return table.without_empty_columns()


def phases(rows: list[Row]) -> Table:
    header = ["strategy", "step, us", "forward", "head", "backward", "update"]
    table = Table([*KINDS["step"].headings, *header])
    table.caption = "Each phase is timed alone, so they add up to the step only roughly."
    for row in rows:
        parts = (row.phase_forward_us, row.phase_head_us, row.phase_backward_us, row.phase_update_us)
        if any(us > 0 for us in parts):
            keys = [Cell(row.group), Cell(row.case), name_cell(row.kernel)]
            table.rows.append([*keys, time_of(row), *(number_cell(number(us)) for us in parts)])
    return table.without_empty_columns()


def reductions(rows: list[Row]) -> Table:
    kernels = unique(row.kernel for row in rows if row.status != "skipped")
    table = Table([*KINDS["reduce"].headings, *(f"{kernel}, us" for kernel in kernels)])
    table.header += ["best, GB/s", "of bandwidth", "against CUB"]
    for (group, case), own in grouped(rows, lambda row: (row.group, row.case)).items():
        best = named(own, "best")
        table.rows.append(
            [
                Cell(group),
                number_cell(case),
                *(first_cell(named(own, kernel), time_of) for kernel in kernels),
                first_cell(best, lambda row: number_cell(number(row.rate))),
                first_cell(best, lambda row: number_cell(percent(row.share))),
                first_cell(best, lambda row: ratio_cell(row.ratio)),
            ]
        )
    mean = mean_of(named(rows, "best"), [])
    if mean.text:
        table.rows.append([Cell(MEAN), *[Cell()] * (len(table.header) - 2), mean])
    return table.without_empty_columns()


def training(epochs: list[Epoch]) -> Table:
    table = Table(["epoch", "loss", "train accuracy", "test accuracy", "training, s", "evaluation, s"])
    for epoch in epochs:
        accuracies = [percent(epoch.train_accuracy, 2), percent(epoch.test_accuracy, 2)]
        figures = [
            str(epoch.epoch),
            number(epoch.loss),
            *accuracies,
            number(epoch.train_s),
            number(epoch.eval_s),
        ]
        table.rows.append([number_cell(text) for text in figures])
    return table.without_empty_columns()


def sources(runs: list[Run]) -> Table:
    columns = ("device", "driver", "cuda", "cublas", "commit", "environment")
    table = Table(
        ["run", "files", "device", "driver", "CUDA", "cuBLAS", "commit", "environment", "throttled rows"]
    )
    for run in runs:
        records: list[Row | Epoch] = [*run.rows, *run.epochs]
        facts = [unique(getattr(record, column, "") for record in records) for column in columns]
        throttled = sum(row.was_throttled for row in run.rows)
        cells = [Cell(", ".join(filter(None, values))) for values in (run.files, *facts)]
        table.rows.append([Cell(run.label), *cells, number_cell(str(throttled or ""))])
    return table.without_empty_columns()


def not_ok(rows: list[Row]) -> Table:
    """One line for each reason, since most reasons hold for many rows."""
    table = Table(["status", "benchmark", "strategies", "in", "at", "cache", "reason"])
    for (status, kind, note), own in grouped(rows, lambda row: (row.status, row.kind, row.note)).items():
        places = [unique(getattr(row, key) for row in own) for key in ("kernel", "group", "case", "cache")]
        table.rows.append([Cell(status), Cell(kind), *(Cell(listed(place)) for place in places), Cell(note)])
    return table


def against_first_run(run: Run, first: Run) -> Table:
    """For products only: each strategy's mean in each type and cache mode."""

    shared = [row for row in run.timed("gemm") if row.vs_first > 0]
    cells = grouped(shared, lambda row: (row.kernel, row.group, row.cache))
    every_case = {row.case for row in shared}

    def cell_of(row: Row) -> Cell:
        ratios = [own.vs_first for own in cells[row.kernel, row.group, row.cache]]
        if len(ratios) == len(every_case):
            return ratio_cell(geometric_mean(ratios))
        return number_cell(f"{times(min(ratios))} to {times(max(ratios))}", counted(len(ratios), "shape"))

    table = grid(shared, "strategy", lambda row: row.kernel, lambda row: f"{row.group} {row.cache}", cell_of)
    table.caption = (
        f"How many times as fast {run.label} is as {first.label}: geometric means over the shapes that "
        "both ran, or the range where a strategy ran only some of them."
    )
    return table


def cases_against_first_run(run: Run, first: Run, kind: str) -> Table:
    shared = [row for row in run.timed(kind) if row.vs_first > 0]
    table = grid(
        shared,
        ", ".join([*KINDS[kind].headings, "cache"]),
        lambda row: f"{row.group}, {row.case}, {row.cache}",
        lambda row: row.kernel,
        lambda row: ratio_cell(row.vs_first, f"{number(row.time_us)} us"),
    )
    table.caption = f"How many times as fast {run.label} is as {first.label}, and its time."
    return table
