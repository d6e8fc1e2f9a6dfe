"""Fills the marked blocks of a Markdown page. docs/report.md lists the tables and their options."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

import tables
from labels import times
from results import Row, Run, unique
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

    @property
    def kernel_list(self) -> list[str]:
        return self.kernels.split(",")

    def rows(self, with_baselines: bool = False) -> list[Row]:
        kernels = [*self.kernel_list, *BASELINES * with_baselines]
        rows = [
            row
            for row in self.run.rows
            if row.file == self.file
            and self.type in ("", row.group)
            and self.cache in ("", row.cache)
            and self.size in ("", row.case)
            and (not self.kernels or row.kernel in kernels)
        ]
        if not rows:
            raise NoRowsError
        return rows


def source(block: Block) -> str:
    row = block.rows()[0]
    versions = {"driver": row.driver, "CUDA": row.cuda, "cuBLAS": row.cublas, "commit": row.commit}
    facts = ", ".join(f"{name} {version}" for name, version in versions.items() if version)
    return markdown_text(f"Measured on {row.device}: {facts}.")


def beside_cublas(block: Block) -> Table:
    rows = block.rows(with_baselines=True)
    kernels = block.kernel_list if block.kernels else unique(row.kernel for row in rows if row.ratio > 0)
    kernels = [kernel for kernel in kernels if kernel not in BASELINES]
    return tables.beside_baseline(block.run, rows, kernels, block.file)


def shapes(block: Block) -> Table:
    if not block.worst:
        return beside_cublas(block)
    rows = block.rows(with_baselines=True)
    ranked = [row for row in tables.named(rows, block.kernel_list[0]) if row.ratio > 0]
    ranked.sort(key=lambda row: row.ratio)
    kept = [(row.group, row.case) for row in ranked[: int(block.worst)]]
    worst = [row for key in unique(kept) for row in rows if (row.group, row.case) == key]
    if not worst:
        raise NoRowsError
    table = tables.beside_baseline(block.run, worst, block.kernel_list, block.file)
    table.caption = f"The {len(kept)} lowest ratios of {len(ranked)}; the mean is over all of them."
    table.caption += f" The highest is {times(ranked[-1].ratio)}."
    return table


def ladder(block: Block) -> Table:
    return tables.ladder([row for row in block.rows() if row.status != "skipped"])


def phases(block: Block) -> Table:
    table = tables.phases(block.rows())
    if not table.rows:
        raise NoRowsError
    return table


def train(block: Block) -> Table:
    epochs = [epoch for epoch in block.run.epochs if epoch.file == block.file]
    if not epochs:
        raise NoRowsError
    return tables.training(epochs)


# Each table with its defaults.
TABLES: dict[str, tuple[Callable[[Block], Table | str], dict[str, str]]] = {
    "source": (source, {}),
    "headline": (beside_cublas, {"type": "f32", "kernels": "best,best_fma"}),
    "types": (
        lambda block: tables.every_type(block.run, block.rows(), block.file),
        {"cache": "warm", "kernels": "best"},
    ),
    "times": (
        lambda block: tables.kernels_by_size(block.rows(), tables.time_of),
        {"type": "f32", "cache": "warm"},
    ),
    "ladder": (ladder, {"type": "f32", "cache": "warm", "size": "2000"}),
    "shapes": (shapes, {"kernels": "best"}),
    "step": (beside_cublas, {"file": "step"}),
    "phases": (phases, {"file": "step"}),
    "reduce": (
        lambda block: tables.reductions(block.run, block.rows(), block.file),
        {"file": "reduce", "cache": "warm"},
    ),
    "train": (train, {"file": "train"}),
}
OPTIONS = ("card", "file", "type", "cache", "size", "kernels", "worst")


def parse(marker: str) -> tuple[str, dict[str, str]]:
    name, *words = marker.split() or [""]
    if name not in TABLES:
        raise BlockError(f"no table is named '{name}'; the choices are {', '.join(TABLES)}")
    options = dict(TABLES[name][1])
    for word in words:
        key, _, value = word.partition("=")
        if key not in OPTIONS or not value or (key == "worst" and not value.isdecimal()):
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
