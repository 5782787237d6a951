"""Numbers as people say them."""

from cdrl_harness.spec import PAPER_STEPS


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def budget(steps: list[int], seeds: int) -> str:
    share = f" ({100 * max(steps) / PAPER_STEPS:.3g}% of the paper's)" if max(steps) < PAPER_STEPS else ""
    return f"{' or '.join(f'{count:,}' for count in steps)} steps{share}, {counted(seeds, 'seed')}"


def duration(seconds: float) -> str:
    for unit, length, lowest in ("days", 86400, 2), ("h", 3600, 1.5), ("min", 60, 1.5):
        if seconds >= lowest * length:
            return f"{seconds / length:,.{int(unit != 'min')}f} {unit}"
    return f"{seconds:.0f} s"


def size(byte_count: float) -> str:
    return f"{byte_count / 1e9:,.1f} GB" if byte_count >= 1e9 else f"{byte_count / 1e6:,.1f} MB"
