"""Showing a run as it goes: a bar on a terminal, plain lines in a log, TensorBoard events if asked for."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from cdrl_harness.training.loop import Trainer
from cdrl_harness.wording import duration

log = logging.getLogger(__name__)


@contextmanager
def showing(trainer: Trainer, folder: Path) -> Iterator[None]:
    position, total = trainer.position, trainer.spec.steps
    since = time.monotonic(), position.step
    show: Callable[[str], None] | None = None
    with ExitStack() as stack:
        console = Console(stderr=True)
        if console.is_terminal and log.isEnabledFor(logging.INFO):
            bar = stack.enter_context(Progress(BarColumn(20), TextColumn("{task.description}"), console=console))
            task = bar.add_task("starting", total=total, completed=position.step)

            def show(text: str) -> None:
                bar.update(task, completed=position.step, description=text)

        events = None
        if trainer.settings.tensorboard:
            from torch.utils.tensorboard import SummaryWriter

            events = stack.enter_context(SummaryWriter(folder / "tensorboard", purge_step=position.step + 1))

        def on_metrics(step: int, metrics: dict[str, float]) -> None:
            nonlocal since
            if events:
                for name, value in metrics.items():
                    events.add_scalar(name, value, step)
            evaluated = "evaluation_return" in metrics
            if evaluated if show else not evaluated:
                return
            text = f"step {step:,} of {total:,}, return {position.latest_return:,.1f}"
            if step > since[1]:
                speed = (step - since[1]) / (time.monotonic() - since[0])
                text += f", {speed:,.0f} steps/s, {duration((total - step) / speed)} left"
            since = time.monotonic(), step
            if show:
                show(text)
            else:
                log.info("%s, %d MB", text, psutil.Process().memory_info().rss / 1e6)

        trainer.on_metrics = on_metrics
        yield
