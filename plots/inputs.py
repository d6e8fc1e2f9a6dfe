"""Speed on each class of input values."""

from __future__ import annotations

import math

import eight_bits
from labels import percent, times
from means import featured_rows, geometric_mean, spread_of
from results import Row, Run, grouped, in_first_cache, unique
from table import Cell, Table, name_cell, number_cell, ratio_cell
from tables import MEAN, by_size, first_cell, ratio_of

MOST_SIZES, MOST_CHARTED_SIZES, MOST_CHARTED_CLASSES = 6, 3, 45


def tabled_classes(rows: list[Row]) -> set[str]:
    """Among several classes, those with a few sizes each share a table. The others get a type's curves."""
    classes = grouped(rows, lambda row: row.inputs)
    few = {name for name, own in classes.items() if len({row.case for row in own}) <= MOST_SIZES}
    return few - {"uniform"} if len(classes) > 1 else set()


def main_products(rows: list[Row]) -> list[Row]:
    tabled = tabled_classes(rows)
    apart = eight_bits.files_apart(rows)
    return [row for row in rows if row.inputs not in tabled and row.file not in apart]


def class_rows(run: Run) -> list[Row]:
    rows = run.timed("gemm")
    tabled = tabled_classes(rows)
    return featured_rows([row for row in rows if row.inputs in tabled])


def charted(run: Run) -> list[Row]:
    """One family, type and cache mode at its largest sizes: uniform values, then the lowest ratio first."""
    rows = in_first_cache(class_rows(run))
    if not rows:
        return []
    like = min(rows, key=lambda row: row.family != "ordinary")
    rows = [row for row in rows if row.family == like.family]
    cases = unique(row.case for row in by_size(rows) if row.type == like.type)[-MOST_CHARTED_SIZES:]
    rows += [row for row in run.timed("gemm") if row.group == like.type and row.ratio > 0]
    rows = [row for row in rows if (row.kernel, row.type, row.cache) == (like.kernel, like.type, like.cache)]
    rows = [row for case in cases for row in rows if row.case == case]
    ranked = sorted(rows, key=lambda row: (row.inputs != "uniform", row.case != cases[-1], row.ratio))
    order = unique(row.inputs for row in ranked)[:MOST_CHARTED_CLASSES]
    return sorted(
        (row for row in rows if row.inputs in order), key=lambda row: (order.index(row.inputs), row.size)
    )


def fallback_share(row: Row) -> str:
    """A share that is not zero never reads as 0%."""
    return "<1%" if 0 < row.fallback_share < 0.005 else percent(row.fallback_share)


def ratio_and_fallback(row: Row) -> str:
    return times(row.ratio) + f", {fallback_share(row)} fell back" * (row.fallback_share > 0)


def by_class(rows: list[Row]) -> Table:
    """For one kernel, type and cache mode."""
    cases = grouped(by_size(rows), lambda row: row.case)
    table = Table(["inputs", *(title for case in cases for title in (case, "fallback"))])
    table.caption = "Times as fast as cuBLAS at each size"
    table.caption += ", and the share of tiles that took a slower way" * any(
        row.fallback_share >= 0 for row in rows
    )
    table.caption += "."
    for name in unique(row.inputs for row in rows):
        line = [name_cell(name)]
        for own in cases.values():
            found = [row for row in own if row.inputs == name]
            line += [
                first_cell(found, ratio_of),
                first_cell(found, lambda row: number_cell(fallback_share(row))),
            ]
        table.rows.append(line)
    every_class = {row.inputs for row in rows if row.ratio > 0}
    ratios = [[row.ratio for row in own if row.ratio > 0] for own in cases.values()]
    for title, figure_of in ((MEAN, geometric_mean), ("lowest", min)):
        figures = [figure_of(own) if own and len(own) == len(every_class) else math.nan for own in ratios]
        table.rows.append(
            [Cell(title), *(cell for figure in figures for cell in (ratio_cell(figure), Cell()))]
        )
    return table.without_empty_columns()


def beside_uniform(ordinary: list[Row], uniform: list[Row]) -> Table:
    """By size: the ratio on uniform values, and the mean and the lowest over the ordinary classes."""
    table = Table(["size", "uniform values", "ordinary data: mean", "lowest", "on"])
    count = len({row.inputs for row in ordinary})
    table.caption = (
        f"Times as fast as cuBLAS, {ordinary[0].cache}. The mean is geometric, over {count} kinds of data."
    )
    for case, own in grouped(by_size(ordinary), lambda row: row.case).items():
        spread = spread_of(own)
        figures = [
            ratio_cell(spread.mean if len(own) == count else math.nan),
            ratio_cell(spread.lowest.ratio),
        ]
        plain = first_cell([row for row in uniform if row.case == case], ratio_of)
        table.rows.append([Cell(case), plain, *figures, name_cell(spread.lowest.inputs)])
    return table
