"""Products of e4m3 and i8, which are measured on shapes of their own."""

from __future__ import annotations

from collections.abc import Iterator

from labels import listed, number, times
from means import compared, featured_rows, spread_of
from results import Row, grouped, in_first_cache
from table import Cell, Table, number_cell, ratio_cell

TYPES = ("e4m3", "i8")


def files_apart(rows: list[Row]) -> set[str]:
    """Beside other products, a file of these types alone gets a section of its own."""
    files = grouped(rows, lambda row: row.file)
    apart = {name for name, own in files.items() if all(row.type in TYPES for row in own)}
    return apart if len(apart) < len(files) else set()


def rows_apart(rows: list[Row]) -> list[Row]:
    files = files_apart(rows)
    return [row for row in rows if row.file in files]


def by_scaling(rows: list[Row]) -> dict[str, list[Row]]:
    """A row's group leaves e4m3's default unsaid."""
    timed = (row for row in rows if row.type in TYPES and row.status == "ok")
    return grouped(timed, lambda row: "e4m3 scaled by tensor" if row.group == "e4m3" else row.group)


def summary(rows: list[Row]) -> Table:
    """For one kernel in one cache mode: a line for each type and scaling."""
    table = Table(["products", "shapes", "without cuBLAS", "mean", "lowest", "at", "highest TFLOP/s"])
    for name, own in by_scaling(rows).items():
        ratios = [Cell()] * 3
        if with_ratio := compared(own):
            spread = spread_of(with_ratio)
            ratios = [ratio_cell(spread.mean), ratio_cell(spread.lowest.ratio), Cell(spread.lowest.case)]
        counts = (number_cell(str(count or "")) for count in (len(own), len(own) - len(with_ratio)))
        top = number_cell(number(max(row.rate for row in own) / 1e3))
        table.rows.append([Cell(name), *counts, *ratios, top])
        table.caption = f"Times as fast as cuBLAS, {own[0].cache}. Means are geometric."
    return table.without_empty_columns()


def conclusions(rows: list[Row]) -> Iterator[str]:
    rows = featured_rows(in_first_cache(rows_apart(rows)))
    spreads = {name: spread_of(own) for name, own in by_scaling(rows).items()}
    parts = [f"{name} {times(own.mean)} (lowest {times(own.lowest.ratio)})" for name, own in spreads.items()]
    if parts:
        yield f"In 8 bits, {rows[0].cache}, {rows[0].kernel} against cuBLAS: {listed(parts, 5)}."
