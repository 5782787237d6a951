"""One table, written as CSV, Markdown and LaTeX. Users' text stays text in each."""

import math
import re
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from pylatexenc.latexencode import unicode_to_latex
from tabulate import tabulate

MISSING = "–"


class Bold(str):
    pass


class Table(NamedTuple):
    caption: str
    header: list[str]
    rows: list[list[str]]
    text_columns: int = 1
    """The columns on the left that hold words; the rest hold numbers."""


def is_missing(value: Any) -> bool:
    return value is None or math.isnan(value)


def number(value: Any) -> str:
    """At least three significant digits, whatever the scale of the returns."""
    if is_missing(value):
        return MISSING
    if abs(value) >= 1e9 or 0 < abs(value) < 0.001:
        return f"{value:.1e}"
    decimals = max(0, 2 - math.floor(math.log10(abs(value)))) if value else 0
    return f"{value:.{decimals}f}"


def count(value: Any) -> str:
    return MISSING if is_missing(value) else f"{value:,.0f}"


def rough_count(value: Any) -> str:
    """To two significant digits."""
    return MISSING if is_missing(value) else count(float(f"{value:.2g}"))


def with_interval(value: Any, low: Any, high: Any) -> str:
    return number(value) + ("" if is_missing(low) else f" [{number(low)}, {number(high)}]")


def write_csv(frame: pd.DataFrame, path: Path, float_format: str | None = "%.10g") -> None:
    def as_text(value: Any) -> Any:
        """A spreadsheet would run a cell that starts with one of these as a formula."""
        return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value

    safe = frame.copy(deep=False)
    for column in frame.select_dtypes(exclude=["number", "bool"]):
        if changed := {value: as_text(value) for value in frame[column].unique() if as_text(value) is not value}:
            safe[column] = frame[column].replace(changed)
    safe.to_csv(path, index=False, float_format=float_format, lineterminator="\n")


def markdown_text(text: str) -> str:
    escaped = re.sub(r"([\\`*_<>|&$~!#]|\](?=[(\[:]))", r"\\\1", text)
    return f"**{escaped}**" if isinstance(text, Bold) else escaped


def markdown(title: str, tables: list[Table]) -> str:
    parts = [f"# {markdown_text(title)}"]
    for table in tables:
        sides = ["left" if place < table.text_columns else "right" for place in range(len(table.header))]
        rows = [[markdown_text(cell) for cell in row] for row in table.rows]
        header = [markdown_text(cell) for cell in table.header]
        grid = tabulate(rows, header, "pipe", disable_numparse=True, colalign=sides if rows else None)
        parts += markdown_text(table.caption), grid
    return "\n\n".join(parts) + "\n"


def latex_text(text: str) -> str:
    escaped = unicode_to_latex(text, unknown_char_policy="unihex", unknown_char_warning=False)
    escaped = escaped.replace("|", r"\textbar{}")
    # The braces keep a leading [ or * from being read as an option of the line break before it.
    return rf"\textbf{{{escaped}}}" if isinstance(text, Bold) else f"{{{escaped}}}"


def latex(title: str, tables: list[Table]) -> str:
    lines = [r"% Needs \usepackage{booktabs,graphicx} and \usepackage[T1]{fontenc}."]
    for table in tables:
        header, *rows = (" & ".join(map(latex_text, row)) + r" \\" for row in (table.header, *table.rows))
        sides = "l" * table.text_columns + "r" * (len(table.header) - table.text_columns)
        lines += [
            r"\begin{table}[htbp]\centering\footnotesize",
            rf"\caption{latex_text(f'{title}. {table.caption}')}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{sides}}}",
            *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
            r"\end{tabular}}",
            r"\end{table}",
        ]
    return "\n".join(lines) + "\n"
