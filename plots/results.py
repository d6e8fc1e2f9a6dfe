"""Reads the clean CSV files that `gemmlab plot` writes. Every cell in them has been checked."""

from __future__ import annotations

import csv
import math
import re
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, TypeVar

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)

FORMULA_GUARD = re.compile(r"^'(?=[=+\-@'])")
CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]")


@dataclass(frozen=True)
class Kind:
    headings: list[str]  # of a row's group and case
    baseline: str
    size_axis: str


KINDS = {
    "gemm": Kind(["type", "size"], "cuBLAS", "M = N = K"),
    "step": Kind(["layers", "batch"], "cuBLAS", "batch"),
    "reduce": Kind(["operation", "elements"], "CUB", "elements"),
}


@dataclass
class Record:
    """Where a line came from. A number that is missing is NaN."""

    run: int
    file: str


@dataclass
class Row(Record):
    kind: str  # gemm, step or reduce
    group: str  # the type, the layers, or the operation and its type; then any other words of the key
    type: str
    inputs: str
    family: str  # of the inputs: ordinary, hard or other
    case: str  # the shape, the batch or the length
    size: float  # the side of a cube of as much work, the batch or the length
    square: bool
    m: float
    name: str
    calls: float
    kernel: str
    choice: str
    arithmetic: str
    cache: str
    status: str
    note: str
    time_us: float
    estimate_us: float
    fallback_share: float
    rate: float  # GFLOP/s or GB/s
    ratio: float  # how many times as fast as cuBLAS or CUB
    share: float  # of the card's limit
    error: float
    intensity: float
    peak_gflops: float
    peak_gbps: float
    phase_forward_us: float
    phase_head_us: float
    phase_backward_us: float
    phase_update_us: float
    gain: float  # over the fastest of the case's earlier rows
    vs_first: float  # over the same row of the first run
    winner: bool
    file_winner: bool
    disturbed: bool  # the clock was far too low
    repeated: bool  # an earlier file of the run has the same row
    throttled: str
    device: str
    driver: str
    cuda: str
    cublas: str
    commit: str
    environment: str

    def __post_init__(self) -> None:
        self.type = self.type.lower()
        self.calls = self.calls if self.calls > 0 else 1

    @property
    def was_throttled(self) -> bool:
        return self.throttled.lower() not in ("", "0", "no")


@dataclass
class Epoch(Record):
    epoch: int
    loss: float
    train_accuracy: float
    test_accuracy: float
    train_s: float
    eval_s: float
    device: str


@dataclass
class Source(Record):
    label: str


@dataclass
class Run:
    """The results in one folder."""

    label: str
    rows: list[Row] = field(default_factory=list)
    epochs: list[Epoch] = field(default_factory=list)
    files: list[str] = field(default_factory=list)

    def timed(self, kind: str) -> list[Row]:
        return [row for row in self.rows if row.kind == kind and row.status == "ok" and not row.repeated]


def unique(items: Iterable[Key]) -> list[Key]:
    return list(dict.fromkeys(items))


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def named(rows: Iterable[Row], kernel: str) -> list[Row]:
    return [row for row in rows if row.kernel == kernel]


def in_first_cache(rows: list[Row]) -> list[Row]:
    return [row for row in rows if row.cache == rows[0].cache]


def devices(records: Iterable[Row | Epoch]) -> str:
    return ", ".join(unique(record.device for record in records if record.device)) or "unknown device"


PARSERS: dict[str, Callable[[str], Any]] = {
    "str": lambda cell: CONTROL_CHARACTERS.sub(" ", FORMULA_GUARD.sub("", cell)),
    "float": lambda cell: float(cell) if cell else math.nan,
    "int": lambda cell: int(float(cell)),
    "bool": lambda cell: cell == "1",
}

SomeRecord = TypeVar("SomeRecord", bound=Record)


def read(path: Path, shape: type[SomeRecord]) -> Iterator[SomeRecord]:
    parsers = {column.name: PARSERS[str(column.type)] for column in fields(shape)}
    csv.field_size_limit(path.stat().st_size + 1)
    with path.open(encoding="utf-8", newline="") as file:
        for cells in csv.DictReader(file):
            yield shape(**{name: parse(cells[name]) for name, parse in parsers.items()})


def load(folder: Path) -> list[Run]:
    runs: dict[int, Run] = {}
    for source in read(folder / "sources.csv", Source):
        runs.setdefault(source.run, Run(source.label)).files.append(source.file)
    for row in read(folder / "rows.csv", Row):
        runs[row.run].rows.append(row)
    for epoch in read(folder / "epochs.csv", Epoch):
        runs[epoch.run].epochs.append(epoch)
    return list(runs.values())
