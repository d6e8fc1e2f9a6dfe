"""Numbers and names as they are shown, and the ticks of an axis."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

LONGEST_NAME = 30
MOST_TICKS = 8


def number(value: float) -> str:
    """Three significant digits, or all of them before the point."""
    if math.isnan(value):
        return ""
    rounded = float(f"{value:.3g}")
    if rounded == 0 or not 1e-4 <= abs(rounded) < 1e12:
        return f"{value:.3g}"
    return f"{value:,.{max(0, 2 - math.floor(math.log10(abs(rounded))))}f}"


def in_time_unit(us: float) -> tuple[float, str]:
    return (us, "us") if us < 999.5 else (us / 1e3, "ms") if us < 999.5e3 else (us / 1e6, "s")


def duration(us: float) -> str:
    value, unit = in_time_unit(us)
    return "" if math.isnan(us) else f"{number(value)} {unit}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(items: list[str], most: int = 12) -> str:
    return ", ".join(items[:most]) + f" and {len(items) - most:,} more" * (len(items) > most)


def times(ratio: float) -> str:
    if math.isnan(ratio):
        return ""
    return f"{ratio:.2f}x" if 0.1 <= ratio < 100 else f"{ratio:.2g}x" if ratio < 1 else f"{ratio:.0f}x"


def percent(share: float, decimals: int = 0) -> str:
    return "" if math.isnan(share) else f"{share:.{decimals}%}"


def scientific(value: float) -> str:
    return "" if math.isnan(value) else f"{value:.1e}".replace("e-0", "e-") if value else "0"


def shortened(name: str, most: int = LONGEST_NAME) -> str:
    """Keeps both ends, since names often differ only in the last letters."""
    return name if len(name) <= most else f"{name[: most - 11]}...{name[-8:]}"


def slug(name: str) -> str:
    """A part of a file name."""
    return re.sub(r"[^A-Za-z0-9]+", "_", name)[:40]


def tick_label(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= value < 1e5 else re.sub(r"e\+?(-?)0?", r"e\1", f"{value:.4g}")


def time_tick_label(us: float) -> str:
    """Without a space, since gnuplot takes ticks as words."""
    value, unit = in_time_unit(us)
    return tick_label(value) + unit


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    ticks: dict[float, str]
    logarithmic: bool = True


def padded(values: Iterable[float], least_span: float) -> tuple[float, float]:
    listed = list(values)
    low, high = min(listed), max(listed)
    margin = max(0.05 * (high - low), (least_span - (high - low)) / 2)
    return low - margin, high + margin


def thinned(values: list[float], most: int) -> list[float]:
    return values[:: max(1, math.ceil(len(values) / most))]


def log_axis(
    title: str, values: Iterable[float], most: int = MOST_TICKS, label: Callable[[float], str] = tick_label
) -> Axis:
    low, high = padded(map(math.log10, values), 0.4)
    for steps in ((1, 1.5, 2, 3, 4, 5, 7), (1, 2, 3, 5), (1, 2, 5), (1, 3), (1,)):
        powers = range(math.floor(low), math.ceil(high))
        ticks = [float(f"{step}e{power}") for power in powers for step in steps]
        ticks = [tick for tick in ticks if low <= math.log10(tick) <= high]
        if len(ticks) <= most:
            break
    return Axis(title, 10**low, 10**high, {tick: label(tick) for tick in thinned(ticks, most)})


def size_axis(title: str, sizes: dict[float, str], letters_along: int) -> Axis:
    """Ticks at the sizes that were measured, from the largest down, as far as their labels have room."""
    low, high = padded(map(math.log2, sizes), 2)
    ticks: dict[float, str] = {}
    free_below = math.inf
    for size, label in sorted(sizes.items(), reverse=True):
        half_width = (len(label) + 1) / 2 / letters_along * (high - low)
        if math.log2(size) + half_width <= free_below:
            ticks[size] = label
            free_below = math.log2(size) - half_width
    return Axis(title, 2**low, 2**high, ticks)


def linear_axis(title: str, values: Iterable[float], least_step: float) -> Axis:
    low, high = padded(values, 2 * least_step)
    decade = 10.0 ** math.floor(math.log10((high - low) / MOST_TICKS))
    step = next(decade * factor for factor in (1, 2, 5, 10) if (high - low) / (decade * factor) <= MOST_TICKS)
    step = max(step, least_step)
    ticks = [step * index for index in range(math.ceil(low / step), math.floor(high / step) + 1)]
    return Axis(title, low, high, {tick: f"{tick:g}" for tick in ticks}, logarithmic=False)
