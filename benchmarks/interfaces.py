"""Time each command and Python call on made-up logs: the smoke study, the paper, and ten times the paper.

python benchmarks/interfaces.py
"""

import contextlib
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from speed_docs import replace_blocks

from cdrl_harness.planning import load_study

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "tests"))
from made_up import write_study  # noqa: E402

SIZES = {"Smoke, 62 runs": ("smoke", 1), "Paper, 310 runs": ("paper", 5), "3,100 runs": ("paper", 50)}


# A child's peak memory starts at its parent's, so a small process stands in between.
WATCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
memory = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
print(f"{time.perf_counter() - start:.2f} s, {memory:,.0f} MiB", end="")
"""


def timed(*arguments: str) -> str:
    return subprocess.check_output([sys.executable, "-c", WATCHER, sys.executable, *arguments], text=True)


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
    times |= {f"`{call}`": python(call) for call in ("load_results", "plot_curves")}
    return times | {"`cdrl clean`": timed("-m", "cdrl_harness", "clean"), "`cdrl ship`": cdrl("ship")}


def measure_without_a_study() -> dict[str, str]:
    commands = "--help", "list", "init mine", "check td3", "train ddpg Hopper --steps 100 --out run", "play run"
    calls = "train('ddpg', 'Ant', steps=100)", "load_policy('run')"
    times = {f"`cdrl {command}`": timed("-m", "cdrl_harness", *command.split()) for command in commands}
    return times | {f"`{call}`": timed("-c", f"import cdrl_harness; cdrl_harness.{call}") for call in calls}


if __name__ == "__main__":
    columns = {}
    for name, size in SIZES.items():
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            columns[name] = measure(*size)
    table = pd.DataFrame(columns).to_markdown()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        table += "\n\n" + pd.Series(measure_without_a_study(), name="Whatever the study").to_markdown()
    replace_blocks({"interfaces": table})
    print(table)
