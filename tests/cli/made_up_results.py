"""Result files with invented times, for the tests of the report."""

import csv
from pathlib import Path

SIZES = (16, 32, 64, 128, 256, 500, 512, 1000, 1024, 2000)
PROVENANCE = {
    "format": 1,
    "device": "Test Card",
    "driver": "1.2",
    "cuda": "3.4",
    "cublas": "5.6",
    "commit": "abc",
}

# Microseconds a launch, and GFLOP/s after it.
EVERY_STRATEGY = {
    "pointer_naive": (3, 1600),
    "flat_naive": (2, 6800),
    "shared_tiled": (2, 9000),
    "product_buffer": (3, 500),
    "tree_reduce": (5, 250),
    "register_tiled": (6, 25000),
    "vector_loads": (5, 35000),
    "warp_tiled": (5, 42000),
    "async_pipeline": (4, 47000),
    "small": (1, 18000),
    "matvec": (1.5, 4000),
    "split_tf32": (3, 70000),
    "split_f16": (4, 200000),
    "best_fma": (1, 47000),
    "best": (1, 200000),
    "cublas": (2.5, 47000),
    "cublaslt": (2, 45000),
    "cpu_naive": (0.1, 2),
    "cpu_blas": (0.3, 150),
}


def write(path, rows):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = [{**row, **PROVENANCE} for row in rows]
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(key for row in rows for key in row)))
        writer.writeheader()
        writer.writerows(rows)


def gemm_row(kernel, shape, time_us, cublas_us=None, **cells):
    m, n, k = shape if isinstance(shape, tuple) else (shape,) * 3
    is_split = kernel in ("best", "split_f16")
    row = {"kernel": kernel, "type": "f32", "arithmetic": "split-f16" if is_split else "fma"}
    row |= {
        "m": m,
        "n": n,
        "k": k,
        "trans": "NN",
        "cache": "warm",
        "status": "ok",
        "time_us": time_us,
        "note": "",
    }
    if time_us:
        row |= {"gflops": 2e-3 * m * n * k / time_us, "vs_cublas": cublas_us and cublas_us / time_us}
        row["error"] = 1.5e-7 if is_split else 2e-8 * k**0.5
    if time_us and not kernel.startswith("cpu"):
        row |= {"intensity": m * n * k / (m * k + k * n + m * n) / 2, "peak_gbps": 3350}
        row["peak_gflops"] = 330000 if is_split else 67000
    return row | cells


def sweep(strategies=EVERY_STRATEGY, sizes=SIZES, slowdown=1, **cells):
    for size in sizes:
        times = {name: slowdown * (us + 2e-3 * size**3 / rate) for name, (us, rate) in strategies.items()}
        cublas_us = min((us for name, us in times.items() if name.startswith("cublas")), default=None)
        yield from (gemm_row(name, size, us, cublas_us, **cells) for name, us in times.items())


def ordinary():
    for inputs, ratio, share in (("relu", 4, 0), ("softmax_10", 0.5, 0.75), ("sparse", 4, 0.001)):
        for size, cublas_us in ((1000, 50), (2000, 340)):
            yield gemm_row("best", size, cublas_us / ratio, cublas_us, inputs=inputs, fallback_share=share)
            yield gemm_row("cublas", size, cublas_us, cublas_us, inputs=inputs)


def model(layers, first_m=1):
    """`best` is 1.25 times as fast as cuBLAS, but on the cheapest layer half as fast."""
    for layer in range(layers):
        cells = {"type": "bf16", "trans": "NT", "cache": "rotating", "name": f"layer {layer}", "calls": 2}
        shape, cublas_us = (first_m + layer, 4096, 4096), 10 * (layer + 1)
        us = cublas_us / (1.25 if layer else 0.5)
        yield gemm_row("best", shape, us, cublas_us, choice="wgmma:2", estimate_us=0.8 * cublas_us, **cells)
        yield gemm_row("cublas", shape, cublas_us, cublas_us, limit_share=0.8, **cells)


def steps():
    for layers, batch, us in (("784-100-10", 1, 5), ("784-100-10", 64, 9), ("784-2000-2000-10", 2000, 500)):
        for kernel, factor in (("best", 1), ("cublas", 2.5), ("cpu_blas", 900)):
            keys = {"kernel": kernel, "layers": layers, "batch": batch, "cache": "warm", "status": "ok"}
            shares = {} if kernel == "cpu_blas" else {"forward": 0.4, "head": 0.1, "update": 0.5}
            phases = {f"phase_{name}_us": share * us * factor for name, share in shares.items()}
            yield keys | {"time_us": us * factor, "vs_cublas": 2.5 / factor} | phases


def reductions():
    for op, kind in (("sum", "f32"), ("sum", "f64"), ("sum", "i32"), ("energy", "i32")):
        for n in (16, 2**16, 2**22, 2**28):
            times = {"shared_tree": 3, "warp_shuffle": 2.5, "best": 1, "cub": 2}
            times = {kernel: us + 4e-3 * n / 3000 for kernel, us in times.items()}
            for kernel, us in times.items():
                keys = {"kernel": kernel, "op": op, "type": kind, "n": n, "cache": "warm", "status": "ok"}
                rates = {"gbps": 4e-3 * n / us, "bandwidth_share": 4e-3 * n / us / 3350}
                yield keys | rates | {"time_us": us, "vs_cub": times["cub"] / us}


def epochs():
    for epoch in range(1, 6):
        accuracies = {"train_accuracy": 0.967 - 0.067 / epoch, "test_accuracy": 0.962 - 0.058 / epoch}
        yield {"epoch": epoch, "loss": 0.7 / epoch, **accuracies, "train_s": 0.05, "eval_s": 0.002}


def write_whole_run(folder, types=("f32",), caches=("warm",), slowdown=1):
    rows = [
        row for kind in types for cache in caches for row in sweep(slowdown=slowdown, type=kind, cache=cache)
    ]
    rows.append(gemm_row("wgmma", 16, "", status="skipped", note="f32 is not among its types"))
    rows.append(gemm_row("mine", 1000, "", status="wrong", note="C[999][0] was never written"))
    for name, content in (("gemm", rows), ("step", steps()), ("reduce", reductions()), ("train", epochs())):
        write(Path(folder, f"{name}.csv"), content)
