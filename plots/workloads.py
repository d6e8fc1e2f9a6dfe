"""Lists of shapes: where their time goes, what would save some of it, and how a sweep fares as a whole."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from functools import cached_property

import eight_bits
from labels import counted, duration, percent, shortened, times
from means import compared, spread_of
from results import Row, grouped, named, unique
from styles import BASELINES
from table import Cell, Table, name_cell, number_cell, ratio_cell
from tables import winner_name, with_name

# A model meets its weights as the rotating mode does, so that leads where it was timed.
CACHE_ORDER = {"rotating": 0, "warm": 1}
SHARD = re.compile(r"(gemm|shard|)[-_]?\d+")


@dataclass
class Product:
    today: Row  # the faster baseline; without one, the fastest kernel
    fastest: Row
    rival: Row | None  # `best`, or without it the fastest kernel that is no baseline

    @property
    def today_us(self) -> float:
        return self.today.calls * self.today.time_us

    @property
    def saved_us(self) -> float:
        return max(0, self.today_us - self.fastest.calls * self.fastest.time_us)

    @property
    def ratio(self) -> float:
        return self.today.time_us / self.rival.time_us if self.rival else math.nan


def product_of(rows: list[Row]) -> Product:
    ranked = sorted(rows, key=lambda row: row.time_us)
    fastest = next((row for row in ranked if row.file_winner), ranked[0])
    baseline = next((row for row in ranked if row.kernel in BASELINES), None)
    rivals = named(ranked, "best") or [row for row in ranked if row.kernel not in BASELINES]
    return Product(baseline or fastest, fastest, rivals[0] if baseline and rivals else None)


class Workload:
    """One list of shapes in one cache mode."""

    def __init__(self, name: str, rows: list[Row]) -> None:
        cases = grouped(rows, lambda row: (row.group, row.case)).values()
        timed = [found for own in cases if (found := [row for row in own if row.status == "ok"])]
        self.products = sorted(map(product_of, timed), key=lambda product: -product.today_us)
        self.untimed = len(cases) - len(timed)
        self.is_mixed = len({row.group for row in rows}) > 1
        words = [name * (name != "gemm"), rows[0].group * (not self.is_mixed), f"{rows[0].cache} cache"]
        self.title = ", ".join(filter(None, words))

    @cached_property
    def total_us(self) -> float:
        return sum(product.today_us for product in self.products)

    @property
    def baseline_count(self) -> int:
        return sum(product.today.kernel in BASELINES for product in self.products)

    def shape_of(self, row: Row) -> str:
        return f"{row.group} {row.case}" if self.is_mixed else row.case

    def share_of(self, product: Product) -> str:
        share = product.today_us / self.total_us
        return percent(share, 1 if share < 0.0995 else 0)

    def table(self) -> Table:
        today = "cuBLAS" if self.baseline_count else "time"
        rivals = unique(product.rival.kernel for product in self.products if product.rival)
        ratio = f"{rivals[0] if len(rivals) == 1 else 'fastest other'} against cuBLAS"
        table = Table(
            ["name", today, "share", "of the card's limit", "fastest", "saves", ratio, "shape", "calls"]
        )
        table.caption = "Times are for all calls."
        for product in self.products:
            row, shape = product.today, self.shape_of(product.today)
            cost = map(number_cell, [duration(product.today_us), self.share_of(product), percent(row.share)])
            saved = number_cell(duration(product.saved_us) if product.saved_us else "")
            gain = [name_cell(winner_name(product.fastest)), saved, ratio_cell(product.ratio)]
            ending = [Cell(shape * bool(row.name)), number_cell(f"{row.calls:,.0f}")]
            table.rows.append([name_cell(shortened(row.name, 60) or shape), *cost, *gain, *ending])
        return table.without_empty_columns()

    def conclusion(self) -> str:
        count, saved = len(self.products), sum(product.saved_us for product in self.products)
        text = f"The {counted(count, 'product')} ({self.title}) take {duration(self.total_us)} in all"
        if not self.baseline_count:
            return f"{text} on the fastest strategies; cuBLAS did not run."
        text += f" on cuBLAS; the fastest strategy for each would save {duration(saved)}"
        text += f" ({percent(saved / self.total_us)})."
        if pairs := [(product, product.rival) for product in self.products if product.rival]:
            ratio = sum(own.today_us for own, _ in pairs) / sum(row.calls * row.time_us for _, row in pairs)
            lowest, row = min(pairs, key=lambda pair: pair[0].ratio)
            who = (
                row.kernel if all(other.kernel == row.kernel for _, other in pairs) else "the fastest kernel"
            )
            text += f" Alone, {who} runs at {times(ratio)} of cuBLAS's speed;"
            text += f" its lowest is {times(lowest.ratio)}, on {with_name(row)}."
        if self.baseline_count < count:
            text += f" cuBLAS did not run {count - self.baseline_count}, which count with their fastest time."
        return text + f" Left out, since nothing was timed: {counted(self.untimed, 'shape')}." * (
            self.untimed > 0
        )


def workloads_in(name: str, rows: list[Row]) -> list[Workload]:
    """Types that all run the same shapes are a workload each. Otherwise they make one together."""
    groups = list(grouped(rows, lambda row: row.group).values())
    repeats = len({frozenset((row.case, row.name, row.calls) for row in own) for own in groups}) == 1
    found = []
    for own in groups if repeats else [rows]:
        caches = grouped(own, lambda row: row.cache)
        found += [
            Workload(name, caches[cache])
            for cache in sorted(caches, key=lambda mode: CACHE_ORDER.get(mode, 2))
        ]
    return [workload for workload in found if workload.products]


def by_list(rows: list[Row]) -> list[list[Workload]]:
    """Of each file that has names or calls, or mostly shapes that are not square. Shards are one file."""
    files = grouped(
        (row for row in rows if row.kind == "gemm"),
        lambda row: "gemm" if SHARD.fullmatch(row.file) else row.file,
    )
    apart = eight_bits.files_apart([row for own in files.values() for row in own])
    lists = [
        workloads_in(name, own)
        for name, own in files.items()
        if any(row.name or row.calls > 1 for row in own)
        or (name not in apart and 2 * sum(row.square for row in own) < len(own))
    ]
    return [workloads for workloads in lists if workloads]


def sweep_summary(rows: list[Row]) -> Table:
    """For one kernel: a line for each file, type and cache mode."""
    table = Table(["file", "type", "cache", "shapes", "mean", "lowest", "at", "highest", "weighted by calls"])
    table.caption = "Times as fast as cuBLAS. Each mean is geometric, over the shapes of its own line."
    for keys, own in grouped(compared(rows), lambda row: (row.file, row.group, row.cache)).items():
        spread = spread_of(own)
        weighted = sum(row.calls * row.time_us * row.ratio for row in own) / sum(
            row.calls * row.time_us for row in own
        )
        worst = Cell(with_name(spread.lowest))
        figures = [
            ratio_cell(spread.mean),
            ratio_cell(spread.lowest.ratio),
            worst,
            ratio_cell(spread.highest.ratio),
        ]
        total = ratio_cell(weighted if any(row.calls > 1 for row in own) else math.nan)
        table.rows.append([*map(Cell, keys), number_cell(str(len(own))), *figures, total])
    return table.without_empty_columns()


def model_phases(rows: list[Row]) -> Table:
    """For one kernel in one cache mode. A decoder's m is the number of tokens that it takes at a time."""
    table = Table(["products of language models", "shapes", "mean", "lowest", "at"])
    types = " and ".join(unique(row.group for row in rows))
    table.caption = f"Times as fast as cuBLAS in {types}, {rows[0].cache}. Means are geometric."
    for title, own in grouped(
        rows, lambda row: "Writing tokens" if row.m <= 128 else "Reading a prompt"
    ).items():
        spread, lengths = spread_of(own), [row.m for row in own]
        name = Cell(f"{title} (m from {min(lengths):.0f} to {max(lengths):.0f})")
        figures = [
            number_cell(str(len({row.case for row in own}))),
            ratio_cell(spread.mean),
            ratio_cell(spread.lowest.ratio),
        ]
        table.rows.append([name, *figures, Cell(f"{spread.lowest.group} {spread.lowest.case}")])
    return table
