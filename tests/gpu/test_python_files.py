#!/usr/bin/env python3
"""Python files on the card, with the real PyTorch, Triton and CuPy."""

from user_runs import EXAMPLES, Run, need_packages, run_all

need_packages("torch", "triton", "cupy")

FILES = {
    "returns.py": "def gemm_bf16(a, b):\n    return a @ b\n",
    "fills.py": "import torch\ndef gemm_bf16(a, b, c):\n    torch.mm(a, b, out=c)\n",
    "waits.py": "def gemm_bf16(a, b):\n    a[0, 0].item()\n    return a @ b\n",
    "raises.py": ("def gemm_f32(a, b):\n if len(a) in (48, 2):\n  raise ValueError('no')\n return a @ b\n"),
    "swapped.py": "def gemm_f32(a, b, c):\n    c.view(c.shape[::-1]).copy_((a @ b).T)\n",
    "widens.py": "def gemm_f16(a, b):\n    return a.float() @ b.float()\n",
    "slow_start.py": "import time\ndef gemm_f32(a, b):\n time.sleep(9 * (len(a) == 48))\n return a @ b\n",
    "with_cupy.py": (
        "import cupy\n"
        "multiply = cupy.RawKernel('''extern \"C\" __global__ void\n"
        "f(float *a, float *b, float *c, int n, int k) {\n"
        "  float sum = 0;\n"
        "  for (int p = 0; p < k; p++) sum += a[blockIdx.x * k + p] * b[p * n + threadIdx.x];\n"
        "  c[blockIdx.x * n + threadIdx.x] = sum; }''', 'f')\n"
        "def gemm_f32(a, b):\n"
        "    (m, k), n = a.shape, b.shape[1]\n"
        "    c = cupy.empty((m, n), 'f')\n"
        "    multiply((m,), (n,), (cupy.asarray(a), cupy.asarray(b), c, n, k))\n"
        "    return c\n"
    ),
    "in_tf32.py": (EXAMPLES / "triton_kernel.py")
    .read_text()
    .replace("bf16", "f32")
    .replace("128, 128, 64", "64, 64, 32"),
}
RUN = "run --kernels cublas --kernel-file"

RUNS = [
    Run(
        f"{RUN} returns.py --kernel-file fills.py --sizes 512x256x128:NT --cache warm,cold,rotating",
        rows={"returns": "ok ok ok", "fills": "ok ok ok"},
        never=("call by call",),
    ),
    Run(f"{RUN} waits.py --layout column --sizes 96x80x48", rows={"waits": "ok ok"}, says=("call by call",)),
    Run(
        f"{RUN} examples/triton_kernel.py --sizes 512",
        rows={"triton_kernel": "ok ok"},
        never=("call by call",),
    ),
    Run(
        f"{RUN} raises.py --kernel-file swapped.py --sizes 48,40 --cache warm",
        1,
        {"raises": "crashed ok", "swapped": "wrong wrong"},
        ('raises.py", line 3', "it raised ValueError: no", "not probed at 2x4x3", "C is written transposed"),
    ),
    Run(
        f"{RUN} widens.py --sizes 64 --cache warm",
        rows={"widens": "ok", "cublas": "ok"},
        says=("64 (f32 out)",),
    ),
    Run(f"{RUN} slow_start.py --sizes 48 --cache warm --timeout 2", 1, {"slow_start": "timeout"}),
    Run(f"{RUN} with_cupy.py --sizes 64 --cache warm", rows={"with_cupy": "ok"}, never=("call by call",)),
    Run(
        f"{RUN} in_tf32.py --sizes 256 --cache warm",
        1,
        {"in_tf32": "wrong"},
        ("TF32 under the name of f32", "ieee"),
    ),
]

run_all(FILES, RUNS)
