import os
import pty
import shutil
import subprocess
import sys
from pathlib import Path

import imageio.v2 as imageio
import numpy as np
import pandas as pd
import pytest
from helpers import CDRL, ENVIRONMENT, as_options, cdrl, record, run, tiny, train_tiny
from made_up import write_run, write_study

from cdrl_harness import load_policy, runs
from cdrl_harness.commands import check
from cdrl_harness.planning import load_study
from cdrl_harness.training.environments import Environment
from cdrl_harness.training.evaluation import episode_seed, play

TRAIN = "train", "ddpg", "hopper", "--steps", "1e2", *as_options(tiny("ddpg"))


def test_help_imports_nothing_heavy():
    code = "import sys, cdrl_harness.cli as c; c.parser(); print({'numpy', 'pydantic', 'rich'} & set(sys.modules))"
    assert run(sys.executable, "-c", code).strip() == "set()"


def test_train_writes_plain_lines_to_a_log_and_a_run_that_studies_share():
    lines = cdrl(*TRAIN).splitlines()
    assert [line.split(",")[0] for line in lines[1:4]] == [
        "step 0 of 100",
        "step 50 of 100",
        "step 100 of 100",
    ]
    assert len(lines) == 5
    assert "\x1b" not in "".join(lines)
    (located,) = load_study(
        "paper", {"methods": "ddpg", "envs": "Hopper", "seeds": 1, "steps": 100} | tiny("ddpg")
    ).runs()
    assert located.done


