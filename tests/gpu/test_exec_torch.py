#!/usr/bin/env python3
"""PyTorch under `gemmlab exec`, against the same operations in f64 on the CPU."""

import sys
from concurrent.futures import ThreadPoolExecutor

from exec_client import failures, start_again_under_exec, taking

start_again_under_exec("torch")

import torch  # noqa: E402
from torch.nn.functional import linear  # noqa: E402

torch.manual_seed(1)
LIMITS = {torch.float32: 3e-6, torch.float64: 1e-13, torch.bfloat16: 2**-7, torch.float16: 2**-10}


def assert_close(found, wanted):
    error = (found.cpu().double() - wanted).abs().max() / wanted.abs().max()
    assert error <= LIMITS[found.dtype], error


def check(what, operation, *sizes, dtype=torch.float32, calls=1, on_gpu=lambda operation: operation):
    values = [torch.randn(size).to(dtype) for size in sizes]
    with taking(calls, f"{what} in {dtype}"):
        found = on_gpu(operation)(*(each.cuda() for each in values))
        assert_close(found, operation(*(each.double() for each in values)))


def gradients(x, weight, bias):
    leaves = [each.requires_grad_() for each in (x, weight, bias)]
    found = torch.autograd.grad(linear(*leaves).square().sum(), leaves[:2])
    return torch.cat([each.flatten() for each in found])


def in_graph(operation):
    """The shape is first met under capture, and the graph is replayed on other values than it saw."""

    def replay(*values):
        inputs, graph = [torch.zeros_like(each) for each in values], torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            result = operation(*inputs)
        for each, value in zip(inputs, values, strict=True):
            each.copy_(value)
        graph.replay()
        return result.clone()

    return replay


def two_streams():
    pairs = [(torch.randn(1500, 1500).cuda(), torch.randn(1500, 1500).cuda()) for _ in range(2)]
    streams, results = [torch.cuda.Stream(), torch.cuda.Stream()], []
    torch.cuda.synchronize()
    with taking(20, "two streams"):
        for turn in range(20):
            with torch.cuda.stream(streams[turn % 2]):
                results.append(torch.mm(*pairs[turn % 2]))
        torch.cuda.synchronize()
        wanted = [a.cpu().double() @ b.cpu().double() for a, b in pairs]
        for turn, result in enumerate(results):
            assert_close(result, wanted[turn % 2])


def many_threads():
    """Each has a stream, a handle and a shape of its own, and none has called CUDA before."""
    pairs = [(torch.randn(900 + 100 * i, 1100), torch.randn(1100, 1000)) for i in range(4)]

    def multiply(pair):
        with torch.cuda.stream(torch.cuda.Stream()):
            a, b = (each.cuda() for each in pair)
            return [each.cpu() for each in [a @ b for _ in range(10)]]

    with taking(40, "many threads"), ThreadPoolExecutor(len(pairs)) as pool:
        for (a, b), results in zip(pairs, pool.map(multiply, pairs), strict=True):
            assert_close(results[0], a.double() @ b.double())
            assert all(torch.equal(result, results[0]) for result in results)


for dtype in LIMITS:
    check("mm", torch.mm, (1100, 1300), (1300, 900), dtype=dtype)
    check("linear", linear, (4, 300, 1024), (2048, 1024), (2048,), dtype=dtype)
    check("bmm", torch.bmm, (12, 197, 64), (12, 64, 130), dtype=dtype)
check(
    "addmm", lambda c, a, b: torch.addmm(c, a.T, b.T, beta=-2, alpha=0.5), (700, 900), (800, 700), (900, 800)
)
check("broadcasting", torch.matmul, (3, 1, 50, 70), (4, 70, 30))
check("slices", lambda a, b: a[3:900, 1:1001] @ b[5:, 7:1007].T, (1024, 1024), (1024, 1024))
check("autograd", gradients, (1024, 1200), (1100, 1200), (1100,), calls=3)
check("a graph", lambda a, b: (a @ b).relu() @ b.T, (1400, 1250), (1250, 1350), calls=2, on_gpu=in_graph)
two_streams()
many_threads()
check(
    "torch.compile", lambda *x: linear(*x).relu(), (1024, 1000), (1500, 1000), (1500,), on_gpu=torch.compile
)
sys.exit(len(failures) > 0)
