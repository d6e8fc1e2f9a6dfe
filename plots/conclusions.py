"""What a run shows, in a few sentences. They open the page, and `gemmlab plot` prints them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

import eight_bits
import inputs
import ladder
import workloads
from labels import counted, duration, listed, number, times
from means import compared, featured_rows, spread_of
from results import KINDS, Row, Run, grouped, in_first_cache, named, unique
from styles import BUILT_IN

MOST_OF_A_KIND = 2


def warnings(run: Run) -> Iterator[str]:
    if failed := [row for row in run.rows if row.status not in ("ok", "skipped")]:
        kernels = listed(unique(row.kernel for row in failed), 4)
        yield f"FAILED: {counted(len(failed), 'row')} of {kernels}: wrong, crashed or timed out."
    if disturbed := sum(row.disturbed for row in run.rows):
        yield f"These figures do not count: the card's clock was far too low in {counted(disturbed, 'row')}."


def mean_and_range(rows: list[Row]) -> str:
    spread, baseline = spread_of(rows), KINDS[rows[0].kind].baseline
    text = f"{rows[0].kernel} is {times(spread.mean)} as fast as {baseline}"
    if len(rows) == 1:
        return f"{text} at {rows[0].case}"
    if rows[0].kind != "gemm":
        return f"{text} in the mean, and {times(spread.lowest.ratio)} at worst"
    ends = (f"{times(row.ratio)} at {row.case}" for row in (spread.lowest, spread.highest))
    return f"{text} in the mean of {len(rows)} sizes, from {' to '.join(ends)}"


def products(rows: list[Row]) -> Iterator[str]:
    """Of one kernel. Another type's mean is given only where it is over the same sizes."""
    first, *others = grouped(rows, lambda row: row.group).values()
    yield f"In {first[0].group}, {first[0].cache}, {mean_and_range(first)}."
    parts = []
    for own in others:
        spread, same_sizes = spread_of(own), {row.case for row in own} == {row.case for row in first}
        mean = f" {times(spread.mean)}" * (same_sizes and len(own) > 1)
        parts.append(f"{own[0].group}{mean} (lowest {times(spread.lowest.ratio)} at {spread.lowest.case})")
    if parts:
        yield f"In other types: {listed(parts, 5)}."


def classes_of_data(run: Run) -> Iterator[str]:
    rows = in_first_cache([row for row in inputs.class_rows(run) if row.family != "other"])
    for family, own in grouped(rows, lambda row: row.family).items():
        largest = max(own, key=lambda row: (row.type == own[0].type, row.size))
        at_largest = [row for row in own if (row.type, row.case) == (largest.type, largest.case)]
        spread = spread_of(at_largest)
        yield (
            f"On {counted(len(at_largest), 'kind')} of {family} data in {largest.type} at {largest.case}, "
            f"{largest.kernel} has {times(spread.mean)} in the mean, "
            f"and {times(spread.lowest.ratio)} at worst ({spread.lowest.inputs})."
        )


def climb(rungs: list[Row]) -> str:
    slowest, fastest = (pick(rungs, key=lambda row: row.rate) for pick in (min, max))
    text = (
        f"At {fastest.case}, the ladder climbs from {number(slowest.rate / 1e3)} TFLOP/s ({slowest.kernel})"
    )
    text += f" to {number(fastest.rate / 1e3)} ({fastest.kernel})"
    others = [row for row in named(rungs, "cublas") if row is not fastest]
    return text + "".join(f"; cublas reaches {number(row.rate / 1e3)}" for row in others) + "."


def without_baseline(run: Run) -> Iterator[str]:
    if winners := [row for row in run.timed("gemm") if row.winner]:
        row = max(winners, key=lambda row: row.size)
        yield f"At {row.case} in {row.group}, the fastest is {row.kernel}, with {duration(row.time_us)}."
    for reason, _ in Counter(row.note for row in named(run.rows, "cublas") if row.note).most_common(1):
        yield f"Nothing is compared with cuBLAS, which did not run: {reason}."


def conclusions(run: Run) -> list[str]:
    found = list(warnings(run))
    lists = workloads.by_list(run.rows)
    found += [first.conclusion() for first, *_ in lists[:MOST_OF_A_KIND]]
    gemm = in_first_cache(compared(inputs.main_products(run.timed("gemm"))))
    own_kernels = unique(row.kernel for row in gemm if row.kernel not in BUILT_IN)[:MOST_OF_A_KIND]
    for kernel in unique([*own_kernels, *(row.kernel for row in featured_rows(gemm))]):
        # A list of shapes has had its sentence about the featured kernel.
        is_news = kernel in own_kernels or not lists
        if rows := [row for row in named(gemm, kernel) if is_news or (row.square and not row.name)]:
            found += products(rows)
    found += eight_bits.conclusions(run.timed("gemm"))
    found += classes_of_data(run)
    if rungs := ladder.rungs(run):
        found.append(climb(rungs))
    if not compared(run.timed("gemm")):
        found += without_baseline(run)
    for kind, opening in (("step", "In a training step"), ("reduce", "In reductions")):
        if rows := featured_rows(in_first_cache(run.timed(kind))):
            found.append(f"{opening}, {mean_and_range(rows)}.")
    return found
