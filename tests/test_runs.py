"""A run's folder: exact resume, damage, refusals, divergence and the stored format."""

import errno
import json
import logging
import os
import shutil
import signal
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import (
    ENVIRONMENT,
    METHODS,
    TESTS,
    as_options,
    cdrl,
    outcome,
    record,
    run,
    tiny,
    train_tiny,
)

from cdrl_harness import UserError, load_policy, runs, train
from cdrl_harness.training import checkpoints
from cdrl_harness.training.loop import Trainer

SIGNALS = "toy_envs:Signals-v0"


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.mark.parametrize("method", [*METHODS, "toy_agents:Untidy"])
def test_raising_the_budget_continues_exactly(method):
    for steps in 13, 67, 101, 200:  # in warm-up, mid-episode, mid-rollout, and after the replay has wrapped
        train_tiny(method, "grown", steps=steps)
    assert outcome("grown") == outcome(train_tiny(method, "whole", steps=200))
    assert record("grown")["resumed_at"] == [13, 67, 101]


def test_lowering_the_budget_changes_nothing():
    before = contents(train_tiny("ddpg", "run"))
    assert contents(train_tiny("ddpg", "run", steps=60)) == before


def train_command(out, **settings):
    return "train", "td3", SIGNALS, "--steps", 150, "--out", out, *as_options(tiny("td3", **settings))


@pytest.mark.parametrize(
    ("name", "call", "status", "resumed_at"),
    [
        ("SIGTERM", 90, 143, 30),
        ("SIGINT", 200, 130, 80),
        ("SIGKILL", 10, -signal.SIGKILL, 0),  # in the first evaluation, before any checkpoint
        ("SIGKILL", 140, -signal.SIGKILL, 49),  # in the evaluation at step 50
    ],
)
def test_a_stopped_run_continues_exactly(name, call, status, resumed_at):
    Path("signal-plan").write_text(f"{name} {call}")
    command = train_command("run", checkpoint_seconds=0 if name == "SIGKILL" else 999)
    assert "Traceback" not in cdrl(*command, expect=status)
    assert record("run")["status"] == "running"
    train_tiny("td3", "run", env=SIGNALS)
    assert outcome("run") == outcome(train_tiny("td3", "whole", env=SIGNALS))
    assert record("run")["resumed_at"] == [resumed_at]


def interrupted(monkeypatch, step, **settings):
    """Leaves a run as a crash at `step` would, with a checkpoint at each step before it."""
    advance = Trainer.advance

    def crash(trainer):
        if trainer.position.step == step:
            raise RuntimeError("the power went")
        advance(trainer)

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "advance", crash)
        with pytest.raises(RuntimeError):
            train_tiny("ddpg", "run", checkpoint_seconds=0, **settings)
    return Path("run")


@pytest.mark.parametrize("damage", ["cut short", "one byte", "both files"])
def test_a_damaged_checkpoint_costs_the_work_since_the_last_good_one(damage, monkeypatch, caplog):
    folder = interrupted(monkeypatch, 60)
    assert "the power went" in record(folder)["error"]
    for name in [runs.CHECKPOINT, runs.PREVIOUS_CHECKPOINT][: 1 + (damage == "both files")]:
        data = bytearray((folder / name).read_bytes())
        rows = checkpoints.load_file(folder / name)["state"]["experience"][1]["table"][1][1][0][1][1]
        data[data.index(rows.numpy().tobytes()) + 9] ^= 1
        (folder / name).write_bytes(data[:1000] if damage == "cut short" else data)
    with caplog.at_level(logging.WARNING):
        train_tiny("ddpg", folder)
    assert "checkpoint.pt is damaged" in caplog.text
    assert record(folder)["resumed_at"] == [0 if damage == "both files" else 59]
    assert record(folder)["error"] is None
    assert outcome(folder) == outcome(train_tiny("ddpg", "whole"))


