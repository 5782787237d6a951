"""Through Snakemake itself."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import filelock
import pandas as pd
import pytest
from helpers import ENVIRONMENT, ROOT, TESTS, cdrl, record, run, snakemake, tiny
from made_up import write_study

from cdrl_harness import UserError, layout
from cdrl_harness.launch import Launch
from cdrl_harness.planning import load_study
from cdrl_harness.reporting.build import build_report
from cdrl_harness.training.run import train_run

STUDY = f"steps: 100\nseeds: 1\nenvs: InvPenSwingup\nmethods: [ddpg, td3]\nsettings: {tiny('ddpg')}\n"


def trained(output):
    return re.findall(r"Training (\S+)\.seed(\d+)", output)


def to_train(**config):
    launch = Launch({"study": "my.yaml", **config}, dry_run=True, local=True)
    return [
        (job.run.cell.method, job.run.cell.env, job.run.spec.seed) for job in launch.jobs.values() if not job.run.done
    ]


def train_all(name, **overrides):
    study = load_study(name, overrides)
    for located in study.runs():
        train_run(located.spec, located.folder)
    return study


def test_a_dry_run_plans_the_papers_310_runs_and_their_cost():
    output = snakemake(options=["-n"])
    assert re.search(r"train +310\n", output)
    assert re.search(r"310 runs.*\nEstimate: [\d,]+ core-hours.*\nFor a quick look", output)
    assert not Path("results").exists()


def test_a_study_trains_once_and_its_report_follows_each_request(tmp_path, monkeypatch):
    (tmp_path / "with space").mkdir()
    monkeypatch.chdir("with space")
    Path("my study.yaml").write_text(STUDY)

    def call(*config, **more):
        return snakemake("study=my study.yaml", *config, **more)

    def table():
        return pd.read_csv("results/my study/scores.csv")[["method", "steps", "n"]].values.tolist()

    output = call("seeds=[4,3]", options=["--resources", "mem_mb=2000"])  # memory for one job at a time
    assert [seed for _, seed in trained(output)] == ["4", "4", "3", "3"]
    assert output.splitlines()[-1].startswith("Tables are in results/my study/ and figures in figures/my study/")
    assert table() == [["ddpg", 100, 2], ["td3", 100, 2]]
    assert "Nothing to be done" in call("seeds=4,3")

    for scratch in ".snakemake", ".cdrl":
        shutil.rmtree(scratch)
    for path in Path().rglob("*"):
        path.touch()
    assert trained(call("seeds=[3]", "steps=50", "methods=td3")) == []
    assert table() == [["td3", 50, 1]]

    assert trained(call("seeds=[3]", "steps=150", "methods=td3")) == [("td3.InvPenSwingup", "3")]
    assert record(next(Path().glob("results/runs/td3/*/seed3*")))["resumed_at"] == [100]
    assert trained(call("seeds=[4,3]")) == []
    assert table() == [["ddpg", 100, 2], ["td3", 100, 2]]


def test_a_growing_study_trains_only_what_is_new():
    Path("my.yaml").write_text(STUDY)
    write_study(load_study("my.yaml"))
    assert to_train() == to_train(log_every=7) == []
    assert to_train(seeds=2) == [("ddpg", "InvPenSwingup", 1), ("td3", "InvPenSwingup", 1)]
    assert to_train(methods="ddpg,sac") == [("sac", "InvPenSwingup", 0)]
    assert to_train(methods="td3", envs="InvPenSwingup,Ant") == [("td3", "Ant", 0)]
    assert to_train(policy_delay=3) == [("td3", "InvPenSwingup", 0)]
    shutil.rmtree("results/runs/td3")
    assert to_train() == [("td3", "InvPenSwingup", 0)]
    assert len(list(Path(".cdrl/jobs").glob("td3*.done"))) == 1  # that of log_every=7, which was not asked for again


def test_a_subset_leaves_no_artefact_of_an_earlier_call():
    wider = load_study("smoke", {"methods": "combined,parallel-critic,ddpg", "envs": "Ant,Hopper"})
    write_study(wider, troubles=False)
    build_report(wider)
    assert Path("figures/smoke/figure6.png").exists() and Path("results/smoke/table2.csv").exists()
    Path("results/smoke/my-notes.md").touch()
    build_report(load_study("smoke", {"methods": "parallel-critic,ddpg", "envs": "Hopper"}))
    assert sorted(path.stem for path in Path().glob("figures/smoke/figure*.png")) == ["figure7"]
    assert not Path("results/smoke/table2.csv").exists()
    assert Path("results/smoke/my-notes.md").exists()
    Launch({"study": "smoke", "steps": 999}, dry_run=False, local=True)  # and stopped before any job
    assert not Path("results/smoke/table3.csv").exists()


def test_shipped_runs_serve_where_they_cover_the_budget_and_are_never_extended():
    Path("my.yaml").write_text(STUDY)
    train_all("my.yaml")
    cdrl("ship", "my.yaml")
    shutil.rmtree(layout.WORKING_RUNS)
    assert to_train() == to_train(steps=50) == []
    assert len(to_train(shipped=False)) == 2
    longer = load_study("my.yaml", {"steps": 150}).runs()[0]
    assert longer.folder.is_relative_to(layout.WORKING_RUNS)
    assert train_run(longer.spec, longer.folder).resumed_at == []
    with pytest.raises(UserError, match="read-only"):
        train_run(longer.spec, layout.SHIPPED_RUNS / longer.spec.relative_folder)


def test_a_clone_rebuilds_the_report_from_shipped_logs_and_trains_nothing():
    Path("my.yaml").write_text(STUDY)
    train_all("my.yaml", methods="ddpg")
    assert "1 run to results/shipped/; 0 there already, 1 unfinished" in cdrl("ship", "my.yaml")
    study = train_all("my.yaml", shipped=False)
    assert "1 run to results/shipped/; 1 there already, 0 unfinished" in cdrl("ship", "my.yaml")
    shipped = {path.name for path in layout.SHIPPED_RUNS.rglob("*") if path.is_file()}
    assert shipped == {"run.json", "evaluations.csv", "training.csv"}

    build_report(study)
    table = Path("results/my/scores.csv")
    from_working_runs = table.read_text()
    build_report(load_study("my.yaml"))
    for ignored in layout.WORKING_RUNS, layout.SCRATCH:
        shutil.rmtree(ignored)
    table.write_text("stale")
    assert trained(snakemake("study=my.yaml")) == []
    assert table.read_text() == from_working_runs


def test_a_crash_stops_no_other_run_and_is_named_last():
    envs = "[toy_envs:Crashes-v0, toy_envs:Explodes-v0]"
    Path("my.yaml").write_text(STUDY.replace("InvPenSwingup", envs).replace("ddpg, td3", "ddpg"))
    config = "study=my.yaml", "steps=150", "max_episode_steps=5"
    failed, cause, log, _ = snakemake(*config, expect=1).splitlines()[-4:]
    assert failed == "Failed: ddpg on toy_envs:Crashes-v0, seed 0"
    assert "the gearbox fell off" in cause
    assert "Traceback" in Path(log.split()[-1]).read_text()
    assert pd.read_csv("results/my/runs.csv")["status"].tolist() == ["failed", "diverged"]
    assert "failed at step 0: RuntimeError" in cdrl("status", "my.yaml", *config[1:], expect=1)
    Path("mended").touch()
    assert trained(snakemake(*config)) == [("ddpg.toy_envs_Crashes-v0", "0")]
    assert "†" in Path("results/my/scores.md").read_text()


def test_bad_input_stops_before_any_job_with_one_message():
    output = snakemake("study=smoke", "methods=td4", expect=2)
    assert output.splitlines()[-1] == "error: study smoke: unknown method 'td4'; did you mean 'td3'?"
    assert "Traceback" not in output
    assert not Path("results").exists()


def test_a_live_study_is_not_started_twice():
    layout.LAUNCHES.mkdir(parents=True)
    with filelock.FileLock(layout.LAUNCHES / "smoke.lock"):
        assert "already running" in snakemake("study=smoke", expect=2)


def test_an_edited_method_asks_whether_to_keep_its_runs():
    shutil.copy(TESTS / "toy_agents.py", "base.py")
    agent = Path("mine.py")
    agent.write_text("from base import Recorder\nclass Mine(Recorder):\n    gain = 1\n")
    Path("my.yaml").write_text(
        "steps: 20\nseeds: 1\nenvs: InvPenSwingup\nmethods: mine:Mine\nsettings: {eval_episodes: 1}\n"
    )

    def train(*config):
        return trained(cdrl("run", "my.yaml", *config))

    assert len(train()) == 1
    agent.write_text('"""Mine."""\nfrom base import Recorder\n\n\nclass Mine(Recorder):\n    gain = 1  # tidy\n')
    assert to_train() == []
    agent.write_text(agent.read_text().replace("= 1", "= 2"))
    with pytest.raises(UserError, match=r"edited=keep.*edited=retrain"):
        to_train()
    (folder,) = Path().glob("results/runs/mine*/*/*")
    checkpoint = (folder / "checkpoint.pt").stat().st_mtime_ns
    assert "0 to train, 1 done" in cdrl("plan", "my.yaml", "edited=keep")
    assert "1 to train, 0 done" in cdrl("plan", "my.yaml", "edited=keep", "steps=30")
    train("edited=keep")
    assert to_train() == []
    assert (folder / "checkpoint.pt").stat().st_mtime_ns == checkpoint

    Path("base.py").write_text(Path("base.py").read_text().replace("3.0", "4.0"))  # a module that it imports
    with pytest.raises(UserError, match="has been edited"):
        to_train()
    train("edited=retrain")
    assert to_train() == []
    assert (folder / "checkpoint.pt").stat().st_mtime_ns != checkpoint
    assert len(list(layout.SUPERSEDED_RUNS.glob("*/checkpoint.pt"))) == 1


def test_an_edit_never_passes_one_run_off_as_another():
    Path("exp").mkdir()
    Path("helper.py").write_text("WIDTH = 3\n")
    agent = Path("exp/mine.py")
    agent.write_text(
        "import cdrl, helper, torch, toy_agents\n"
        "class Mine(toy_agents.Recorder):\n"
        "    class Settings(cdrl.ReplaySettings):\n"
        "        noise: float = 0.1\n"
        "    def __init__(self, *arguments):\n"
        "        super().__init__(*arguments)\n"
        "        self.extra = torch.nn.Linear(1, helper.WIDTH)\n"
    )
    Path("exp/my.yaml").write_text("steps: 5\nseeds: 1\nenvs: toy_envs:Falls-v0\nmethods: mine:Mine\n")

    def job(**config):
        """Plans now, and returns the command that Snakemake would run."""
        for name in "mine", "helper":
            sys.modules.pop(name, None)
        (name,) = Launch({"study": "exp/my.yaml", **config}, dry_run=True, local=True).jobs
        return "job", "train", f".cdrl/jobs/{name}.json"

    cdrl(*job())
    queued = job(steps=9)
    Path("helper.py").write_text("WIDTH = 44\n")  # in another folder than the agent
    assert "changed since the launch" in cdrl(*queued, expect=2)
    assert "does not fit the edited code" in cdrl(*job(steps=9, edited="keep"), expect=2)
    assert "from step 0" in cdrl(*job(steps=9, edited="retrain"))
    agent.write_text(agent.read_text().replace("0.1", "0.35"))
    with pytest.raises(UserError, match=r"that run has noise=0\.1, not 0\.35"):
        job(edited="keep")


@pytest.mark.parametrize("name", ["controls", "tuned", "book", "validation"])
def test_built_in_studies_run_at_a_smoke_budget(name):
    small = {
        "steps": 50,
        "seeds": 1,
        "hidden1": 24,
        "hidden2": 20,
        "batch_size": 8,
        "warmup": 40,
        "compile": False,
    }
    small |= {"eval_every": 25, "eval_episodes": 1, "max_episode_steps": 10, "envs": "HalfCheetah"}
    small |= {"rollout_length": 20, "num_envs": 1} if name in ("book", "validation") else {}
    study = train_all(name, **small)
    assert all(pd.read_csv(r.folder / "training.csv")["critic_loss"].notna().any() for r in study.runs())
    build_report(study)
    assert pd.read_csv(f"results/{name}/{study.tables[0].name}.csv")["complete"].all()


def test_another_workflow_can_use_the_rules_as_a_module():
    Path("my.yaml").write_text(STUDY)
    Path("Snakefile").write_text(
        "from cdrl_harness import SNAKEFILE\n"
        "module cdrl:\n    snakefile: SNAKEFILE\n    config: {'study': 'my.yaml', 'methods': 'td3'}\n"
        "use rule * from cdrl as cdrl_*\n"
        "rule mine:\n    input: rules.cdrl_all.input\n"
        "    output: 'copy.csv'\n    shell: 'cp results/my/scores.csv {output}'\n"
    )
    run(sys.executable, "-m", "snakemake", "--cores", "1", "mine")
    assert pd.read_csv("copy.csv")["method"].tolist() == ["td3"]


def test_the_worked_example_runs_to_its_report():
    cdrl("run", ROOT / "examples/tank.yaml", "--cores", "2", "steps=800", "seeds=1")
    table = pd.read_csv("results/tank/scores.csv")
    assert table["label"].tolist() == ["awr (temperature=0.05)", "awr (temperature=0.5)", "TD3"]
    assert table["complete"].all()
    assert pd.read_csv("results/tank/claims.csv")["verdict"].tolist() == ["undecided"]
    assert Path("figures/tank/temperature.pdf").exists()


def test_a_short_soak():
    command = [
        sys.executable,
        str(TESTS / "soak.py"),
        "--kills",
        "6",
        "--methods",
        "a2c",
        "td3",
        "--eager-only",
    ]
    result = subprocess.run(
        command, env=ENVIRONMENT | {"TMPDIR": os.fspath(Path.cwd())}, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.slow
def test_eight_jobs_can_share_a_cold_compile_cache():
    Path("my.yaml").write_text(STUDY.replace("ddpg, td3", "ddpg"))
    Path("cache").mkdir()
    cold = {key: value for key, value in ENVIRONMENT.items() if not key.startswith("TORCHINDUCTOR")}
    cdrl("run", "my.yaml", "--cores", "8", "seeds=8", "compile=true", env=cold | {"TMPDIR": f"{Path.cwd()}/cache"})
    assert list(Path("cache").rglob("*.so"))
    assert [record(folder)["compiled"] for folder in Path().glob("results/runs/ddpg/*/*")] == [True] * 8
