#!/usr/bin/env python3
"""PyTorch's 8-bit products under `gemmlab exec`, against f64 on the CPU."""

import sys

from exec_client import failures, start_again_under_exec, taking
from user_runs import skip

start_again_under_exec("torch")

import torch  # noqa: E402

if torch.cuda.get_device_capability()[0] != 9 or tuple(map(int, torch.version.cuda.split("."))) < (12, 9):
    skip("PyTorch gives row and block scales to cuBLASLt only on Hopper, from CUDA 12.9 on")

torch.manual_seed(1)
BLOCK = 128
LIMITS = {torch.bfloat16: 2**-7, torch.float16: 2**-9, torch.float32: 2**-10}


def scales(*size):
    """They differ widely, so that one in the wrong place shows."""
    return 2 ** (4 * torch.rand(size) - 4)


def scaled_mm(m, n, k, scaling, out_dtype, with_bias=False, use_fast_accum=False):
    a, b = (torch.randn(size).to(torch.float8_e4m3fn) for size in ((m, k), (n, k)))
    if scaling == "block":
        of_a, of_b = scales(k // BLOCK, m).T, scales(n // BLOCK, k // BLOCK)
        each_a = of_a.repeat_interleave(BLOCK, 1)
        each_b = of_b.repeat_interleave(BLOCK, 0).repeat_interleave(BLOCK, 1)
    else:
        each_a, each_b = of_a, of_b = [scales(rows if scaling == "row" else 1, 1) for rows in (m, n)]
    bias = torch.randn(n).to(out_dtype)
    wanted = (a.double() * each_a) @ (b.double() * each_b).T + with_bias * bias.double()
    with taking(1, f"{m}x{n}x{k} with {scaling} scales, to {out_dtype}{' with a bias' * with_bias}"):
        operands = a.cuda(), b.cuda().T, of_a.cuda(), of_b.cuda().T, bias.cuda() if with_bias else None
        found = torch._scaled_mm(*operands, out_dtype=out_dtype, use_fast_accum=use_fast_accum)
        error = (found.cpu().double() - wanted).abs().max() / wanted.abs().max()
        assert error <= LIMITS[out_dtype], error


def int_mm(m, n, k, trans_b):
    a, b = (torch.randint(-128, 128, size, dtype=torch.int8) for size in ((m, k), (k, n)))
    b = b.T.contiguous().T if trans_b else b
    with taking(1, f"{m}x{n}x{k} in i8, {'NT' if trans_b else 'NN'}"):
        assert torch.equal(torch._int_mm(a.cuda(), b.cuda()).cpu().double(), a.double() @ b.double())


for size in (20, 1280, 1536), (520, 768, 1024):
    for scaling in "tensor", "row", "block":
        scaled_mm(*size, scaling, torch.bfloat16)
        scaled_mm(*size, scaling, torch.float32)
    scaled_mm(*size, "row", torch.bfloat16, with_bias=True, use_fast_accum=True)
    scaled_mm(*size, "tensor", torch.float16, with_bias=True)
    int_mm(*size, trans_b=True)
int_mm(64, 768, 1024, trans_b=False)
sys.exit(len(failures) > 0)
