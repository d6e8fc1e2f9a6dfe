#!/usr/bin/env python3
"""Users' 8-bit kernels on the card, in CUDA and with PyTorch's own fp8 and int8 products."""

from user_runs import EXAMPLES, Run, need_packages, run_all

need_packages("torch")

SCALED_MM = (
    "import torch\ngemm_multiples = 4, 128, 128\n"
    "def gemm_e4m3(a, b, scale_a, scale_b):\n"
    "    return torch._scaled_mm(a, b, scale_a, scale_b, out_dtype=torch.bfloat16, use_fast_accum={})\n"
)
FILES = {
    "mixed.cu": (EXAMPLES / "fp8_kernel.cu").read_text().replace("scale_b[column]", "scale_b[0]"),
    "slow.py": SCALED_MM.format(False),
    "fast.py": SCALED_MM.format(True),
    "bare.py": (
        "import torch\ngemm_multiples = 32, 8, 8\n"
        "def gemm_e4m3(a, b):\n    return a.float() @ b.float()\n"
        "def gemm_i8(a, b):\n    return torch._int_mm(a, b)\n"
    ),
}
RUN = "run --kernels cublaslt --layout NT --sizes 256x512x512 --cache rotating --kernel-file"

RUNS = [
    Run(
        f"{RUN} examples/fp8_kernel.cu --kernel-file mixed.cu --scaling row",
        1,
        {"fp8_kernel": "ok", "mixed": "wrong"},
        ("only the first value of scale_b", "sums: keep 24 bits"),
    ),
    Run(f"{RUN} slow.py --scaling tensor,row,block", rows={"slow": "ok ok ok"}, says=("sums: keep 24 bits",)),
    Run(f"{RUN} fast.py", rows={"fast": "ok"}, says=("sums: keep 14 bits",)),
    Run(f"{RUN} bare.py", rows={"bare": "ok ok"}, says=("so they are 1", "f32 out", "precision: exact")),
]

run_all(FILES, RUNS)
