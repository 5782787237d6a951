"""Numbers as people say them."""

from cdrl_harness.spec import PAPER_STEPS
from cdrl_harness.tasks import PAPER_TASKS


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def budget(steps: list[int], seeds: int, envs: list[str]) -> str:
    cut_short = max(steps) < PAPER_STEPS and any(env in PAPER_TASKS for env in envs)
    share = f" ({100 * max(steps) / PAPER_STEPS:.3g}% of the paper's)" if cut_short else ""
    return f"{' or '.join(f'{count:,}' for count in steps)} steps{share}, {counted(seeds, 'seed')}"


def duration(seconds: float) -> str:
    for unit, length, lowest in ("days", 86400, 2), ("h", 3600, 1.5), ("min", 60, 1.5):
        if seconds >= lowest * length:
            return f"{seconds / length:,.{int(unit != 'min')}f} {unit}"
    return f"{seconds:.0f} s"


def size(byte_count: float) -> str:
    unit, length = next(pair for pair in [("GB", 1e9), ("MB", 1e6), ("kB", 1e3)] if max(byte_count, 1e3) >= pair[1])
    return f"{byte_count / length:,.1f} {unit}"
