"""Ratios over many rows."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

from results import Row
from styles import BASELINES


def geometric_mean(ratios: Iterable[float]) -> float:
    logs = [math.log(ratio) for ratio in ratios if ratio > 0]
    return math.exp(sum(logs) / len(logs)) if logs else math.nan


def compared(rows: Iterable[Row]) -> list[Row]:
    """The rows that have a ratio and are not the baseline's own."""
    return [row for row in rows if row.ratio > 0 and row.kernel not in BASELINES]


def covers(rows: list[Row], others: list[Row]) -> bool:
    """Whether `rows` have a ratio at every size at which `others` have one."""
    return {row.case for row in rows if row.ratio > 0} >= {row.case for row in others if row.ratio > 0}


def featured_rows(rows: list[Row]) -> list[Row]:
    """The compared rows of `best`, or without it, of the first kernel that has any."""
    rows = compared(rows)
    kernel = "best" if any(row.kernel == "best" for row in rows) else rows[0].kernel if rows else ""
    return [row for row in rows if row.kernel == kernel]


@dataclass
class Spread:
    mean: float
    lowest: Row
    highest: Row


def spread_of(rows: list[Row]) -> Spread:
    """Of at least one row, each with a ratio."""
    ordered = sorted(rows, key=lambda row: row.ratio)
    return Spread(geometric_mean(row.ratio for row in rows), ordered[0], ordered[-1])
