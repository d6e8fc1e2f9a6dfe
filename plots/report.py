"""What `gemmlab plot` starts: report.py DATA page FOLDER | terminal | markdown FILE... | learning CSV"""

from __future__ import annotations

import fcntl
import importlib
import importlib.util
import os
import shutil
import signal
import sys
import tempfile
import textwrap
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import blocks
import curves
import gnuplot
import page
from conclusions import conclusions
from gnuplot import Curves
from inputs import main_products
from page import Picture
from results import Run, grouped, load
from styles import assign_styles

EXIT_FINE, EXIT_USAGE, EXIT_ENVIRONMENT = 0, 2, 3
SYSTEM_PYTHON = Path("/usr/bin/python3")
NO_GNUPLOT = "gnuplot is missing, so the curves are left out: apt install gnuplot-nox"


def complain(message: str) -> None:
    print(f"gemmlab: {message}", file=sys.stderr)


def save(path: Path, content: bytes) -> None:
    """Never leaves half a file in place of a whole one."""
    partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
    try:
        partial.touch()
        if path.exists():
            shutil.copymode(path, partial)
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def say(text: str, bullet: str = "") -> None:
    """Lines stay whole in a file or a pipe, unless COLUMNS is set."""
    width = max(20, shutil.get_terminal_size((sys.maxsize, 0)).columns)
    print(
        textwrap.fill(
            text, width, initial_indent=bullet, subsequent_indent=" " * len(bullet), break_on_hyphens=False
        )
    )


def claim(folder: Path) -> None:
    """Until this process ends, so that two runs cannot mix their figures."""
    try:
        fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise OSError(f"cannot write to {folder}: another gemmlab plot is writing there") from None
    except OSError:
        pass  # some network file systems have no locks on folders


def curves_of(run: Run) -> Iterator[tuple[str, Curves]]:
    products = main_products(run.timed("gemm"))
    for (group, cache), rows in grouped(products, lambda row: (row.group, row.cache)).items():
        yield from ((f"{group} {cache}", figure) for figure in curves.gemm_curves(rows))
    yield from (("reduce", figure) for figure in curves.reduce_curves(run.timed("reduce")))
    yield from (("train", figure) for figure in curves.learning_curves(run.epochs))


def all_curves(runs: list[Run]) -> Iterator[tuple[int | None, str, Curves]]:
    yield from ((None, section, figure) for section, figure in curves.comparison_curves(runs))
    for index, run in enumerate(runs):
        yield from ((index, section, figure) for section, figure in curves_of(run))


def why_no_matplotlib() -> str:
    try:
        importlib.import_module("matplotlib")
    except ImportError as error:
        return (
            f"{sys.executable} cannot load matplotlib ({error}), so the charts are left out: "
            "apt install python3-matplotlib, or pip install matplotlib"
        )
    return ""


def restart_where_matplotlib_is() -> None:
    """`make setup` installs it for the system's Python, which pyenv, conda or a venv may hide."""
    if importlib.util.find_spec("matplotlib") or sys.executable == str(SYSTEM_PYTHON):
        return
    if SYSTEM_PYTHON.exists():
        os.execv(SYSTEM_PYTHON, [str(SYSTEM_PYTHON), *sys.orig_argv[1:]])


def write_page(runs: list[Run], folder: Path) -> int:
    figures = folder / "figures"
    figures.mkdir(parents=True, exist_ok=True)
    claim(folder)

    def keep(run: int | None, section: str, name: str, heading: str, svg: bytes, png: bytes) -> Picture:
        stem = f"run{run + 1}_{name}" if run else name
        save(figures / f"{stem}.svg", svg)
        save(figures / f"{stem}.png", png)
        return Picture(run, section, heading, svg)

    def draw(run: int | None, section: str, figure: Curves) -> Picture:
        images = gnuplot.render(figure, "svg"), gnuplot.render(figure, "png")
        return keep(run, section, figure.name, figure.heading, *images)

    no_gnuplot, no_matplotlib = "" if shutil.which("gnuplot") else NO_GNUPLOT, why_no_matplotlib()
    pictures = []
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        drawings = [] if no_gnuplot else [pool.submit(draw, *job) for job in all_curves(runs)]
        if not no_matplotlib:
            from charts import charts_of

            for index, run in enumerate(runs):
                for section, chart in charts_of(run):
                    images = chart.render("svg"), chart.render("png")
                    pictures.append(keep(index, section, chart.name, chart.heading, *images))
        pictures += [drawing.result() for drawing in drawings]

    missing = [reason for reason in (no_gnuplot, no_matplotlib) if reason]
    save(folder / "report.html", page.page(runs, pictures, missing).encode())
    for sentence in conclusions(runs[0]) if len(runs) == 1 else []:
        say(sentence, bullet="- ")
    say(f"Wrote {folder / 'report.html'}, and {len(pictures)} figures in {figures}")
    for reason in missing:
        complain(reason)
    return EXIT_ENVIRONMENT if missing else EXIT_FINE


def print_curves(runs: list[Run]) -> int:
    """Text has room for few lines, so a figure that is split into families keeps only the first."""
    figures = [(run, figure) for run, _, figure in all_curves(runs)]
    for run, figure in figures:
        is_product = figure.name.startswith(("gemm", "shapes"))
        print(f"{figure.heading} ({figure.subheading if run is None or len(runs) == 1 else runs[run].label})")
        for panel in figure.panels[:1] if is_product else figure.panels:
            text = gnuplot.render(replace(figure, panels=[panel]), "text").decode(errors="replace")
            print("\n".join(line.rstrip() for line in text.splitlines() if line.strip()), end="\n\n")
    if not figures:
        complain("these results have no curves to draw")
    return EXIT_FINE


def write_learning_curve(run: Run, beside: Path) -> int:
    stem = beside.stem if beside.suffix.lower() == ".csv" else beside.name
    for figure in curves.learning_curves(run.epochs):
        for form in ("svg", "png"):
            save(beside.with_name(f"{stem}.{form}"), gnuplot.render(figure, form))
        print(f"Drew the learning curve in {beside.with_name(stem)}.svg and .png", file=sys.stderr)
    return EXIT_FINE


def fill_pages(runs: list[Run], paths: list[Path]) -> int:
    for path in paths:
        try:
            old = path.read_text(encoding="utf-8")
            new = blocks.filled(old, runs)
        except (OSError, UnicodeError, blocks.BlockError) as error:
            complain(f"{path}: {error}")
            return EXIT_USAGE
        if new != old:
            save(path.resolve(), new.encode())
            print(f"Updated {path}")
    return EXIT_FINE


def main(data: str, form: str, *targets: str) -> int:
    if form == "page":
        restart_where_matplotlib_is()
    for ending in (signal.SIGINT, signal.SIGPIPE):
        signal.signal(ending, signal.SIG_DFL)
    tempfile.tempdir = data  # which `gemmlab plot` removes, however this ends
    runs = load(Path(data))
    assign_styles(row.kernel for run in runs for row in run.rows)
    paths = [Path(target) for target in targets]
    try:
        if form == "markdown":
            return fill_pages(runs, paths)
        if form == "page":
            return write_page(runs, paths[0])
        if not shutil.which("gnuplot"):
            raise gnuplot.GnuplotError(NO_GNUPLOT)
        return print_curves(runs) if form == "terminal" else write_learning_curve(runs[0], paths[0])
    except (OSError, gnuplot.GnuplotError) as error:
        complain(str(error))
        return EXIT_ENVIRONMENT


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
