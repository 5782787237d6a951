"""Kill runs at random moments, through both interfaces, and compare each with its unbroken twin.

python tests/soak.py --kills 120 --seed 0
"""

import argparse
import contextlib
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from helpers import CDRL, ENVIRONMENT, METHODS, as_options, outcome, record, run, snakemake_command, tiny

# Checkpoints take a good share of the time, so that many kills land in one.
SETTINGS = {"checkpoint_seconds": 0.02, "eval_every": 60, "eval_episodes": 3, "max_episode_steps": 40}
SIGNALS = [signal.SIGKILL] * 6 + [signal.SIGTERM, signal.SIGINT]


def stamps(folder):
    found = []
    for path in folder.glob("**/evaluations.csv"):
        with contextlib.suppress(FileNotFoundError):
            found.append((path, path.stat().st_mtime_ns))
    return set(found)


def kill_once(command, folder, rng):
    """Returns what the kill met, or None if the command finished first."""
    before = stamps(folder)
    with (folder / "output.log").open("a") as log:
        process = subprocess.Popen(command, cwd=folder, env=ENVIRONMENT, stdout=log, stderr=log, start_new_session=True)
    starting = rng.random() < 0.1
    # The log is written on starting and at each evaluation. After the first write comes the compiling.
    for _ in range(0 if starting else rng.choice([1, 2, 3, 3, 4])):
        while (now := stamps(folder)) <= before and process.poll() is None:
            time.sleep(0.005)
        before = now
    time.sleep(rng.uniform(0, 2 if starting else rng.choice([0.03, 0.3])))
    if process.poll() is not None:
        assert process.returncode == 0, (folder / "output.log").read_text()
        return None
    number = rng.choice(SIGNALS)
    os.killpg(process.pid, number)
    process.wait()
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    partial = [path for path in folder.glob("**/*.pt.partial") if path.stat().st_mtime > time.time() - 0.5]
    return f"{number.name}" + (" in start-up" if starting else " in a checkpoint" if partial else "")


def soak(root, method, compiled, interface, kills, seed):
    rng = random.Random(f"{seed} {method} {compiled} {interface}")
    settings = tiny(method, **SETTINGS, compile=compiled)
    broken, whole = (root / f"{method}-{compiled}-{interface}-{kind}" for kind in ("broken", "whole"))

    def command(steps, through=interface):
        if through == "cli":
            return [*CDRL, "train", method, "Hopper", "--steps", str(steps), *as_options(settings)]
        overrides = [f"{key}={value}" for key, value in settings.items()]
        return snakemake_command(f"methods={method}", "envs=Hopper", "seeds=1", f"steps={steps}", *overrides)

    for folder in broken, whole:
        folder.mkdir()
    met, steps = [], 3000 if method in ("a2c", "ppo") else 700
    while len(met) < kills:
        training = [record(path.parent)["status"] == "running" for path in broken.glob("**/run.json")]
        steps += steps // 2 * (training == [False])  # it finished early: give the kills more to hit
        if kill := kill_once(command(steps), broken, rng):
            met.append(kill)
    run(*command(steps), cwd=broken)
    settings["checkpoint_seconds"] = 9999
    run(*command(steps, "cli"), cwd=whole)
    (ours,), (twin,) = ([path.parent for path in folder.glob("**/run.json")] for folder in (broken, whole))
    same = outcome(ours) == outcome(twin) and record(ours)["status"] == "finished"
    mode = "compiled" if compiled else "eager"
    print(
        f"{'same' if same else 'DIFFERENT':9} {method} {mode} {interface} {record(ours)['resumed_at']}",
        flush=True,
    )
    return same, met


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=120)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--methods", nargs="+", default=METHODS)
    parser.add_argument("--eager-only", action="store_true")
    arguments = parser.parse_args()
    # Each method meets both modes and both interfaces.
    cases = [
        (method, compiled, ["cli", "snakemake"][(place + compiled) % 2])
        for place, method in enumerate(arguments.methods)
        for compiled in ([False] if arguments.eager_only else [False, True])
    ]
    each = -(-arguments.kills // len(cases))
    with tempfile.TemporaryDirectory() as root, ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda case: soak(Path(root), *case, each, arguments.seed), cases))
    kills = Counter(kill for _, met in results for kill in met)
    print(f"{kills.total()} kills ({dict(kills)}); {sum(same for same, _ in results)} of {len(cases)} runs identical")
    sys.exit(not all(same for same, _ in results))


if __name__ == "__main__":
    main()
