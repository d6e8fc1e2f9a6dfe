"""How each strategy looks, in gnuplot and matplotlib alike.

No palette keeps twenty lines apart, so a crowded figure is split into families. Within one, colours and
markers all differ. A colour means one thing: green and pink say faster and slower, so no strategy has them.
"""

from __future__ import annotations

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum

from results import unique

MOST_IN_ONE_PANEL = 6
BASELINES = ("cublas", "cublaslt", "cub")
FONT = "DejaVu Sans"


class Family(Enum):
    FEATURED = "Against the baseline"
    CLASSIC = "Classic kernels"
    TILED = "Tiles of multiply-adds"
    SKINNY = "Small and skinny shapes"
    TENSOR = "Tensor cores"
    BATCHED = "Batches and groups"
    HOST = "The CPU"


@dataclass(frozen=True)
class Style:
    colour: str
    marker: str  # matplotlib's letter
    hollow: bool = False
    dash: int = 1  # gnuplot's dash type
    width: float = 1.5
    family: Family = Family.FEATURED


STYLES = {
    "best": Style("#D55E00", "o", width=2.6),
    "best_fma": Style("#0072B2", "s", width=2),
    "cublas": Style("#000000", "D", hollow=True, dash=2),
    "cublaslt": Style("#777777", "v", hollow=True, dash=3),
    "pointer_naive": Style("#7A4A21", "v", family=Family.CLASSIC),
    "flat_naive": Style("#DDAA33", "s", dash=4, family=Family.CLASSIC),
    "shared_tiled": Style("#004488", "^", family=Family.CLASSIC),
    "product_buffer": Style("#6699CC", "D", dash=5, family=Family.CLASSIC),
    "tree_reduce": Style("#7E62C0", "p", family=Family.CLASSIC),
    "cpu_naive": Style("#997700", "x", dash=3, family=Family.HOST),
    "cpu_blas": Style("#8FA0B5", "+", dash=3, family=Family.HOST),
    "register_tiled": Style("#66BBE0", "s", hollow=True, family=Family.TILED),
    "vector_loads": Style("#C4A000", "^", hollow=True, dash=4, family=Family.TILED),
    "warp_tiled": Style("#5B3A9B", "o", hollow=True, dash=5, family=Family.TILED),
    "async_pipeline": Style("#8C5A3C", "p", hollow=True, family=Family.TILED),
    "small": Style("#E0A060", "v", dash=4, family=Family.SKINNY),
    "sliced_k": Style("#2255CC", "+", dash=5, family=Family.SKINNY),
    "matvec": Style("#806000", "x", dash=3, family=Family.SKINNY),
    "short_k": Style("#22AACC", "v", hollow=True, family=Family.SKINNY),
    "whole_k": Style("#44306A", "D", hollow=True, dash=4, family=Family.SKINNY),
    "mma_sync": Style("#9C8ADE", "^", dash=5, family=Family.TENSOR),
    "split_tf32": Style("#B8860B", "D", dash=5, family=Family.TENSOR),
    "wgmma": Style("#4477AA", "p", family=Family.TENSOR),
    "wgmma_swapped": Style("#A0522D", "v", dash=5, family=Family.TENSOR),
    "few_rows": Style("#5577CC", "x", dash=4, family=Family.SKINNY),
    "split_fused": Style("#117788", "s", hollow=True, dash=3, family=Family.TENSOR),
    "split_f16": Style("#332288", "o", family=Family.TENSOR),
    "split_short": Style("#00A0C8", "o", hollow=True, dash=4, family=Family.TENSOR),
    "int8_limbs": Style("#663333", "s", family=Family.TENSOR),
    "mma_8bit": Style("#7A5C99", "D", dash=3, family=Family.TENSOR),
    "batch_tiled": Style("#3355AA", "^", hollow=True, family=Family.BATCHED),
    "batch_flat": Style("#CC8800", "s", dash=4, family=Family.BATCHED),
    "batch_wgmma": Style("#6A4C93", "p", dash=5, family=Family.BATCHED),
    "batch_split": Style("#2A7F62", "o", hollow=True, dash=3, family=Family.BATCHED),
    "shared_tree": Style("#33BBEE", "^", dash=4),
    "warp_shuffle": Style("#C89030", "s", hollow=True, dash=5),
    "cub": Style("#222222", "D", hollow=True, dash=2),
    "cpu_loop": Style("#AAAAAA", "x", dash=3),
}

BUILT_IN = frozenset(STYLES)
SPARE_COLOURS = ("#7B4FD0", "#A6761D", "#E69F00", "#56B4E9", "#1B2F6B")
SPARE_MARKERS = "^pv"


def assign_styles(kernels: Iterable[str]) -> None:
    """Gives each new name a style of its own. The search starts from the name, so it seldom changes."""
    colours, slots = len(SPARE_COLOURS), len(SPARE_COLOURS) * len(SPARE_MARKERS)
    for count, kernel in enumerate(sorted(set(kernels) - set(STYLES))):
        if count % colours == 0:
            free = set(range(colours))
        start = zlib.crc32(kernel.encode())
        colour = min(free, key=lambda index: (index - start) % colours)
        free.remove(colour)
        marker = SPARE_MARKERS[count % slots // colours]
        STYLES[kernel] = Style(SPARE_COLOURS[colour], marker, dash=(1, 4, 5)[colour % 3], width=2)


def families(kernels: Iterable[str]) -> dict[str, list[str]]:
    """The kernels of each panel, by its title. Each panel also has the baseline."""
    names = unique(kernels)
    if len(names) <= MOST_IN_ONE_PANEL:
        return {"": names}
    baseline = [name for name in BASELINES if name in names][:1]
    room = MOST_IN_ONE_PANEL - len(baseline)
    panels = {}
    for family in Family:
        members = [name for name in names if STYLES[name].family is family and name not in baseline]
        for index, start in enumerate(range(0, len(members), room)):
            panels[family.value + f" ({index + 1})" * (index > 0)] = members[start : start + room] + baseline
    return panels


def featured(kernels: Iterable[str]) -> list[str]:
    """The kernels to show where there is room for one family only."""
    names = unique(kernels)
    kept = [name for name in names if STYLES[name].family is Family.FEATURED]
    if len(names) > MOST_IN_ONE_PANEL and any(name not in BASELINES for name in kept):
        return kept
    return unique(name for panel in list(families(names).values())[:2] for name in panel)


def ratio_colours(ratio: float) -> tuple[str, str]:
    """A cell's background and text: green is faster, pink slower, and deeper is further from level."""
    steps = (
        (1 / 3, "#C51B7D"),
        (1 / 1.5, "#E9A3C9"),
        (0.97, "#FDE0EF"),
        (1.03, "#F4F4F4"),
        (1.5, "#E6F5D0"),
        (3, "#A1D76A"),
    )
    background = next((colour for limit, colour in steps if ratio < limit), "#3F7D1A")
    return background, "#000000" if 1 / 3 <= ratio < 3 else "#FFFFFF"
