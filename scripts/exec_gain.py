#!/usr/bin/env python3
"""Times PyTorch programs with and without `gemmlab exec`, and prints CSV: exec_gain.py GEMMLAB [PROGRAM...]

Each side is two processes, and all take turns on the card, so that a drift of its clock meets them alike.
A side's time is the median of its turns. Where the host is the limit, one turn differs from the next by
several percent, so the turns go on until the ratio is steady. `control` is one cuBLAS process over the other.
"""

import csv
import json
import math
import random
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

MODELS, LOOPS = ["mlp", "gpt2", "llama", "bert"], ["small_mm", "small_linear"]
EIGHT_BITS = ["e4m3_tensor", "e4m3_row", "e4m3_block", "i8"]
CASES = [(program, precision) for precision in ("f32", "tf32", "bf16") for program in MODELS + LOOPS]
CASES += [("decode", precision) for precision in EIGHT_BITS]
PROGRAMS = [*MODELS, *LOOPS, "decode"]
STEPS_TO_LOSS = 10
TURN_STEPS, TURN_MS = 4, 20  # at least, so that the host can run ahead of the card
LEAST_ROUNDS, MOST_SECONDS = 3, 5
STEADY = 0.004  # the standard error of the ratio, as a share of it
COLUMNS = """program type cublas_ms exec_ms ratio control cublas_loss exec_loss cublas_mib exec_mib
             device torch gemmlab"""


class Process:
    def __init__(self, side: str, *prefix: str) -> None:
        self.side = side
        command = [*prefix, sys.executable, str(Path(__file__).with_name("exec_programs.py"))]
        self.child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def tell(self, *request: object) -> None:
        print(json.dumps(request), file=self.child.stdin, flush=True)

    def answer(self) -> dict[str, Any]:
        assert self.child.stdout
        line = self.child.stdout.readline()
        if not line:
            sys.exit(f"the {self.side} side ended early")
        return dict(json.loads(line))

    def ask(self, *request: object) -> dict[str, Any]:
        self.tell(*request)
        return self.answer()


def ask_all(processes: list[Process], *request: object) -> list[dict[str, Any]]:
    for process in processes:
        process.tell(*request)
    return [process.answer() for process in processes]


def is_steady(rounds: list[list[float]]) -> bool:
    log_ratios = [math.log(math.prod(times[::2]) / math.prod(times[1::2])) / 2 for times in rounds]
    return statistics.stdev(log_ratios) / math.sqrt(len(rounds)) < STEADY


def one_round(processes: list[Process], steps: int) -> list[float]:
    """In a new order each time, since at the card's power limit a turn depends on those before it."""
    ms = {process: process.ask("run", steps)["ms"] for process in random.sample(processes, len(processes))}
    return [ms[process] for process in processes]


def compare(processes: list[Process], program: str, precision: str) -> dict[str, str]:
    """The processes' sides alternate, and cuBLAS's comes first."""
    row = {"program": program, "type": precision}
    ask_all(processes, "start", program, precision)
    for process, first in zip(processes, ask_all(processes, "run", STEPS_TO_LOSS - 1), strict=True):
        row[f"{process.side}_loss"] = f"{first['loss']:.7f}" if "loss" in first else ""
    steps = max(TURN_STEPS, math.ceil(TURN_MS / processes[1].ask("run", TURN_STEPS)["ms"]))
    rounds: list[list[float]] = []
    end = time.monotonic() + (MOST_SECONDS if program in MODELS else 1)
    while len(rounds) < LEAST_ROUNDS or (time.monotonic() < end and not is_steady(rounds)):
        rounds.append(one_round(processes, steps))
    turns = list(zip(*rounds, strict=True))
    cublas_ms, exec_ms = (statistics.median(turns[side] + turns[side + 2]) for side in (0, 1))
    return row | {
        "cublas_ms": f"{cublas_ms:.5g}",
        "exec_ms": f"{exec_ms:.5g}",
        "ratio": f"{cublas_ms / exec_ms:.3f}",
        "control": f"{statistics.median(turns[0]) / statistics.median(turns[2]):.3f}",
    }


def main(gemmlab: str, *programs: str) -> None:
    processes = [Process(*side) for side in [("cublas",), ("exec", gemmlab, "exec", "--")] * 2]
    version = subprocess.run(
        [gemmlab, "--version"], capture_output=True, text=True, check=True
    ).stdout.strip()
    source = ask_all(processes, "describe")[0] | {"gemmlab": version}
    table = csv.DictWriter(sys.stdout, COLUMNS.split(), lineterminator="\n")
    table.writeheader()
    memory = {f"{one.side}_mib": f"{one.ask('many_lengths')['mib']:.0f}" for one in processes[:2]}
    table.writerow({"program": "many_lengths", "type": "f32"} | memory | source)
    for program, precision in CASES:
        if program in (programs or PROGRAMS):
            table.writerow(compare(processes, program, precision) | source)
            sys.stdout.flush()
    for process in processes:
        process.child.communicate()


if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(PROGRAMS):
        sys.exit(f"usage: exec_gain.py GEMMLAB [PROGRAM...]; the programs are {', '.join(PROGRAMS)}")
    main(*sys.argv[1:])
