#!/usr/bin/env python3
"""Times PyTorch programs with and without `gemmlab exec`, and prints CSV: exec_gain.py GEMMLAB [PROGRAM...]

Each side is one process, and they take turns on the card, so that a drift of its clock meets both alike.
A side's fastest turn counts, since other work on the host only ever slows it.
"""

import csv
import json
import math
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
LEAST_TURNS, LEAST_SECONDS = 3, 1
COLUMNS = (
    "program type cublas_ms exec_ms ratio cublas_loss exec_loss cublas_mib exec_mib device torch gemmlab"
)


class Side:
    def __init__(self, name: str, *prefix: str) -> None:
        self.name = name
        command = [*prefix, sys.executable, str(Path(__file__).with_name("exec_programs.py"))]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def ask(self, *request: object) -> dict[str, Any]:
        assert self.process.stdin and self.process.stdout
        print(json.dumps(request), file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        if not answer:
            sys.exit(f"the {self.name} side ended early")
        return dict(json.loads(answer))


def compare(sides: list[Side], program: str, precision: str) -> dict[str, str]:
    row, steps = {"program": program, "type": precision}, TURN_STEPS
    for side in sides:
        side.ask("start", program, precision)
        first = side.ask("run", STEPS_TO_LOSS - 1)
        row[f"{side.name}_loss"] = f"{first['loss']:.7f}" if "loss" in first else ""
        steps = max(steps, math.ceil(TURN_MS / first["ms"]))
    turns: list[list[float]] = []
    end = time.monotonic() + LEAST_SECONDS
    while len(turns) < LEAST_TURNS or time.monotonic() < end:
        turns.append([side.ask("run", steps)["ms"] for side in sides])
    cublas_ms, exec_ms = (min(times) for times in zip(*turns, strict=True))
    return row | {
        "cublas_ms": f"{cublas_ms:.5g}",
        "exec_ms": f"{exec_ms:.5g}",
        "ratio": f"{cublas_ms / exec_ms:.3f}",
    }


def main(gemmlab: str, *programs: str) -> None:
    sides = [Side("cublas"), Side("exec", gemmlab, "exec", "--")]
    version = subprocess.run(
        [gemmlab, "--version"], capture_output=True, text=True, check=True
    ).stdout.strip()
    source = [side.ask("describe") for side in sides][0] | {"gemmlab": version}
    table = csv.DictWriter(sys.stdout, COLUMNS.split(), lineterminator="\n")
    table.writeheader()
    memory = {f"{side.name}_mib": f"{side.ask('many_lengths')['mib']:.0f}" for side in sides}
    table.writerow({"program": "many_lengths", "type": "f32"} | memory | source)
    for program, precision in CASES:
        if program in (programs or PROGRAMS):
            table.writerow(compare(sides, program, precision) | source)
            sys.stdout.flush()
    for side in sides:
        side.process.communicate()


if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(PROGRAMS):
        sys.exit(f"usage: exec_gain.py GEMMLAB [PROGRAM...]; the programs are {', '.join(PROGRAMS)}")
    main(*sys.argv[1:])
