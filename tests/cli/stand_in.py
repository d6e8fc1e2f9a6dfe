"""Stands in for a gemmlab on a GPU: writes rows of `run` and `step` with the times that a test asks for."""

import argparse
import csv
import itertools
import random
import sys


def script(**behaviour):
    """The text of a program that behaves so; see `act`."""
    folder = __file__.rpartition("/")[0]
    return (
        f"#!{sys.executable} -BS\nimport sys\nsys.path.insert(0, {folder!r})\n"
        f"import stand_in\nsys.exit(stand_in.act(**{behaviour!r}))\n"
    )


def cases_of(arguments):
    if arguments.command == "step":
        layers = arguments.layers.replace(",", "-")
        return [{"layers": layers, "batch": batch} for batch in arguments.batch.split(",")]
    pairs = itertools.product(arguments.types.split(","), (arguments.sizes or "8").split(","))
    return [{"type": kind, "m": size, "n": size, "k": size, "trans": "NN"} for kind, size in pairs]


def act(
    slower=None,
    slow_in="",
    peaks=(22500,),
    statuses=None,
    from_call=0,
    device="H100",
    exits=0,
    empty=False,
    format=1,
):
    """`slower` and `statuses` go by kernel. Statuses start at call `from_call`; None leaves a row out."""
    parser = argparse.ArgumentParser()
    parser.add_argument("command")
    for name in ("kernels", "types", "sizes", "layers", "batch", "inputs", "out"):
        parser.add_argument(f"--{name}")
    arguments, _ = parser.parse_known_args()
    with open("calls.log", "a+") as log:
        log.seek(0)
        call = len(log.readlines())
        print(*sys.argv[:-2], file=log)
    chance = random.Random(call)
    peak = chance.choice(peaks)
    rows = []
    for case, kernel in itertools.product(cases_of(arguments), arguments.kernels.split(",")):
        status = (statuses or {}).get(kernel, "ok") if call >= from_call else "ok"
        factor = (slower or {}).get(kernel, 1) if slow_in in arguments.command else 1
        time = (peaks[0] if kernel == "cublas" else peak) * factor + chance.uniform(-50, 50)
        if status:
            rows.append(
                {
                    "kernel": kernel,
                    **case,
                    "cache": "warm",
                    "status": status,
                    "time_us": time,
                    "device": device,
                }
            )
    for row in rows if format == 2 else []:
        row |= {"format": 2, "inputs": arguments.inputs or "uniform"}
        if arguments.command == "run":
            row |= {"batch": 1, "groups": "", "out_type": "", "epilogue": "", "scaling": ""}
    if exits > 1:
        print("the stand-in gives up", file=sys.stderr)
        return exits
    with open(arguments.out, "w", newline="") as file:
        if not empty:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)
    return exits
