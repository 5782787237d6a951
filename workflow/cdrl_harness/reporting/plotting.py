"""What all figures share: the style, each method's colour, panels, legends and captions."""

import itertools
import math
import textwrap
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator

from cdrl_harness.study import Study

# Okabe and Ito's palette for Figure 7, and Paul Tol's muted one for the rest: both are colour-blind safe.
COLOURS = {
    "parallel-critic": "#D55E00",
    "ddpg": "#000000",
    "td3": "#0072B2",
    "sac": "#009E73",
    "d4pg": "#CC79A7",
    "ppo": "#E69F00",
    "a2c": "#56B4E9",
    "instance-actor": "#44AA99",
    "parallel-actor": "#332288",
    "instance-critic": "#999933",
    "combined": "#882255",
}
SPARE_COLOURS = "#4477AA", "#777777", "#AA3377", "#66CCEE", "#CCBB44", "#228833", "#EE6677"
DASHES = "-", "--", ":", "-."


@contextmanager
def style() -> Iterator[None]:
    settings = {
        **sns.axes_style("ticks"),
        **sns.plotting_context("paper"),
        "font.family": "DejaVu Sans",  # ships with matplotlib, so figures look the same everywhere
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.grid": True,
        "grid.color": "0.92",
        "text.parse_math": False,  # a $ in a label is a dollar sign
        "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    }
    with mpl.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def _apart(a: str, b: str) -> float:
    """How different two colours are to an eye that cannot tell red from green."""
    (r1, g1, b1), (r2, g2, b2) = to_rgb(a), to_rgb(b)
    return math.hypot(0.3 * (r1 - r2) + 0.7 * (g1 - g2), 0.5 * (b1 - b2))


def line_styles(study: Study) -> dict[str, dict[str, Any]]:
    """Built-in methods keep their colours. Others take the spare ones least like those drawn beside them."""
    mixed = [figure.labels for figure in study.figures if figure.labels.keys() - COLOURS.keys()]
    taken = ["#FFFFFF", *{COLOURS[method] for labels in mixed for method in labels if method in COLOURS}]
    ordered: list[str] = []
    while unused := [colour for colour in SPARE_COLOURS if colour not in ordered]:
        ordered.append(max(unused, key=lambda colour: min(_apart(colour, other) for other in taken + ordered)))
    spare = itertools.cycle(itertools.product(DASHES, ordered))
    pairs = {method: ("-", COLOURS[method]) if method in COLOURS else next(spare) for method in study.labels}
    return {method: {"linestyle": dash, "color": colour} for method, (dash, colour) in pairs.items()}


def panels(count: int, title: str, caption: str, *, columns: int = 0, height: float = 2.5) -> tuple[Figure, list[Axes]]:
    columns = columns or (count if count <= 3 else 2 if count == 4 else 3)
    rows = math.ceil(count / columns)
    width = max(6.0, 3.3 * columns)
    figure = Figure(figsize=(width, rows * height + 1.5), layout="constrained")
    figure.suptitle(textwrap.fill(title, int(10 * width)), fontweight="bold")
    figure.supxlabel(textwrap.fill(caption, int(16.5 * width)), fontsize=7.5, color="0.3")
    plots = figure.subfigures(1, 1, squeeze=False)[0, 0]  # so that a legend fits between plots and caption
    return figure, [plots.add_subplot(rows, columns, place + 1) for place in range(count)]


def legend(axes: Axes, entries: Mapping[str, Mapping[str, Any]]) -> None:
    """One legend under all the panels, from labels to line styles."""
    plots: Any = axes.get_figure(root=False)
    room = plots.get_figure(root=True).get_figwidth()
    widths = sorted((0.55 + 0.068 * min(len(label), 60) for label in entries), reverse=True)
    columns = max(1, sum(total < room for total in itertools.accumulate(widths)))
    columns = math.ceil(len(entries) / math.ceil(len(entries) / columns))  # rows of even length
    handles = [Line2D([], [], **{"linewidth": 2, **look}) for look in entries.values()]
    labels = [textwrap.fill(label, 60) for label in entries]
    plots.legend(handles, labels, loc="outside lower center", ncols=columns, frameon=False)
    figure = plots.get_figure(root=True)
    figure.set_figheight(figure.get_figheight() + 0.18 * (math.ceil(len(entries) / columns) - 1))


def step_axis(axes: Axes, last_step: int) -> None:
    axes.set_xlim(0, last_step)
    axes.set_xlabel("Environment steps")
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))


def save(figure: Figure, stem: Path) -> list[Path]:
    png, pdf = stem.parent / f"{stem.name}.png", stem.parent / f"{stem.name}.pdf"
    figure.savefig(png, dpi=150)
    figure.set_layout_engine("none")  # laid out once is enough
    figure.savefig(pdf, metadata={"CreationDate": None})
    return [png, pdf]
