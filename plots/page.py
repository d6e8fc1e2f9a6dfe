"""The report: one HTML page that holds its figures and runs no script."""

from __future__ import annotations

import base64
import html
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import eight_bits
import estimates
import inputs
import ladder
import tables
import workloads
from conclusions import conclusions
from labels import duration, slug
from results import Row, Run, devices, grouped, in_first_cache, named, unique
from styles import BASELINES, featured
from table import Cell, ratio_cell

STYLE_SHEET = Path(__file__).resolve().with_name("page.css")
MOST_COLUMNS = 16
RATIOS_CAPTION = (
    "Times as fast as cuBLAS. A strategy has a mean, which is geometric, only if it ran every size."
)


@dataclass
class Picture:
    run: int | None  # None for one that compares runs
    section: str
    heading: str
    svg: bytes

    def as_html(self) -> str:
        data = base64.b64encode(self.svg).decode()
        image = f'<img alt="{html.escape(self.heading)}" src="data:image/svg+xml;base64,{data}">'
        fits = self.section.startswith(("ladder", "workload"))
        return image if fits else f'<div class="wide">{image}</div>'


def note(text: str) -> str:
    return f'<p class="note">{html.escape(text)}</p>'


def folded(title: str, body: str, is_open: bool) -> str:
    return (
        f"<details{' open' * is_open}><summary>{html.escape(title)}</summary>\n{body}</details>"
        if body
        else ""
    )


def shown(pictures: list[Picture], section: str) -> str:
    return "\n".join(picture.as_html() for picture in pictures if picture.section == section)


def ratio_and_time(row: Row) -> Cell:
    return ratio_cell(row.ratio, duration(row.time_us)) if row.ratio > 0 else tables.time_of(row)


def type_table(rows: list[Row]) -> str:
    """Strategies down and sizes across; with many shapes, the other way round."""
    if len(unique(row.case for row in rows)) > MOST_COLUMNS:
        kernels = featured(row.kernel for row in rows)
        rows = tables.by_size([row for row in rows if row.kernel in kernels])
        table = tables.grid(rows, "shape", tables.with_name, lambda row: row.kernel, ratio_and_time)
        means = (tables.mean_of(named(rows, kernel), rows) for kernel in table.header[1:])
        table.rows.insert(0, [Cell(tables.MEAN), *means])
    else:
        table = tables.kernels_by_size(rows, ratio_and_time)
        table.header.append("mean")
        for line in table.rows:
            line.append(tables.mean_of(named(rows, line[0].text), rows))
    has_ratios = any(row.ratio > 0 for row in rows)
    table.caption = RATIOS_CAPTION if has_ratios else "Microseconds a call."
    return table.without_empty_columns().as_html()


def rows_of(run: Run, kind: str) -> list[Row]:
    rows = [row for row in run.rows if row.kind == kind and not row.repeated]
    return inputs.main_products(rows) if kind == "gemm" else rows


def by_cache(rows: list[Row]) -> Iterator[tuple[str, list[Row], bool]]:
    """Each cache mode that has a time, and whether it is the first."""
    for index, (cache, own) in enumerate(grouped(rows, lambda row: row.cache).items()):
        if any(row.status == "ok" for row in own):
            yield f"{cache} cache", own, index == 0


def winners_section(run: Run) -> str:
    parts = [
        folded(
            title,
            tables.winners(rows).as_html(),
            first and len(unique(row.case for row in rows)) <= MOST_COLUMNS,
        )
        for title, rows, first in by_cache(rows_of(run, "gemm"))
    ]
    return "".join(parts) and note(
        "The fastest strategy, its time, and its speed relative to cuBLAS. "
        "Where best runs the winning kernel, the cell says best, and names the kernel."
    ) + "".join(parts)


def types_section(run: Run, pictures: list[Picture]) -> str:
    parts: list[str] = []
    for (group, cache), rows in grouped(rows_of(run, "gemm"), lambda row: (row.group, row.cache)).items():
        if any(row.status == "ok" for row in rows):
            body = shown(pictures, f"{group} {cache}") + type_table(rows)
            parts.append(folded(f"{group}, {cache} cache", body, not parts))
    return "\n".join(parts)


def workload_section(run: Run, pictures: list[Picture]) -> str:
    parts = []
    for index, (first, *others) in enumerate(workloads.by_list(run.rows)):
        body = first.table().as_html() + shown(pictures, f"workload {index}")
        parts.append(folded(first.title, body + note(first.conclusion()) * (index > 0), index == 0))
        parts += [folded(own.title, own.table().as_html() + note(own.conclusion()), False) for own in others]
    return "\n".join(parts)


def inputs_section(run: Run) -> str:
    tabled = grouped(inputs.class_rows(run), lambda row: (row.family, row.type, row.cache))
    return "".join(
        folded(f"{family} data, {kind}, {cache} cache", inputs.by_class(rows).as_html(), False)
        for (family, kind, cache), rows in tabled.items()
    )


