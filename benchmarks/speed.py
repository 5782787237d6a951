"""Time this project beside Stable-Baselines3 and SBX, and write the tables and chart in docs/performance.md.

    pip install ".[benchmark]"
    python benchmarks/speed.py [--name NAME] [PART ...]

Run it on an idle machine. Naming parts runs only those; `gpu` runs only when named.
Each processor has its own rows in the tables.
"""

import argparse
import contextlib
import json
import multiprocessing
import os
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from importlib import metadata
from pathlib import Path
from typing import Any

for variable in "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS":
    os.environ[variable] = "1"

import measurements  # noqa: E402
import psutil  # noqa: E402
from trainers import Case  # noqa: E402

from cdrl_harness import machine  # noqa: E402

RESULTS = Path(__file__).resolve().with_name("speed.json")
REPEATS = 7
OFF_POLICY = "ddpg", "td3", "sac"
CONTRASTIVE = "instance-actor", "instance-critic", "parallel-actor", "parallel-critic", "combined"


def worker() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def once(work: Callable[..., Any], *arguments: Any) -> Any:
    with worker() as pool:
        return pool.submit(work, *arguments).result()


def interleaved(cases: list[Case]) -> list[dict[str, Any]]:
    """Settle the cases, one on each core; then time them in turn, one at a time, over several rounds."""
    with contextlib.ExitStack() as stack:
        workers = {case: stack.enter_context(worker()) for case in cases}
        waiting = list(cases)

        def settle(core: int) -> None:
            while waiting:
                case = waiting.pop()
                workers[case].submit(measurements.settle, case, core).result()

        cores = range(psutil.cpu_count())
        list(ThreadPoolExecutor(len(cores)).map(settle, cores))
        rows = []
        for _ in range(REPEATS):
            for case, pool in workers.items():
                row = case._asdict() | {"step": pool.submit(measurements.step_ms, case).result()}
                if case.library == "cdrl" and case.device == "cpu" and not measurements.on_policy(case):
                    row["update"] = pool.submit(measurements.update_ms, case).result()
                    row["product"] = pool.submit(measurements.product_ms, case.batch or 128).result()
                rows.append(row)
    return rows


def off_policy() -> list[dict[str, Any]]:
    libraries = ["cdrl", "SBX", "SB3 flushed", "SB3"] + ["cdrl bfloat16"] * once(machine.has_bfloat16)
    return interleaved([Case(library, method) for library in libraries for method in OFF_POLICY])


def untuned() -> list[dict[str, Any]]:
    return [
        row
        for where in [("InvPenSwingup", 0), ("Ant", 0), ("HalfCheetah", 256)]
        for row in interleaved([Case(lib, m, *where) for lib in ("cdrl", "SBX", "SB3 flushed") for m in OFF_POLICY])
    ]


def on_policy() -> list[dict[str, Any]]:
    cases = [Case(library, method) for library in ("cdrl", "SB3 flushed", "SB3") for method in ("ppo", "a2c")]
    return interleaved([Case("SBX", "ppo"), *cases])


def others() -> list[dict[str, Any]]:
    return interleaved([Case("cdrl", method) for method in ("d4pg", *CONTRASTIVE)])


def simulator() -> list[dict[str, Any]]:
    with worker() as pool:
        names = "Ant", "HalfCheetah", "Hopper", "Walker2D"
        return [{"env": n} | pool.submit(measurements.simulator_us, n).result() for _ in range(5) for n in names]


def evaluation() -> list[dict[str, Any]]:
    return [{"method": m, "ratio": once(measurements.evaluation_ratio, m)} for _ in range(3) for m in ("ddpg", "a2c")]


def two_cores() -> list[dict[str, Any]]:
    case = Case("cdrl", "td3")
    with worker() as first, worker() as second:

        def on_both(work: Callable[..., Any]) -> list[Any]:
            return [job.result() for job in [pool.submit(work, case, n) for n, pool in enumerate((first, second))]]

        on_both(measurements.settle)
        return [
            {"alone": first.submit(measurements.step_ms, case).result(), "together": max(on_both(measurements.step_ms))}
            for _ in range(3 * REPEATS)
        ]


def start_up() -> list[dict[str, Any]]:
    cases = [(Case("cdrl", method), cache) for method in ("ddpg", "combined") for cache in ("cold", "warm")]
    cases += [(Case(library, "ddpg"), "") for library in ("SBX", "SB3")]
    return [
        case._asdict() | {"cache": cache} | once(measurements.start_up, case, Path(f"cache-{case.method}").resolve())
        for case, cache in cases
    ]


def whole_run() -> list[dict[str, Any]]:
    cases = [Case(library, "ddpg") for library in ("cdrl", "SBX", "SB3 flushed")]
    return [case._asdict() | once(measurements.whole_run, case, 100_000) for case in cases]


def gpu() -> list[dict[str, Any]]:
    groups = [
        [Case(library, method) for library in ("cdrl", "SBX", "SB3") for method in OFF_POLICY],
        [Case("SBX", "ppo"), *(Case(library, method) for library in ("cdrl", "SB3") for method in ("ppo", "a2c"))],
        [Case("cdrl", method) for method in ("d4pg", "parallel-critic", "combined")],
    ]
    return [row for cases in groups for row in interleaved([case._replace(device="cuda") for case in cases])]


CPU_PARTS = [off_policy, untuned, on_policy, others, simulator, evaluation, two_cores, start_up, whole_run]


def main() -> None:
    parts = {part.__name__: part for part in [*CPU_PARTS, gpu]}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=[[], *parts], default=[], metavar="PART", help=", ".join(parts))
    parser.add_argument("--name", help="a short name for this processor")
    options = parser.parse_args()
    processors = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    results = processors.setdefault(machine.cpu_name(), {"name": machine.cpu_name()})
    results["name"] = options.name or results["name"]
    results["versions"] = {name: metadata.version(name) for name in ("torch", "stable-baselines3", "sbx-rl", "jax")}
    for name in options.parts or [part.__name__ for part in CPU_PARTS]:
        print(f"Timing {name}", flush=True)
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            results[name] = parts[name]()
        rounded = json.loads(json.dumps(processors), parse_float=lambda text: float(f"{float(text):.4g}"))
        RESULTS.write_text(json.dumps(rounded).replace("}, ", "},\n") + "\n")

    import speed_docs  # late: each worker imports this file, and needs no plotting

    speed_docs.write(processors)


if __name__ == "__main__":
    main()
