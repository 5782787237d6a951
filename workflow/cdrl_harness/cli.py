"""The command line: arguments to calls. Each command imports its own code, so that --help is instant."""

import argparse
import contextlib
import gc
import logging
import os
import sys
from pathlib import Path
from typing import NoReturn

from cdrl_harness.errors import UserError


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(prog="cdrl", description="Put deep RL methods through one fair, resumable test.")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)

    def on_study(name: str, summary: str) -> argparse.ArgumentParser:
        sub = command(name, summary)
        sub.add_argument("study", metavar="STUDY", help="a built-in name or a file")
        sub.add_argument(
            "--config",
            nargs="+",
            action="extend",
            default=[],
            metavar="KEY=VALUE",
            help="overrides, as for Snakemake: steps=1e5 seeds=3 methods=ddpg,td3 envs=Hopper, or any setting",
        )
        return sub

    def with_cores(sub: argparse.ArgumentParser) -> None:
        sub.add_argument("-c", "--cores", type=positive, default=os.cpu_count(), metavar="N", help="default: all")

    def with_settings(sub: argparse.ArgumentParser) -> None:
        sub.add_argument("method", metavar="METHOD", help="a built-in name, or module:Class")
        sub.add_argument(
            "--set", action="append", default=[], metavar="KEY=VALUE", help="a setting; see cdrl list METHOD"
        )

    command("init", "write a study file and a small agent to start from").add_argument("folder", type=Path)

    with_cores(on_study("plan", "show a study's runs and what they will cost"))
    with_cores(on_study("run", "train a study and write its report; further arguments go to Snakemake"))
    status = on_study("status", "show a study's progress")
    status.add_argument("--watch", nargs="?", type=positive, const=5, metavar="SECONDS", help="keep updating")
    on_study("report", "write the tables, figures and report from what has been logged so far")
    on_study("ship", "copy the logs of a study's finished runs to results/shipped, to be committed")

    train = command("train", "train one run, or continue it")
    with_settings(train)
    train.add_argument("env", metavar="ENV", help="a task's name or a Gymnasium id")
    train.add_argument("--seed", default="0", help="default: 0")
    train.add_argument("--steps", default="2000000", help="default: 2000000")
    train.add_argument("--out", type=Path, metavar="DIR", help="default: where studies keep this run")
    train.add_argument(
        "--edited",
        choices=["ask", "keep", "retrain"],
        default="ask",
        help="if your code changed since it began",
    )

    with_settings(command("check", "test that an agent repeats, resumes, keeps in bounds and learns"))

    play = command("play", "film a trained policy")
    play.add_argument("run", type=Path, metavar="RUN", help="a run's folder")
    play.add_argument("--out", type=Path, metavar="FILE", help=".mp4 or .gif; default: RUN/play.mp4")
    play.add_argument("--seed", type=natural, default=0, help="the episode's seed")
    play.add_argument("--steps", type=positive, default=500, help="the longest to film; default: 500")
    play.add_argument("--code", type=Path, action="append", default=[], metavar="DIR", help="your modules' folder")

    listing = command("list", "list the methods with their settings, the environments and the studies")
    listing.add_argument("method", nargs="?", metavar="METHOD", help="explain this method's settings")

    clean = command("clean", "list the runs that no study uses, and delete them if told to")
    clean.add_argument("studies", nargs="*", metavar="STUDY", help="further studies whose runs to keep")
    clean.add_argument("--delete", action="store_true")

    job = commands.add_parser("job")  # what the Snakemake rules call
    job.add_argument("kind", choices=["train", "report"])
    job.add_argument("file", type=Path)
    return top


def natural(text: str) -> int:
    if int(text) < 0:
        raise ValueError(text)
    return int(text)


def positive(text: str) -> int:
    return natural(str(int(text) - 1)) + 1


def main() -> NoReturn:
    top = parser()
    arguments, rest = top.parse_known_args()
    assignments = getattr(arguments, "config", getattr(arguments, "set", None))
    while assignments is not None and rest and "=" in rest[0] and not rest[0].startswith("-"):
        assignments.append(rest.pop(0))  # they may also come bare
    mistaken = "--steps", "--seed", "--seeds", "--methods", "--envs", "--set"
    if rest and (arguments.command != "run" or not rest[0].startswith("-") or rest[0].split("=")[0] in mistaken):
        hint = "; write key=value, and lists as a,b with no space" * (assignments is not None)
        top.exit(2, f"error: unrecognized arguments: {' '.join(rest)}{hint}\n")
    arguments.rest = rest

    if arguments.command != "run":  # before NumPy loads; a run sets torch's threads itself
        for variable in "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS":
            os.environ[variable] = "1"
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    log = logging.getLogger("cdrl_harness")
    log.addHandler(_Stderr())
    log.setLevel(logging.INFO)
    log.propagate = False

    from cdrl_harness.commands import dispatch

    try:
        status = getattr(dispatch, f"do_{arguments.command}")(arguments) or 0
    except UserError as error:
        print(f"error: {error}", file=sys.stderr)
        status = 2
    except KeyboardInterrupt as stop:
        status = 128 + (stop.args[0] if stop.args else 2)
    except BrokenPipeError:
        os._exit(141)
    gc.freeze()  # collecting torch's objects on the way out takes half a second
    sys.exit(status)


class _Stderr(logging.Handler):
    """Looks sys.stderr up each time, so that lines appear above a live progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        with contextlib.suppress(OSError):  # a closed terminal must not cost a run
            print(record.getMessage(), file=sys.stderr, flush=True)
