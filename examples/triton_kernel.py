"""A Triton kernel. Run it, in an environment that has PyTorch, with

gemmlab run --kernel-file triton_kernel.py --sizes 2048
"""

import torch
import triton
import triton.language as tl

TILE_M, TILE_N, TILE_K = 128, 128, 64


@triton.jit
def multiply_tile(  # type: ignore[no-untyped-def]
    a, b, c, m, n, k, a_row, a_column, b_row, b_column, c_row, c_column,
    TILE_M: tl.constexpr, TILE_N: tl.constexpr, TILE_K: tl.constexpr,
):  # fmt: skip
    """One program computes one tile of C. The six values after the sizes are strides, in elements."""
    tiles_a_row = tl.cdiv(n, TILE_N)
    tile = tl.program_id(0).to(tl.int64)
    rows = (tile // tiles_a_row * TILE_M + tl.arange(0, TILE_M))[:, None]
    columns = (tile % tiles_a_row * TILE_N + tl.arange(0, TILE_N))[None, :]
    depths = tl.arange(0, TILE_K)
    a_tile = a + rows * a_row + depths[None, :] * a_column
    b_tile = b + depths[:, None] * b_row + columns * b_column
    sums = tl.zeros((TILE_M, TILE_N), tl.float32)
    for start in range(0, k, TILE_K):
        a_values = tl.load(a_tile, (rows < m) & (depths[None, :] < k - start), 0.0)
        b_values = tl.load(b_tile, (depths[:, None] < k - start) & (columns < n), 0.0)
        sums = tl.dot(a_values, b_values, sums)
        a_tile += TILE_K * a_column
        b_tile += TILE_K * b_row
    tl.store(c + rows * c_row + columns * c_column, sums.to(c.dtype.element_ty), (rows < m) & (columns < n))


def gemm_bf16(a: torch.Tensor, b: torch.Tensor, c: torch.Tensor) -> None:
    """The name gives the type. A transposed operand arrives as a strided view."""
    (m, k), n = a.shape, b.shape[1]
    tiles = triton.cdiv(m, TILE_M) * triton.cdiv(n, TILE_N)
    strides = *a.stride(), *b.stride(), *c.stride()
    multiply_tile[(tiles,)](a, b, c, m, n, k, *strides, TILE_M, TILE_N, TILE_K, num_warps=8, num_stages=3)