def test_train_shows_a_bar_on_a_terminal():
    reader, writer = pty.openpty()
    subprocess.run([*CDRL, *TRAIN], stderr=writer, env=ENVIRONMENT | {"TERM": "xterm"}, check=True)
    shown = os.read(reader, 100_000).decode(errors="replace")
    assert "━" in shown
    assert "steps/s" in shown


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", "dpg", "Ant"], "did you mean"),
        (["train", "ddpg", "Ant", "--set", "warm=3"], "did you mean 'warmup'"),
        (["train", "ddpg", "Ant", "--set", "tau=2"], "tau=2: should be less than or equal to 1"),
        (["train", "ddpg", "Ant", "--set", "tau"], "key=value"),
        (["train", "ddpg", "Ant", "--steps", "0"], "steps=0"),
        (["train", "ddpg", "Ant", "--seed", "-1"], "seed=-1"),
        (["train", "json:loads", "Ant"], "must be a subclass of cdrl.Agent"),
        (["train", "ddpg", "Ant", "--set", "tau=1", "beta=2"], "unknown setting 'beta'"),
        (["run", "smoke", "--steps", "5"], "write key=value"),
        (["run", "smoke", "methods=ddpg,", "td3"], "with no space"),
        (["check", "mine.py"], "module:Class"),
        (["plan", "smok"], "did you mean 'smoke'"),
        (["status", "gone.yaml"], "no study file"),
        (["play", "."], "not a run's folder"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(arguments, message):
    (line,) = cdrl(*arguments, expect=2).splitlines()
    assert message in line
    assert not list(Path().iterdir())


def test_a_budget_that_ends_in_warm_up_is_pointed_out():
    assert "before any update of TD3:" in cdrl("plan", "paper", "steps=5000", "methods=td3,ppo")


def test_a_diverged_run_has_its_own_exit_code():
    assert "diverged at step 4" in cdrl(*TRAIN, "--set", "critic_lr=1e30", expect=3)


def test_init_writes_a_study_that_plans_and_an_agent_that_passes_the_check():
    cdrl("init", "new folder")
    assert "6 runs: 6 to train" in cdrl("plan", "new folder/study.yaml", "--cores", "2")
    assert cdrl("check", "my_agent:MyAgent", cwd="new folder").count("ok ") == 4
    assert "exists already" in cdrl("init", "new folder", expect=2)


@pytest.mark.parametrize(
    ("agent", "failures"),
    [
        ("Unseeded", ["is deterministic under a seed", "resumes exactly", "learns a trivial task"]),
        ("Global", ["resumes exactly", "keeps actions in bounds", "learns a trivial task"]),
    ],
)
def test_check_names_what_is_wrong(agent, failures, monkeypatch, capsys):
    monkeypatch.setattr(check, "LEARNING_SECONDS", 0.2)
    assert check.check_method(f"toy_agents:{agent}", {}) == 1
    output = capsys.readouterr().out
    assert [line[6:] for line in output.splitlines() if line.startswith("FAIL")] == failures
    assert {"Unseeded": "self.batch", "Global": "self.seen"}[agent] in output


def test_status_shows_progress_returns_and_troubles():
    Path("my.yaml").write_text("steps: 40000\nseeds: 1\nenvs: Ant\nmethods: [ddpg, td3, sac, ppo, a2c]\n")
    specs = [spec for _, spec in load_study("my.yaml").specs()]
    write_run(specs[0], [1, 2, 3, 4, 5, 6, 7], step=60_000)
    running = write_run(specs[1], [1, 20, 30], status="running", step=20_000)
    write_run(specs[2], [1], status="diverged", step=123)
    write_run(specs[3], [1, 2], status="running", step=10_000)
    with runs.locked(running):
        rows = {line.split()[0]: line.split()[2:] for line in cdrl("status", "my.yaml").splitlines()[2:7]}
    assert rows["ddpg"] == ["100%", "5.0", "1", "done"]
    assert (rows["td3"][:2], rows["td3"][-1]) == (["50%", "30.0"], "running")
    assert [rows[method][-1] for method in ("sac", "ppo", "a2c")] == ["diverged", "paused", "waiting"]
    assert "2 runs: 1 done, 1 diverged" in cdrl("status", "my.yaml", "methods=ddpg,sac", "--watch")


def test_clean_lists_unused_runs_and_deletes_only_when_told():
    Path("my.yaml").write_text("steps: 10000\nseeds: 1\nenvs: Ant\nmethods: td3\nsettings: {tau: 0.1}\n")
    write_study(load_study("my.yaml"))
    write_study(load_study("paper", {"methods": "td3", "envs": "Ant", "seeds": 1, "steps": 10_000}))
    old = write_run(next(load_study("my.yaml", {"tau": 0.2}).specs())[1], [0, 0])
    listed = cdrl("clean")
    assert str(old) in listed
    assert "1 run," in listed
    assert old.exists()

    Path("broken.yaml").write_text("methods: [")
    assert "nothing was deleted" in cdrl("clean", "--delete", expect=2)
    Path("broken.yaml").unlink()
    cdrl("clean", "--delete")
    assert not old.exists()
    assert len(list(Path().glob("results/runs/td3/Ant/*"))) == 2


def test_clean_keeps_the_runs_of_launched_studies_that_share_a_name():
    for folder, tau in ("x", 0.1), ("y", 0.2):
        Path(folder).mkdir()
        Path(folder, "study.yaml").write_text(f"steps: 9\nseeds: 1\nenvs: Ant\nmethods: td3\nsettings: {{tau: {tau}}}")
        launch = (
            f"from cdrl_harness.launch import Launch as L; L({{'study': '{folder}/study.yaml'}}, dry_run=0, local=1)"
        )
        run(sys.executable, "-c", launch)
        write_study(load_study(f"{folder}/study.yaml"))
    assert "No run is unused" in cdrl("clean")


def test_list_shows_methods_settings_environments_and_studies():
    listed = cdrl("list")
    assert all(word in listed for word in ("parallel-critic", "beta=0.5", "HopperBulletEnv-v0", "controls"))
    assert "Rewards summed into a transition" in cdrl("list", "d4pg")


def test_a_loaded_policy_repeats_the_last_evaluation():
    folder = train_tiny("sac", "run", eval_episodes=1)
    shutil.move(folder, "moved")
    (total, _), *_ = play(
        load_policy("moved"), [Environment("Hopper", max_episode_steps=30)], [episode_seed(0, 150, 0)]
    )
    assert total == pytest.approx(pd.read_csv("moved/evaluations.csv")["return"].iloc[-1], rel=1e-4)


@pytest.mark.parametrize("name", ["clip.gif", "clip.mp4"])
def test_play_films_without_a_screen(name):
    assert record(train_tiny("ddpg", "run", env="HalfCheetah", steps=1))["status"] == "finished"
    assert cdrl("play", "run", "--out", name, "--steps", "12").startswith(f"Wrote {name}: 12 steps")
    frames = list(imageio.get_reader(name).iter_data())
    assert len(frames) == 4
    assert frames[0].shape[:2] == (320, 480)
    assert not np.array_equal(frames[0], frames[-1])