def eight_bits_section(run: Run) -> str:
    rows = eight_bits.rows_apart(run.timed("gemm"))
    parts = [eight_bits.summary(named(in_first_cache(rows), "best")).as_html()]
    for (group, cache), own in grouped(rows, lambda row: (row.group, row.cache)).items():
        parts.append(folded(f"{group}, {cache} cache", type_table(own), False))
    return "".join(parts)


def step_section(run: Run) -> str:
    parts = []
    for title, rows, first in by_cache(rows_of(run, "step")):
        kernels = unique(
            row.kernel for row in rows if row.status != "skipped" and row.kernel not in BASELINES
        )
        table = tables.beside_baseline(rows, kernels)
        parts.append(folded(title, table.as_html() + tables.phases(rows).as_html(), first))
    return "\n".join(parts)


def run_sections(run: Run, pictures: list[Picture]) -> dict[str, str]:
    failed = [row for row in run.rows if row.status not in ("ok", "skipped")]
    reductions = (
        folded(title, tables.reductions(rows).as_html(), first)
        for title, rows, first in by_cache(rows_of(run, "reduce"))
    )
    epochs = (
        folded(file, tables.training(own).as_html(), False)
        for file, own in grouped(run.epochs, lambda epoch: epoch.file).items()
    )
    openers = [
        ("The ladder", shown(pictures, "ladder")),
        ("Where the time goes", workload_section(run, pictures)),
    ]
    if any(
        row.name or not row.square for row in ladder.rungs(run)
    ):  # then the run is about its list of shapes
        openers.reverse()
    return {
        "Failed rows": tables.not_ok(failed).as_html(),
        **dict(openers),
        "Kinds of data": shown(pictures, "inputs") + inputs_section(run),
        "Winners": winners_section(run),
        "Against cuBLAS": shown(pictures, "heat map"),
        "Each type": types_section(run, pictures),
        "8-bit products": eight_bits_section(run),
        "Roofline": shown(pictures, "roofline"),
        "Error against speed": shown(pictures, "error"),
        "Predicted times": shown(pictures, "estimates")
        + estimates.table(estimates.predicted(run.timed("gemm"))).as_html(),
        "Training step": shown(pictures, "step") + step_section(run),
        "Learning curve": shown(pictures, "train") + "".join(epochs),
        "Reductions": shown(pictures, "reduce") + "".join(reductions),
        "Skipped rows": tables.not_ok([row for row in run.rows if row.status == "skipped"]).as_html(),
    }


def comparison_sections(runs: list[Run], pictures: list[Picture]) -> dict[str, str]:
    first, *others = runs
    products = "".join(tables.against_first_run(run, first).as_html() for run in others)
    for index, section in enumerate(unique(picture.section for picture in pictures)):
        products += folded(f"{section} cache", shown(pictures, section), index == 0)
    sections = {"Products": products}
    for title, kind in (("Training step", "step"), ("Reductions", "reduce")):
        sections[title] = "".join(
            tables.cases_against_first_run(run, first, kind).as_html() for run in others
        )
    return sections


def chapter(index: int, title: str, sentences: list[str], sections: dict[str, str]) -> str:
    present = {name: body for name, body in sections.items() if body}
    links = " ".join(f'<a href="#{slug(name)}_{index}">{name}</a>' for name in present)
    bodies = "\n".join(f'<h3 id="{slug(name)}_{index}">{name}</h3>\n{body}' for name, body in present.items())
    opening = "".join(f"<li>{html.escape(sentence)}</li>\n" for sentence in sentences)
    opening = opening and f'<ul class="conclusions">\n{opening}</ul>\n'
    bodies = bodies or note("There are no rows to show.")
    return f"<h2>{html.escape(title)}</h2>\n{opening}<nav>{links}</nav>\n{bodies}"


def page(runs: list[Run], pictures: list[Picture], remarks: list[str]) -> str:
    by_run = grouped(pictures, lambda picture: picture.run)
    chapters = [
        (
            f"{run.label}: {devices([*run.rows, *run.epochs])}",
            conclusions(run),
            run_sections(run, by_run.get(index, [])),
        )
        for index, run in enumerate(runs)
    ]
    if len(runs) > 1:
        chapters.insert(
            0, (f"Compared with {runs[0].label}", [], comparison_sections(runs, by_run.get(None, [])))
        )
    body = "\n".join(chapter(index, *titled) for index, titled in enumerate(chapters))
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>gemmlab: {html.escape(", ".join(run.label for run in runs))}</title>
<style>
{STYLE_SHEET.read_text(encoding="utf-8")}</style>
</head>
<body>
<h1>gemmlab results</h1>
{"".join(map(note, remarks))}
{body}
<h2>How it was measured</h2>
{tables.sources(runs).as_html()}
{note("Times are medians, of results that passed their checks. A ratio above 1 is faster than the baseline.")}
</body>
</html>
"""
