"""How each strategy looks, in gnuplot and matplotlib alike.

No palette keeps twenty lines apart, so a crowded figure is split into families. Each family has one palette
made for colour-blind readers (Okabe and Ito's, or one of Paul Tol's), and markers and dashes differ too.
"""

from __future__ import annotations

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum

from results import unique

MOST_IN_ONE_PANEL = 8
BASELINES = ("cublas", "cublaslt", "cub")
FONT = "DejaVu Sans"


class Family(Enum):
    FEATURED = "Against the baseline"
    TUNED = "Tuned kernels"
    CLASSIC = "Classic kernels and the CPU"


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
    "pointer_naive": Style("#994455", "v", family=Family.CLASSIC),
    "flat_naive": Style("#DDAA33", "s", dash=4, family=Family.CLASSIC),
    "shared_tiled": Style("#004488", "^", family=Family.CLASSIC),
    "product_buffer": Style("#6699CC", "D", dash=5, family=Family.CLASSIC),
    "tree_reduce": Style("#EE99AA", "p", family=Family.CLASSIC),
    "cpu_naive": Style("#997700", "x", dash=3, family=Family.CLASSIC),
    "cpu_blas": Style("#999999", "+", dash=3, family=Family.CLASSIC),
    "register_tiled": Style("#66BBE0", "s", hollow=True, family=Family.TUNED),
    "vector_loads": Style("#44AA99", "^", hollow=True, dash=4, family=Family.TUNED),
    "warp_tiled": Style("#117733", "o", hollow=True, dash=5, family=Family.TUNED),
    "async_pipeline": Style("#999933", "p", hollow=True, family=Family.TUNED),
    "small": Style("#CC6677", "v", dash=4, family=Family.TUNED),
    "sliced_k": Style("#EE7733", "+", dash=5, family=Family.TUNED),
    "matvec": Style("#CCBB55", "x", dash=3, family=Family.TUNED),
    "short_k": Style("#888888", "v", hollow=True, family=Family.TUNED),
    "whole_k": Style("#225555", "D", hollow=True, dash=4, family=Family.TUNED),
    "mma_sync": Style("#AA4499", "^", dash=5, family=Family.TUNED),
    "split_tf32": Style("#882255", "D", dash=5, family=Family.TUNED),
    "wgmma": Style("#4477AA", "p", family=Family.TUNED),
    "split_f16": Style("#332288", "o", family=Family.TUNED),
    "split_short": Style("#7755CC", "o", hollow=True, dash=4, family=Family.TUNED),
    "int8_limbs": Style("#663333", "s", family=Family.TUNED),
    "shared_tree": Style("#33BBEE", "^", dash=4),
    "warp_shuffle": Style("#009988", "s", hollow=True, dash=5),
    "cub": Style("#222222", "D", hollow=True, dash=2),
    "cpu_loop": Style("#AAAAAA", "x", dash=3),
}

SPARE_COLOURS = ("#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#5D3A9B")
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
    """The kernels of each panel, by its title."""
    names = unique(kernels)
    if len(names) <= MOST_IN_ONE_PANEL:
        return {"": names}
    members = {family.value: [name for name in names if STYLES[name].family is family] for family in Family}
    return {title: panel for title, panel in members.items() if panel}


def featured(kernels: Iterable[str]) -> list[str]:
    """The kernels to show where there is room for one panel only."""
    panels = list(families(kernels).values())
    only_baselines = all(name in BASELINES for name in panels[0])
    return [name for panel in panels[: 1 + only_baselines] for name in panel]


def ratio_colours(ratio: float) -> tuple[str, str]:
    """A cell's background and text: blue is faster, orange slower, and deeper is further from level."""
    steps = (
        (1 / 3, "#B35806"),
        (1 / 1.5, "#F1A340"),
        (0.97, "#FEE0B6"),
        (1.03, "#F4F4F4"),
        (1.5, "#D1E5F0"),
        (3, "#80B9D9"),
    )
    background = next((colour for limit, colour in steps if ratio < limit), "#2166AC")
    return background, "#000000" if 1 / 3 <= ratio < 3 else "#FFFFFF"
