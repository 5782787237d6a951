"""The two CSV logs. Their text is part of each checkpoint, so a resumed run never repeats or loses a row."""

import csv
import io
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from cdrl_harness import files


class Log:
    def __init__(self, path: Path, columns: list[str]) -> None:
        self.path = path
        self.columns = columns
        self.lines: list[str] = []

    def append(self, rows: list[dict[str, Any]]) -> None:
        added = [column for column in rows[0] if column not in self.columns]
        self.columns += added
        lines = [_line(row.get(column, "") for column in self.columns) for row in rows]
        self.lines = [line[:-1] + "," * len(added) + "\n" for line in self.lines] if added else self.lines
        self.lines += lines
        if added:
            self.write()
        else:
            with self.path.open("a", encoding="utf-8") as file:
                file.write("".join(lines))

    def write(self) -> None:
        files.write_text(self.path, _line(self.columns) + "".join(self.lines))

    def state_dict(self) -> dict[str, Any]:
        return {"columns": self.columns, "text": "".join(self.lines)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.columns, self.lines = state["columns"], state["text"].splitlines(keepends=True)


def _line(cells: Iterable[Any]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerow(cells)
    return text.getvalue()


class Means:
    """Running means of named numbers, between two rows of a log."""

    def __init__(self) -> None:
        self.sums: dict[str, float] = {}
        self.counts: dict[str, int] = {}

    def add(self, values: Mapping[str, float]) -> None:
        for name, value in values.items():
            self.sums[name] = self.sums.get(name, 0.0) + value
            self.counts[name] = self.counts.get(name, 0) + 1

    def take(self) -> dict[str, float]:
        means = {name: total / self.counts[name] for name, total in self.sums.items()}
        self.sums, self.counts = {}, {}
        return means
