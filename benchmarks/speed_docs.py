"""The speed benchmark's results as the tables and chart of docs/performance.md."""

import re
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from cdrl_harness.costs import large_products
from cdrl_harness.methods import BUILT_IN
from cdrl_harness.reporting import plotting

DOCS = Path(__file__).resolve().parents[1] / "docs"
LIBRARIES = {"cdrl": "#D55E00", "SBX": "#0072B2", "SB3 flushed": "#777777", "SB3": "#BBBBBB"}


def spread(values: pd.Series, digits: int = 2) -> str:
    low, high = values.quantile([0.25, 0.75])
    return f"{values.median():.{digits}f} ± {(high - low) / 2:.{digits}f}" if len(values) else ""


def floor(ours: pd.DataFrame) -> float:
    return ours["product"].median() * large_products(ours["method"].iloc[0], {"num_keys": 4})


def against_peers(frame: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for (env, batch, method), group in frame.groupby(["env", "batch", "method"], sort=False):
        steps = {library: group.loc[group["library"] == library, "step"] for library in LIBRARIES}
        ours, digits = steps["cdrl"].median(), 2 if "product" in frame else 3
        row = {"Task": env + f", batch {batch}" * bool(batch), "Method": BUILT_IN[method].label}
        row |= {
            library: spread(values, digits) for library, values in steps.items() if library in set(frame["library"])
        }
        for library in "SBX", "SB3 flushed":
            row[f"{library} / cdrl"] = f"{steps[library].median() / ours:.2f}×" if len(steps[library]) else ""
        if "product" in frame:
            lowest = floor(group[group["library"] == "cdrl"])
            row |= {"Floor": f"{lowest:.2f}", "cdrl / floor": f"{ours / lowest:.2f}×"}
        rows.append(row)
    return pd.DataFrame(rows)


def bfloat16(frame: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for method, group in frame.groupby("method", sort=False):
        exact, rough = (group.loc[group["library"] == name, "step"] for name in ("cdrl", "cdrl bfloat16"))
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


def chart(frame: pd.DataFrame, cpu: str) -> None:
    medians = frame.groupby(["method", "library"], sort=False)["step"].median()
    methods = list(dict.fromkeys(frame["method"]))
    with plotting.style():
        figure = Figure(figsize=(2 * len(methods), 3), layout="constrained")
        figure.suptitle(f"A whole training step on HalfCheetah, one core of an {cpu}. Lower is faster.", fontsize=10)
        for axes, method in zip(figure.subplots(1, len(methods), squeeze=False)[0], methods, strict=True):
            names = [library for library in LIBRARIES if (method, library) in medians]
            colours = [LIBRARIES[name] for name in names]
            bars = axes.bar([name.replace(" ", "\n") for name in names], medians[method][names], color=colours)
            axes.bar_label(bars, fmt="%.2f", fontsize=8)
            axes.set(title=BUILT_IN[method].label, ylabel="Milliseconds" * (method == methods[0]))
            axes.tick_params(axis="x", labelsize=7.5)
            axes.grid(False)
        figure.savefig(DOCS / "images" / "speed.png", dpi=130)


def replace_blocks(blocks: dict[str, str]) -> None:
    page = DOCS / "performance.md"
    text = page.read_text(encoding="utf-8")
    for name, block in blocks.items():
        text = re.sub(rf"(?s)(<!-- {name} -->\n).*?(<!-- end -->)", rf"\g<1>\n{block}\n\n\g<2>", text)
    page.write_text(text, encoding="utf-8")


def write(results: dict[str, Any]) -> None:
    frames = {name: pd.DataFrame(rows) for name, rows in results.items() if isinstance(rows, list)}
    makers: dict[str, tuple[str, Any]] = {
        part: (part, against_peers) for part in ("off_policy", "untuned", "on_policy")
    }
    makers |= {m.__name__: (m.__name__, m) for m in (others, simulator, evaluation, two_cores, start_up, whole_run)}
    makers["bfloat16"] = "off_policy", bfloat16
    blocks = {
        name: make(frames[part]).to_markdown(index=False, disable_numparse=True) if part in frames else "Not measured."
        for name, (part, make) in makers.items()
    }
    versions = ", ".join(f"{name} {version}" for name, version in results["versions"].items())
    blocks["machine"] = f"Measured on an {results['cpu']}, with {versions}."
    replace_blocks(blocks)
    if charted := [frames[part] for part in ("off_policy", "on_policy") if part in frames]:
        chart(pd.concat(charted), results["cpu"])
