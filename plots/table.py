"""A table, and its Markdown and HTML. Text is escaped here and nowhere else."""

from __future__ import annotations

import html
import math
import re
from dataclasses import dataclass, field

from labels import times
from styles import ratio_colours


@dataclass(frozen=True)
class Cell:
    text: str = ""
    ratio: float = math.nan  # colours it in the page, and marks a loss in Markdown
    remark: str = ""  # in small print, in the page
    is_name: bool = False
    is_number: bool = False


def name_cell(name: str, remark: str = "") -> Cell:
    return Cell(name, remark=remark, is_name=True)


def number_cell(text: str, remark: str = "") -> Cell:
    return Cell(text, remark=remark, is_number=True)


def ratio_cell(ratio: float, remark: str = "") -> Cell:
    return Cell(times(ratio), ratio, remark, is_number=True)


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*\[\]|$~]|(?<!\w)_|_(?!\w)", r"\\\g<0>", html.escape(text, quote=False))


def markdown_cell(cell: Cell) -> str:
    if cell.is_name and re.fullmatch(r"[\w:.+-]+", cell.text):
        return f"`{cell.text}`"
    text = markdown_text(cell.text)
    return f"**{text}**" if round(cell.ratio, 2) < 1 else text


def html_cell(cell: Cell) -> str:
    looks = ' class="number"' if cell.is_number else ' class="name"' if cell.is_name else ""
    if cell.ratio > 0:
        looks += ' style="background:{};color:{}"'.format(*ratio_colours(cell.ratio))
    remark = f"<small>{html.escape(cell.remark)}</small>" if cell.remark else ""
    return f"<td{looks}>{html.escape(cell.text)}{remark}</td>"


@dataclass
class Table:
    header: list[str]
    rows: list[list[Cell]] = field(default_factory=list)
    caption: str = ""

    def without_empty_columns(self) -> Table:
        kept = [index for index in range(len(self.header)) if any(row[index].text for row in self.rows)]
        rows = [[row[index] for index in kept] for row in self.rows]
        return Table([self.header[index] for index in kept], rows, self.caption)

    def numeric_columns(self) -> list[bool]:
        return [any(row[index].is_number for row in self.rows) for index in range(len(self.header))]

    def as_markdown(self) -> str:
        lines = [
            [markdown_text(title) for title in self.header],
            ["--:" if is_number else "---" for is_number in self.numeric_columns()],
            *([markdown_cell(cell) for cell in row] for row in self.rows),
        ]
        text = "\n".join(f"| {' | '.join(line)} |" for line in lines)
        has_loss = any(round(cell.ratio, 2) < 1 for row in self.rows for cell in row)
        caption = (markdown_text(self.caption) + " Losses are in bold." * has_loss).strip()
        return f"{text}\n\n{caption}" if caption else text

    def as_html(self, most_rows: int = 300) -> str:
        if not self.rows:
            return ""
        head = "".join(
            f'<th class="{"number" if is_number else "text"}">{html.escape(title)}</th>'
            for title, is_number in zip(self.header, self.numeric_columns(), strict=True)
        )
        body = "\n".join(f"<tr>{''.join(map(html_cell, row))}</tr>" for row in self.rows[:most_rows])
        left_out = len(self.rows) - most_rows
        caption = self.caption + f" {left_out:,} more rows are in the CSV files." * (left_out > 0)
        note = f'<p class="note">{html.escape(caption)}</p>' if caption else ""
        return f'<div class="wide"><table>\n<tr>{head}</tr>\n{body}\n</table></div>{note}'
