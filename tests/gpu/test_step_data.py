#!/usr/bin/env python3
"""`gemmlab step --data` on the card: the step and its gradients are right, before and after training."""

import csv
import random
import struct
import subprocess
import tempfile
from pathlib import Path

from user_runs import GEMMLAB, need_gpu

SAMPLES, SIDE = 1024, 16


def write_data(folder):
    """Mostly black images, whose class is their bright row."""
    noise = random.Random(1)
    labels = bytes(noise.randrange(10) for _ in range(SAMPLES))
    pixels = bytes(
        noise.randrange(256) if i // SIDE == label or noise.random() < 0.1 else 0
        for label in labels
        for i in range(SIDE * SIDE)
    )
    for name in ("train", "t10k"):
        (folder / f"{name}-images-idx3-ubyte").write_bytes(
            struct.pack(">4I", 0x803, SAMPLES, SIDE, SIDE) + pixels
        )
        (folder / f"{name}-labels-idx1-ubyte").write_bytes(struct.pack(">2I", 0x801, SAMPLES) + labels)


def rows_of_step(folder, *options):
    network = ["--layers", f"{SIDE * SIDE},640,640,10", "--batch", str(SAMPLES), "--epochs", "0,20"]
    command = [
        GEMMLAB,
        "step",
        "--data",
        folder,
        *network,
        "--kernels",
        "best,cublas",
        *options,
        "--out",
        "-",
    ]
    return list(csv.DictReader(subprocess.check_output(command, text=True).splitlines()))


need_gpu()
with tempfile.TemporaryDirectory() as scratch:
    write_data(Path(scratch))
    steps, gradients = rows_of_step(scratch), rows_of_step(scratch, "--gradients")
assert [row["status"] for row in steps] == ["ok"] * 4, steps
assert [row["status"] for row in gradients] == ["ok"] * 12, gradients
assert all(0 <= float(row["fallback_share"]) <= 1 for row in gradients if row["kernel"] == "best"), gradients
