"""The speed benchmark's results as the tables and chart of docs/performance.md."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from cdrl_harness.costs import large_products
from cdrl_harness.methods import BUILT_IN
from cdrl_harness.reporting import plotting

DOCS = Path(__file__).resolve().parents[1] / "docs"
LIBRARIES = {"cdrl": "#D55E00", "SBX": "#0072B2", "SB3 flushed": "#AAAAAA", "SB3": "#555555"}


def spread(values: pd.Series, digits: int = 2) -> str:
    low, high = values.quantile([0.25, 0.75])
    return f"{values.median():.{digits}f} ± {(high - low) / 2:.{digits}f}" if len(values) else ""


def floor(ours: pd.DataFrame) -> float:
    return ours["product"].median() * large_products(ours["method"].iloc[0], {"num_keys": 4})


def gains(steps: dict[str, pd.Series], *peers: str) -> dict[str, str]:
    ours = steps["cdrl"].median()
    return {f"{peer} / cdrl": f"{steps[peer].median() / ours:.2f}×" if len(steps[peer]) else "" for peer in peers}


def against_peers(frame: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for (env, batch, method), group in frame.groupby(["env", "batch", "method"], sort=False):
        steps = {library: group.loc[group["library"] == library, "step"] for library in LIBRARIES}
        ours, digits = steps["cdrl"].median(), 2 if "product" in frame else 3
        row = {"Task": env + f", batch {batch}" * bool(batch), "Method": BUILT_IN[method].label}
        row |= {
            library: spread(values, digits) for library, values in steps.items() if library in set(frame["library"])
        }
        row |= gains(steps, "SBX", "SB3 flushed")
        if "product" in frame:
            lowest = floor(group[group["library"] == "cdrl"])
            row |= {"Floor": f"{lowest:.2f}", "cdrl / floor": f"{ours / lowest:.2f}×"}
        rows.append(row)
    return pd.DataFrame(rows)


def bfloat16(frame: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for method, group in frame.groupby("method", sort=False):
        exact, rough = (group.loc[group["library"] == name, "step"] for name in ("cdrl", "cdrl bfloat16"))
        if rough.empty:  # the processor lacks the format
            continue
        gain = f"{exact.median() / rough.median():.2f}×"
        rows.append({"Method": BUILT_IN[method].label, "bfloat16, ms a step": spread(rough), "Gain on float32": gain})
    return pd.DataFrame(rows)


def others(frame: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {"Method": BUILT_IN[method].label, "Step": spread(group["step"]), "Update": spread(group["update"])}
        | {"Floor": f"{floor(group):.2f}", "Update / floor": f"{group['update'].median() / floor(group):.2f}×"}
        for method, group in frame.groupby("method", sort=False)
    )


def simulator(frame: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {"Task": env, "cdrl": spread(group["ours"], 0), "Of which physics": spread(group["physics"], 0)}
        | {"Stock": spread(group["stock"], 0), "Stock / cdrl": f"{(group['stock'] / group['ours']).median():.2f}×"}
        for env, group in frame.groupby("env")
    )


def evaluation(frame: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {"Method": BUILT_IN[method].label, "Evaluation / its simulator steps": spread(group["ratio"])}
        for method, group in frame.groupby("method")
    )


def two_cores(frame: pd.DataFrame) -> pd.DataFrame:
    kept = f"{frame['alone'].median() / frame['together'].median():.0%}"
    row = {"TD3 alone": spread(frame["alone"]), "The slower of two": spread(frame["together"]), "Speed kept": kept}
    return pd.DataFrame([row])


def start_up(frame: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {"Library": row.library, "Method": BUILT_IN[row.method].label, "Compile cache": row.cache}
        | {"Import and build, s": f"{row.start:.1f}", "First updates, s": f"{row.compile:.1f}"}
        for row in frame.itertuples()
    )


def whole_run(frame: pd.DataFrame) -> pd.DataFrame:
    ours = frame["seconds"].iloc[0]
    return pd.DataFrame(
        {"Library": row.library, "Seconds": f"{row.seconds:.0f}", "Over cdrl's": f"{row.seconds / ours:.2f}×"}
        for row in frame.itertuples()
    )


def gpu(frame: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for method, group in frame.groupby("method", sort=False):
        steps = {library: group.loc[group["library"] == library, "step"] for library in ("cdrl", "SBX", "SB3")}
        row = {"Method": BUILT_IN[method].label} | {library: spread(values) for library, values in steps.items()}
        rows.append(row | gains(steps, "SBX", "SB3"))
    return pd.DataFrame(rows)


def chart(steps: dict[str, pd.DataFrame]) -> None:
    with plotting.style():
        figure = Figure(figsize=(10, 0.3 + 2.5 * len(steps)), layout="constrained")
        figure.suptitle("A whole training step on HalfCheetah, on one core. Lower is faster.", fontsize=10)
        for row, (name, frame) in zip(figure.subfigures(len(steps), squeeze=False).flat, steps.items(), strict=True):
            methods = frame.groupby("method", sort=False)
            for axes, (method, group) in zip(row.subplots(1, len(methods), squeeze=False).flat, methods, strict=True):
                medians = group.groupby("library")["step"].median().reindex(LIBRARIES).dropna()
                colours = [LIBRARIES[library] for library in medians.index]
                bars = axes.bar(medians.index.str.replace(" ", "\n"), medians, color=colours)
                axes.bar_label(bars, fmt="%.2f", fontsize=8)
                axes.set(title=BUILT_IN[method].label, ymargin=0.1)
                axes.tick_params(axis="x", labelsize=7.5)
                axes.grid(False)
            row.axes[0].set_ylabel(f"Milliseconds on {name}")
        figure.savefig(DOCS / "images" / "speed.png", dpi=130)


def replace_blocks(blocks: dict[str, str], page: str = "performance.md") -> None:
    text = (DOCS / page).read_text(encoding="utf-8")
    for name, block in blocks.items():
        text = re.sub(rf"(?s)(<!-- {name} -->\n).*?(<!-- end -->)", rf"\g<1>\n{block}\n\n\g<2>", text)
    (DOCS / page).write_text(text, encoding="utf-8")


def write(processors: dict[str, dict[str, Any]]) -> None:
    def table(part: str, make: Callable[[pd.DataFrame], pd.DataFrame]) -> str:
        made = {one["name"]: make(pd.DataFrame(one[part])) for one in processors.values() if part in one}
        if not made:
            return "Not measured."
        rows = pd.concat(made, names=["Processor"]).reset_index("Processor")
        return rows.to_markdown(index=False, disable_numparse=True)

    blocks = {part: table(part, against_peers) for part in ("off_policy", "untuned", "on_policy")}
    blocks |= {
        m.__name__: table(m.__name__, m) for m in (others, simulator, evaluation, two_cores, start_up, whole_run, gpu)
    }
    blocks["bfloat16"] = table("off_policy", bfloat16)
    blocks["machine"] = "\n".join(
        f"- **{one['name']}**: {cpu}, with {', '.join(map(' '.join, one['versions'].items()))}."
        for cpu, one in processors.items()
    )
    replace_blocks(blocks)
    steps = {one["name"]: one.get("off_policy", []) + one.get("on_policy", []) for one in processors.values()}
    chart({name: pd.DataFrame(rows) for name, rows in steps.items() if rows})
