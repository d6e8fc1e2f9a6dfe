"""Fills the marked blocks of a Markdown page. docs/report.md lists the tables and their options."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

import eight_bits
import estimates
import inputs
import tables
import workloads
from labels import times
from means import compared
from results import Item, Row, Run, named, unique
from styles import BASELINES
from table import Table, markdown_text

# Markers stand alone at the start of a line, so an indented example is left as it is.
OPENING = re.compile(r"^<!-- table: (.*?) -->$", re.MULTILINE)
BLOCK = re.compile(rf"{OPENING.pattern}(?:\n(?!<!-- table: ).*)*?\n<!-- end table -->$", re.MULTILINE)
NOT_MEASURED = "Not measured yet."


class BlockError(Exception):
    pass


class NoRowsError(Exception):
    pass


@dataclass(frozen=True)
class Block:
    run: Run
    file: str = "gemm"
    type: str = ""
    cache: str = ""
    size: str = ""
    kernels: str = ""
    worst: str = ""
    inputs: str = ""
    m: str = ""

    @property
    def kernel_list(self) -> list[str]:
        return self.kernels.split(",")

    def rows(self, with_baselines: bool = False) -> list[Row]:
        kernels = [*self.kernel_list, *BASELINES * with_baselines]
        least_m, most_m = map(int, self.m.split("..")) if self.m else (0, math.inf)
        rows = [
            row
            for row in self.run.rows
            if any(fnmatchcase(row.file, name) for name in self.file.split(","))
            and self.type in ("", row.group, row.type)
            and (not self.inputs or {row.inputs, row.family} & set(self.inputs.split(",")))
            and (not self.m or least_m <= row.m <= most_m)
            and self.cache in ("", row.cache)
            and self.size in ("", row.case)
            and (not self.kernels or row.kernel in kernels)
        ]
        return some(rows)


def source(block: Block) -> str:
    row = block.rows()[0]
    versions = {"driver": row.driver, "CUDA": row.cuda, "cuBLAS": row.cublas, "commit": row.commit}
    facts = ", ".join(f"{name} {version}" for name, version in versions.items() if version)
    return markdown_text(f"Measured on {row.device}: {facts}.")


def beside_cublas(block: Block) -> Table:
    rows = block.rows(with_baselines=True)
    kernels = block.kernel_list if block.kernels else unique(row.kernel for row in rows if row.ratio > 0)
    kernels = [kernel for kernel in kernels if kernel not in BASELINES]
    return tables.beside_baseline(rows, kernels)


def shapes(block: Block) -> Table:
    if not block.worst:
        return beside_cublas(block)
    rows = block.rows(with_baselines=True)
    ranked = [row for row in named(rows, block.kernel_list[0]) if row.ratio > 0]
    ranked.sort(key=lambda row: row.ratio)
    kept = [(row.group, row.case) for row in ranked[: int(block.worst)]]
    worst = [row for key in unique(kept) for row in rows if (row.group, row.case) == key]
    table = tables.beside_baseline(some(worst), block.kernel_list, rows)
    table.caption = f"The {len(kept)} lowest ratios of {len(ranked)}; the mean is over all of them."
    table.caption += f" The highest is {times(ranked[-1].ratio)}."
    return table


def ladder(block: Block) -> Table:
    return tables.ladder([row for row in block.rows() if row.status != "skipped"])


def some(items: list[Item]) -> list[Item]:
    if not items:
        raise NoRowsError
    return items


def phases(block: Block) -> Table:
    table = tables.phases(block.rows())
    some(table.rows)
    return table


def headline_data(block: Block) -> Table:
    uniform = replace(block, file="gemm", inputs="uniform").rows()
    return inputs.beside_uniform(some(compared(block.rows())), uniform)


def workload(block: Block) -> str:
    first = some(workloads.workloads_in(block.file, block.rows(with_baselines=True)))[0]
    return f"{first.table().as_markdown()}\n\n{markdown_text(first.conclusion())}"


def train(block: Block) -> Table:
    return tables.training(some([epoch for epoch in block.run.epochs if epoch.file == block.file]))


F32_BEST = {"type": "f32", "cache": "warm", "kernels": "best"}

# Each table with its defaults.
TABLES: dict[str, tuple[Callable[[Block], Table | str], dict[str, str]]] = {
    "source": (source, {}),
    "headline": (beside_cublas, {"type": "f32", "kernels": "best,best_fma"}),
    "types": (
        lambda block: tables.every_type(block.rows()),
        {"cache": "warm", "kernels": "best"},
    ),
    "times": (
        lambda block: tables.kernels_by_size(block.rows(), tables.time_of),
        {"type": "f32", "cache": "warm"},
    ),
    "ladder": (ladder, {"type": "f32", "cache": "warm", "size": "2000"}),
    "shapes": (shapes, {"kernels": "best"}),
    "headline_data": (headline_data, {**F32_BEST, "file": "ordinary", "inputs": "ordinary"}),
    "inputs": (lambda block: inputs.by_class(block.rows()), {**F32_BEST, "file": "ordinary"}),
    "sweep": (lambda block: workloads.sweep_summary(some(compared(block.rows()))), {"kernels": "best"}),
    "models": (
        lambda block: workloads.model_phases(some(compared(block.rows()))),
        {"file": "*decode,*prompt", "cache": "rotating", "kernels": "best"},
    ),
    "eight_bits": (
        lambda block: eight_bits.summary(block.rows()),
        {"file": "eight_bits*", "cache": "rotating", "kernels": "best"},
    ),
    "workload": (workload, {}),
    "estimates": (
        lambda block: estimates.table(some(estimates.predicted(block.rows()))),
        {"cache": "warm", "kernels": "best"},
    ),
    "step": (beside_cublas, {"file": "step"}),
    "phases": (phases, {"file": "step"}),
    "reduce": (
        lambda block: tables.reductions(block.rows()),
        {"file": "reduce", "cache": "warm"},
    ),
    "train": (train, {"file": "train"}),
}
OPTIONS = ("card", "file", "type", "cache", "size", "kernels", "worst", "inputs", "m")
FORMS = {"worst": r"\d+", "m": r"\d+\.\.\d+"}


def parse(marker: str) -> tuple[str, dict[str, str]]:
    name, *words = marker.split() or [""]
    if name not in TABLES:
        raise BlockError(f"no table is named '{name}'; the choices are {', '.join(TABLES)}")
    options = dict(TABLES[name][1])
    for word in words:
        key, _, value = word.partition("=")
        if key not in OPTIONS or not re.fullmatch(FORMS.get(key, ".+"), value):
            raise BlockError(f"'{word}' is no option; write KEY=VALUE with one of {', '.join(OPTIONS)}")
        options[key] = value
    return name, options


def content(marker: str, runs: list[Run]) -> str:
    name, options = parse(marker)
    card = options.pop("card", runs[0].label)
    parts = []
    for run in runs:
        try:
            if card in (run.label, "all"):
                made = TABLES[name][0](Block(run, **options))
                title = f"{markdown_text(run.label)}:\n\n" if card == "all" and len(runs) > 1 else ""
                parts.append(title + (made if isinstance(made, str) else made.as_markdown()))
        except NoRowsError:
            continue
    return "\n\n".join(parts) or NOT_MEASURED


def filled(page: str, runs: list[Run]) -> str:
    if len(OPENING.findall(page)) != len(BLOCK.findall(page)):
        raise BlockError("a table has no '<!-- end table -->' line")
    return BLOCK.sub(
        lambda block: f"<!-- table: {block[1]} -->\n\n{content(block[1], runs)}\n\n<!-- end table -->", page
    )
