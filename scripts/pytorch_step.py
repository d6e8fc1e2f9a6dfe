"""Times the steps of `gemmlab step` in PyTorch, in true f32, for comparison. It checks nothing.

    python3 scripts/pytorch_step.py [--compile] > pytorch_step.csv

Steps are replayed as a CUDA graph, so Python's time is left out. Compiling takes about ten seconds a case.
"""

import argparse
import csv
import statistics
import sys
from collections.abc import Callable
from itertools import pairwise

import torch

CASES = [((784, 100, 10), batch) for batch in (1, 64, 256, 1024)] + [((784, 2000, 2000, 10), 2000)]
RATE = 0.001
STEPS_IN_GRAPH = 100
SAMPLES = 9

Step = Callable[[], None]


def mean_loss(parameters: list[torch.Tensor], inputs: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    for first in range(0, len(parameters), 2):
        inputs = torch.nn.functional.linear(
            inputs.relu() if first else inputs, *parameters[first : first + 2]
        )
    return torch.nn.functional.cross_entropy(inputs, labels)


def make_step(widths: tuple[int, ...], batch: int, compiled: bool) -> Step:
    layers = [torch.nn.Linear(inputs, outputs, device="cuda") for inputs, outputs in pairwise(widths)]
    parameters = [tensor.detach() for layer in layers for tensor in (layer.weight, layer.bias)]
    inputs = torch.rand(batch, widths[0], device="cuda")
    labels = torch.randint(widths[-1], (batch,), device="cuda")

    def step() -> None:
        gradients = torch.func.grad(mean_loss)(parameters, inputs, labels)
        if compiled:  # the compiler fuses these by itself
            for parameter, gradient in zip(parameters, gradients, strict=True):
                parameter -= RATE * gradient
        else:
            torch._foreach_add_(parameters, gradients, alpha=-RATE)

    result: Step = torch.compile(step, dynamic=False, fullgraph=True) if compiled else step
    return result


def sample_times_us(step: Step) -> list[float]:
    """Sorted. Whatever a first call sets up must happen before the capture, on its stream."""
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        step()
        step()
    with torch.cuda.graph(graph, stream=stream):
        for _ in range(STEPS_IN_GRAPH):
            step()
    marks = [torch.cuda.Event(enable_timing=True) for _ in range(SAMPLES + 1)]
    for mark in marks:
        graph.replay()
        mark.record()
    torch.cuda.synchronize()
    return sorted(1e3 * start.elapsed_time(end) / STEPS_IN_GRAPH for start, end in pairwise(marks))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--compile", action="store_true", help="also time the step after torch.compile")
    ways = [False, True] if parser.parse_args().compile else [False]
    torch.set_float32_matmul_precision("highest")
    rows = csv.writer(sys.stdout, lineterminator="\n")
    header = "kernel,layers,batch,cache,status,time_us,time_lo_us,time_hi_us,samples,note,format,device,cuda"
    rows.writerow(header.split(","))
    for compiled in ways:
        for widths, batch in CASES:
            times = sample_times_us(make_step(widths, batch, compiled))
            key = ["pytorch_compiled" if compiled else "pytorch", "-".join(map(str, widths)), batch, "warm"]
            # The second and the eighth of nine samples hold the median with 96% confidence.
            figures = [f"{time:.6g}" for time in (statistics.median(times), times[1], times[-2])]
            source = [
                f"PyTorch {torch.__version__}; not checked",
                1,
                torch.cuda.get_device_name(),
                torch.version.cuda,
            ]
            rows.writerow([*key, "ok", *figures, SAMPLES, *source])
            sys.stdout.flush()


if __name__ == "__main__":
    main()
