"""Time each command and Python call on made-up logs: the smoke study, the paper, and ten times the paper.

python benchmarks/interfaces.py
"""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from speed_docs import replace_blocks

from cdrl_harness.planning import load_study

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "tests"))
from made_up import write_study  # noqa: E402

SIZES = {"Smoke, 62 runs": ("smoke", 1), "Paper, 310 runs": ("paper", 5), "3,100 runs": ("paper", 50)}


def timed(*arguments: str) -> str:
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {arguments}")
    return f"{time.perf_counter() - start:.2f} s, {usage.ru_maxrss / 1000:,.0f} MB"


def measure(study: str, seeds: int) -> dict[str, str]:
    def cdrl(command: str) -> str:
        return timed("-m", "cdrl_harness", command, study, f"seeds={seeds}")

    def snakemake(*options: str) -> str:
        config = "--config", f"study={study}", f"seeds={seeds}"
        return timed("-m", "snakemake", "-s", str(ROOT / "Snakefile"), *options, "--cores", "8", "all", *config)

    def python(call: str) -> str:
        return timed("-c", f"import cdrl_harness; cdrl_harness.{call}({study!r}, seeds={seeds})")

    times = {"`snakemake -n`, all to do": snakemake("-n")}
    write_study(load_study(study, {"seeds": seeds}), troubles=False)
    times |= {f"`cdrl {command}`": cdrl(command) for command in ("plan", "status", "report")}
    times |= {"`snakemake`, nothing to do": snakemake(), "`cdrl run`, nothing to do": cdrl("run")}
    times |= {f"`cdrl {command}`": timed("-m", "cdrl_harness", command) for command in ("clean", "list", "--help")}
    return times | {f"`{call}`": python(call) for call in ("load_results", "plot_curves")}


if __name__ == "__main__":
    columns = {}
    for name, size in SIZES.items():
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            columns[name] = measure(*size)
    table = pd.DataFrame(columns).to_markdown()
    replace_blocks({"interfaces": table})
    print(table)
