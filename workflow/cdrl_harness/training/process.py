"""What a run needs of its process: fixed numerics, a sound compiler, and a chance to save when stopped."""

import functools
import logging
import os
import shlex
import shutil
import signal
import sysconfig
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import torch

log = logging.getLogger(__name__)


@contextmanager
def numerics(threads: int, device: str) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)  # subnormals build up as units die, and slow an update by half
    try:
        with _repeatable_gpu() if device == "cuda" else nullcontext():
            yield
    finally:
        torch.set_num_threads(before)
        torch.set_flush_denormal(False)


@contextmanager
def _repeatable_gpu() -> Iterator[None]:
    """Left alone, a GPU adds in any order and picks kernels by timing them, so a resumed run would round anew."""
    torch.cuda.set_device(os.getpid() % torch.cuda.device_count())
    before = torch.get_deterministic_debug_mode()
    torch.use_deterministic_algorithms(True, warn_only=True)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(before > 0, warn_only=before == 1)


def can_compile() -> bool:
    compiler = os.environ.get("CXX") or ("clang++" if sysconfig.get_platform().startswith("macosx") else "g++")
    if not shutil.which(compiler):
        log.warning("No C++ compiler (%s) was found, so updates run eagerly, which is slower.", compiler)
        return False
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        log.warning("Python's C headers are not installed, so updates run eagerly, which is slower.")
        return False
    _make_builds_atomic()
    return True


@functools.cache
def _make_builds_atomic() -> None:
    """torch trusts any file in its compile cache, so a job killed while linking would break all later ones."""
    from torch._inductor import cpp_builder

    build = cpp_builder.run_compile_cmd

    def build_then_rename(command_line: str, cwd: str) -> None:
        words = shlex.split(command_line)
        place = words.index("-o") + 1
        target, words[place] = words[place], f"{words[place]}.{os.getpid()}.partial"
        build(shlex.join(words), cwd)
        Path(cwd, words[place]).replace(Path(cwd, target))

    cpp_builder.run_compile_cmd = build_then_rename  # type: ignore[assignment]


@contextmanager
def stop_requests() -> Iterator[list[int]]:
    """Collects SIGTERM and Ctrl-C, for the loop to act on between steps. A second Ctrl-C stops at once."""
    received: list[int] = []

    def note(number: int, frame: object) -> None:
        if number == signal.SIGINT and number in received:
            raise KeyboardInterrupt
        received.append(number)

    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, note) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
