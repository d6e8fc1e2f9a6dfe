#!/usr/bin/env python3
"""gemmlab record on a real PyTorch program, which starts a child process and then crashes."""

import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from user_runs import GEMMLAB, need_gpu, need_packages

PROGRAM = """
import os, subprocess, sys
child = subprocess.Popen([sys.executable, __file__, "child"]) if len(sys.argv) == 1 else None
import torch
def ones(*sizes, dtype=torch.bfloat16):
    return torch.ones(*sizes, dtype=dtype, device="cuda")
for _ in range(3):
    product = ones(128, 512) @ ones(512, 256)
if child:
    torch.nn.functional.linear(ones(32, 1024), ones(2048, 1024), ones(2048))
    torch.bmm(ones(12, 256, 64), ones(12, 128, 64).mT)
    ones(512, 128, dtype=torch.float32).T @ ones(512, 256, dtype=torch.float32)
    print(product.float().mean().item(), flush=True)
    child.wait()
    os.kill(os.getpid(), 9)
"""
WANTED = {
    ",bf16,128,256,512,NN,1,,,,,6",
    ",bf16,32,2048,1024,NT,1,,,bias,,1",
    ",bf16,256,128,64,NT,12,,,,,1",
    ",f32,128,256,512,TN,1,,,,,1",
}

need_gpu()
need_packages("torch")

with tempfile.TemporaryDirectory() as folder:
    program, out = Path(folder, "program.py"), Path(folder, "out.csv")
    program.write_text(PROGRAM)
    done = subprocess.run(
        [GEMMLAB, "record", "--out", out, "--", sys.executable, program], stdout=subprocess.PIPE, text=True
    )
    print(out.read_text(), end="")
    assert (done.returncode, done.stdout) == (128 + signal.SIGKILL, "512.0\n"), done
    assert set(out.read_text().splitlines()[1:]) == WANTED
