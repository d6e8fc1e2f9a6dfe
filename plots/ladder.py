"""The comparison that the project is for: from the naive kernels to cuBLAS and `best`, on one product."""

from __future__ import annotations

from results import Row, Run, grouped, in_first_cache
from styles import BUILT_IN

CLASSIC = ("pointer_naive", "flat_naive", "shared_tiled", "product_buffer", "tree_reduce")
TUNED = ("register_tiled", "vector_loads", "warp_tiled", "async_pipeline")
TOP = ("cublas", "best")
MOST_OWN_KERNELS = 4


def rungs(run: Run) -> list[Row]:
    """Of the product that the most classic kernels ran; of equals, the largest square in f32."""
    rows = in_first_cache([row for row in run.timed("gemm") if row.rate > 0])

    def fitness(own: list[Row]) -> tuple[int, bool, bool, float]:
        return sum(row.kernel in CLASSIC for row in own), own[0].group == "f32", own[0].square, own[0].size

    cases = grouped(rows, lambda row: (row.group, row.case)).values()
    by_kernel = {row.kernel: row for row in max(cases, key=fitness, default=[])}
    own_kernels = [kernel for kernel in by_kernel if kernel not in BUILT_IN][:MOST_OWN_KERNELS]
    found = [by_kernel[kernel] for kernel in (*CLASSIC, *TUNED, *own_kernels, *TOP) if kernel in by_kernel]
    return found if len(found) > 1 and found[0].kernel in CLASSIC else []