def test_logs_without_a_checkpoint_are_kept_and_never_spliced():
    log = (train_tiny("ddpg", "run", steps=100) / runs.EVALUATIONS).read_text()
    Path("run", runs.CHECKPOINT).unlink()
    assert outcome(train_tiny("ddpg", "run")) == outcome(train_tiny("ddpg", "whole"))
    assert [path.read_text() for path in Path().glob("run-*/evaluations.csv")] == [log]


def test_deleted_logs_come_back_from_the_checkpoint():
    before = outcome(train_tiny("ddpg", "run"))
    Path("run", runs.EVALUATIONS).unlink()
    assert outcome(train_tiny("ddpg", "run")) == before


def test_a_full_disk_says_so_and_keeps_the_last_checkpoint(monkeypatch):
    train_tiny("ddpg", "run", steps=60)
    sync = os.fsync

    def full(descriptor):
        if os.fstat(descriptor).st_size > 10_000:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        sync(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        with pytest.raises(UserError, match=r"No space left.*last checkpoint is intact"):
            train_tiny("ddpg", "run")
    assert not list(Path("run").glob("*.partial"))
    assert outcome(train_tiny("ddpg", "run")) == outcome(train_tiny("ddpg", "whole"))
    assert record("run")["resumed_at"] == [60, 60]


def test_a_second_writer_is_refused():
    train_tiny("td3", "run", env=SIGNALS, steps=10)
    with runs.locked(Path("run")):
        assert "already writing" in cdrl(*train_command("run"), expect=2)


@pytest.mark.parametrize(
    ("method", "changes", "named"),
    [
        ("td3", {}, "method=ddpg, not td3"),
        ("ddpg", {"tau": 0.5}, "tau=0.001, not 0.5"),
        ("ddpg", {"seed": 1}, "seed=0, not 1"),
        ("ddpg", {"env": "Ant"}, "env=Hopper, not Ant"),
        ("ddpg", {"compile": True}, "compile=False, not True"),
    ],
)
def test_another_runs_folder_is_never_written_over(method, changes, named):
    before = contents(train_tiny("ddpg", "run", steps=10))
    with pytest.raises(UserError, match=named):
        train_tiny(method, "run", **changes)
    assert contents("run") == before


@pytest.mark.parametrize("name", ["thesis.tex", "run.json"])
def test_someone_elses_files_are_never_written_over(name):
    Path("out").mkdir()
    Path("out", name).write_text('{"mine": 1}')
    with pytest.raises(UserError, match=name):
        train_tiny("ddpg", "out")
    assert contents("out") == {name: b'{"mine": 1}'}


def test_an_environment_that_does_not_repeat_is_reported(caplog):
    train_tiny("ddpg", "run", env="toy_envs:Forgetful-v0", steps=10)
    with caplog.at_level(logging.WARNING):
        train_tiny("ddpg", "run", env="toy_envs:Forgetful-v0", steps=20)
    assert "did not repeat its episode" in caplog.text


@pytest.mark.parametrize(
    ("method", "settings", "cause"),
    [
        (
            "ddpg",
            {"env": "toy_envs:Explodes-v0", "eval_every": 100, "max_episode_steps": 5},
            "the environment",
        ),
        ("sac", {"critic_lr": 1e30}, "loss"),
        ("d4pg", {"critic_lr": 1e30}, "loss"),
    ],
)
def test_divergence_ends_the_run_and_is_not_retried(method, settings, cause):
    folder = train_tiny(method, "run", **settings)
    facts, before = record(folder), contents(folder)
    assert facts["status"] == "diverged"
    assert cause in facts["error"]
    assert facts["step"] == 115 if "env" in settings else 40 < facts["step"] < 50
    assert np.isfinite(pd.read_csv(folder / runs.EVALUATIONS)["return"]).all()
    assert contents(train_tiny(method, "run", steps=500, **settings)) == before


def test_the_record_and_logs_say_what_happened():
    threads = torch.get_num_threads()
    facts = record(folder := train_tiny("parallel-critic", "run"))
    assert (facts["status"], facts["step"], facts["settings"]["threads"]) == ("finished", 150, 1)
    assert facts["versions"]["torch"] == torch.__version__
    assert facts["cpu"] and facts["cpu_seconds"] > 0 and facts["wall_seconds"] > 0
    log = pd.read_csv(folder / runs.TRAINING).set_index("step")
    assert log.index.tolist() == list(range(25, 151, 25))
    assert log["episode_return"].notna().any()
    assert log.loc[50:, ["critic_loss", "contrast_loss", "critic_gradient_ratio"]].notna().all(axis=None)
    assert log.loc[50:].filter(like="_best").sum(axis=1).tolist() == pytest.approx([1] * 5)
    assert torch.get_num_threads() == threads


def test_a_run_takes_one_thread_whatever_the_process_had(monkeypatch):
    seen = set()
    monkeypatch.setattr(
        Trainer,
        "evaluate",
        lambda t: (seen.add(torch.get_num_threads()), vars(t.position).update(latest_return=0)),
    )
    torch.set_num_threads(2)
    try:
        train_tiny("ddpg", "run", steps=1)
    finally:
        torch.set_num_threads(1)
    assert seen == {1}


def test_without_a_compiler_it_runs_eagerly_and_says_so_once():
    output = cdrl(*train_command("run", compile=True), env=ENVIRONMENT | {"CXX": "no-such-compiler"})
    assert output.count("eagerly") == 1
    assert (record("run")["settings"]["compile"], record("run")["compiled"]) == (True, False)
    assert outcome("run") == outcome(train_tiny("td3", "eager", env=SIGNALS))


def test_a_killed_build_leaves_nothing_in_the_compile_cache():
    Path("compiler").write_text('#!/bin/sh\necho half > "$2"\n[ -e survive ]\n')
    Path("compiler").chmod(0o755)
    code = (
        "from cdrl_harness.training import process; process.can_compile()\n"
        "from torch._inductor import cpp_builder; cpp_builder.run_compile_cmd('./compiler -o kernel.so', '.')"
    )
    run(sys.executable, "-c", code, expect=1)
    assert not Path("kernel.so").exists()
    Path("survive").touch()
    run(sys.executable, "-c", code)
    assert Path("kernel.so").exists()


def test_tensorboard_events_hold_the_evaluations():
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    folder = train_tiny("ddpg", "run", tensorboard=True)
    events = EventAccumulator(str(folder / "tensorboard")).Reload().Scalars("evaluation_return")
    logged = pd.read_csv(folder / runs.EVALUATIONS).groupby("step")["return"].mean()
    assert {event.step: event.value for event in events} == pytest.approx(logged.to_dict(), rel=1e-5)


@pytest.mark.parametrize("stored", sorted((TESTS / "data").glob("format-*/*")), ids=lambda path: path.name)
def test_stored_runs_of_each_format_open_and_continue(stored):
    facts = record(folder := shutil.copytree(stored, Path("run")))
    log = (folder / runs.EVALUATIONS).read_text()
    expected = json.loads((stored.parent.with_suffix(".json")).read_text())[stored.name]
    assert load_policy(folder)(np.ones(5)).tolist() == pytest.approx(expected, abs=1e-5)
    train(facts["method"], facts["env"], seed=facts["seed"], steps=100, out=folder, **facts["settings"])
    assert record(folder)["resumed_at"] == [facts["step"]]
    assert (folder / runs.EVALUATIONS).read_text().startswith(log)


@pytest.mark.parametrize("name", [runs.RECORD, runs.CHECKPOINT])
def test_a_newer_format_is_refused_by_name(name):
    folder = train_tiny("ddpg", "run", steps=10)
    if name == runs.RECORD:
        (folder / name).write_text('{"format": 99}')
    else:
        torch.save({"format": 99}, folder / name)
    with pytest.raises(UserError, match=f"{name} has format version 99"):
        train_tiny("ddpg", "run")


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("sprung"),)


def test_opening_a_run_executes_nothing():
    folder = train_tiny("ddpg", "run", steps=10)
    torch.save({"format": 1, "actor": Trap()}, folder / runs.POLICY)
    with pytest.raises(UserError, match="damaged"):
        load_policy(folder)
    assert not Path("sprung").exists()
