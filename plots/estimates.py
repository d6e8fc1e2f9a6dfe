"""How close the cost models' predictions come to the measured times."""

from __future__ import annotations

import statistics

from labels import duration, percent, times
from results import Row, grouped, in_first_cache, named, unique
from styles import MOST_IN_ONE_PANEL
from table import Cell, Table, name_cell, number_cell

CLOSE = 1.25


def predicted(rows: list[Row]) -> list[Row]:
    """The models know nothing of the data, so other inputs count only where there are no uniform ones."""
    rows = [row for row in rows if row.estimate_us > 0 and row.status == "ok"]
    rows = in_first_cache([row for row in rows if row.inputs == "uniform"] or rows)
    kernels = unique(row.kernel for row in rows)
    return (
        rows
        if len(kernels) <= MOST_IN_ONE_PANEL
        else named(rows, "best" if "best" in kernels else kernels[0])
    )


def miss(row: Row) -> float:
    return max(row.estimate_us / row.time_us, row.time_us / row.estimate_us)


def table(rows: list[Row]) -> Table:
    header = ["type", "strategy", "shapes", "median miss", f"within {CLOSE - 1:.0%}", "worst miss"]
    made = Table([*header, "at", "predicted", "measured"])
    made.caption = "A miss is the larger of the predicted and the measured time, over the smaller."
    for (group, kernel), own in grouped(rows, lambda row: (row.group, row.kernel)).items():
        worst, close = max(own, key=miss), sum(miss(row) <= CLOSE for row in own) / len(own)
        figures = [
            str(len(own)),
            times(statistics.median(map(miss, own))),
            percent(close),
            times(miss(worst)),
        ]
        ending = [number_cell(duration(us)) for us in (worst.estimate_us, worst.time_us)]
        made.rows.append(
            [Cell(group), name_cell(kernel), *map(number_cell, figures), Cell(worst.case), *ending]
        )
    return made
