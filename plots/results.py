"""Reads the clean CSV files that `gemmlab plot` writes. Every derived figure is in them already."""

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
    rate_unit: str
    size_axis: str


KINDS = {
    "gemm": Kind(["type", "size"], "cuBLAS", "GFLOP/s", "M = N = K"),
    "step": Kind(["layers", "batch"], "cuBLAS", "GFLOP/s", "batch"),
    "reduce": Kind(["operation", "elements"], "CUB", "GB/s", "elements"),
}


@dataclass
class Record:
    """Where a line came from. A number that is missing is NaN."""

    run: int
    file: str


@dataclass
class Row(Record):
    kind: str  # gemm, step or reduce
    group: str  # the type, the layers, or the operation and its type
    case: str  # the shape, the batch or the length
    size: float  # the side of a cube of as much work, the batch or the length
    square: bool
    name: str
    kernel: str
    choice: str
    arithmetic: str
    cache: str
    status: str
    note: str
    time_us: float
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
    repeated: bool  # an earlier file of the run has the same row
    throttled: str
    device: str
    driver: str
    cuda: str
    cublas: str
    commit: str
    environment: str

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
class Mean(Record):
    """Geometric means. An empty file or group stands for all of them."""

    kind: str
    group: str
    cache: str
    kernel: str
    ratio: float
    vs_first: float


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
    means: dict[tuple[str, ...], Mean] = field(default_factory=dict)

    def timed(self, kind: str) -> list[Row]:
        return [row for row in self.rows if row.kind == kind and row.status == "ok" and not row.repeated]

    def mean(self, like: Row, file: str = "", every_group: bool = False) -> Mean | None:
        group = "" if every_group else like.group
        return self.means.get((file, like.kind, group, like.cache, like.kernel))


def unique(items: Iterable[Key]) -> list[Key]:
    return list(dict.fromkeys(items))


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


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
    for mean in read(folder / "means.csv", Mean):
        runs[mean.run].means[mean.file, mean.kind, mean.group, mean.cache, mean.kernel] = mean
    return list(runs.values())
