"""Study files and overrides, to runs."""

import re
import sys
from pathlib import Path

import pytest
import torch
from helpers import ROOT, run
from hypothesis import given
from hypothesis import strategies as st
from made_up import write_run

from cdrl.settings import DDPGSettings
from cdrl_harness import UserError, costs, machine, runs
from cdrl_harness.api import make_spec
from cdrl_harness.methods import BUILT_IN
from cdrl_harness.planning import load_study
from cdrl_harness.spec import RunSpec, make_recipe
from cdrl_harness.tasks import PAPER_TASKS

CLEAN = """\
steps: 2000000
seeds: [0, 1]
envs: [HalfCheetah, Walker2D]
methods: [parallel-critic]
settings:
  actor_lr: 0.002
  replay_size: 100000
  embedding: l1
  compile: false
"""


def study(text, **overrides):
    Path("my.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_study("my.yaml", overrides)


def folders(resolved):
    return [(str(spec.relative_folder), spec.steps) for _, spec in resolved.specs()]


def cells(resolved):
    return [(cell.method, cell.env) for cell in resolved.cells]


def test_the_paper_has_62_cells_and_310_runs_seed_by_seed():
    paper = load_study("paper")
    assert (len(paper.cells), len(set(folders(paper)))) == (62, 310)
    assert [spec.seed for _, spec in paper.specs()] == [seed for seed in range(5) for _ in range(62)]
    sizes = {a.name: (len(a.labels), len(a.envs)) for a in paper.tables + paper.figures}
    assert sizes == {
        **{"table2": (5, 4), "figure6": (5, 4), "table3": (7, 6), "figure7": (7, 6)},
        **{"figure8": (3, 1), "figure9": (3, 1)},
    }
    assert cells(load_study("smoke")) == cells(load_study("pilot")) == cells(paper)


def test_studies_share_identical_runs():
    def identities(name):
        return {spec.identity for _, spec in load_study(name).specs()}

    assert identities("pilot") < identities("paper")
    assert len(identities("controls") & identities("paper")) == 3 * 2 * 5
    assert len(identities("validation") & identities("tuned")) == 2
    assert not identities("smoke") & identities("paper")


@pytest.mark.parametrize(
    "text",
    [
        b"\xef\xbb\xbf" + CLEAN.encode(),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n\r\n"),
        *(CLEAN.replace("2000000", steps) for steps in ("2e6", "2.0e6", "2E+6", "2_000_000", "'2000000'", "2000000.0")),
        CLEAN.replace("0.002", "2e-3").replace("100000", "1e5"),
        CLEAN.replace("HalfCheetah, Walker2D", "halfcheetah, Walker2d"),
        CLEAN.replace(
            "[HalfCheetah, Walker2D]", "HalfCheetahBulletEnv-v0, pybullet_envs_gymnasium:Walker2DBulletEnv-v0"
        ),
        CLEAN.replace("[parallel-critic]", "Parallel_Critic"),
        CLEAN.replace("[0, 1]", "2").replace("steps", "Steps").replace("actor_lr", "Actor-LR"),
        CLEAN.replace("l1", "L1").replace("false", "No"),
        CLEAN + "  beta: 5e-1\n  log_every: 5\n  checkpoint_seconds: 1\n  max_episode_steps: null\n",
    ],
)
def test_files_as_people_save_them_give_the_same_runs(text):
    assert folders(study(text)) == folders(study(CLEAN))


BOMB = "a0: &a0 [x, x, x, x, x, x, x, x]\n" + "".join(f"a{i}: &a{i} [{f'*a{i - 1}, ' * 8}]\n" for i in range(1, 12))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "steps: 5\n", "line 10: the key 'steps' is repeated"),
        (CLEAN + "STEPS: 5\n", "the key 'steps' is repeated"),
        (CLEAN + "  Compile: true\n", "the setting 'compile' is repeated"),
        (CLEAN.replace("[0, 1]", "[1, 1.0]"), "seeds: 1 is repeated"),
        (CLEAN.replace("Walker2D", "halfcheetah"), "envs: HalfCheetah is repeated"),
        (CLEAN.replace("[parallel-critic]", "[td3, TD3]"), "methods: td3 is repeated"),
        (CLEAN.replace("[0, 1]", "[]"), "seeds: the list is empty"),
        (CLEAN.replace("[0, 1]", "0"), "seeds: a bare number is a count"),
        (CLEAN.replace("[parallel-critic]", ""), "methods: the list is empty"),
        (CLEAN + "  beta: []\n", "beta: the list is empty"),
        (CLEAN + "  beta: [0.1, 1e-1]\n", "beta=0.1 is repeated"),
        (CLEAN + "seedz: 1\n", "unknown key 'seedz'; did you mean 'seeds'"),
        (CLEAN + "  bta: 1\n", "unknown setting 'bta'; did you mean 'beta'"),
        (CLEAN + "  clip: 1\n", "no method in this study has the setting 'clip'"),
        (CLEAN.replace("parallel-critic", "paralel-critc"), "did you mean 'parallel-critic'"),
        (CLEAN + "  discount: 1.5\n", "discount=1.5: should be less than or equal to 1"),
        (CLEAN + "  beta: .nan\n", "beta=.nan"),
        (CLEAN + "  beta: nan\n", "beta=nan: should be a finite number"),
        (CLEAN + "  beta: 0,5\n", "beta=0,5: should be a valid number"),
        (CLEAN.replace("2000000", "2,000,000"), "steps=2,000,000"),
        (CLEAN.replace("2000000", "1.5"), "steps=1.5"),
        (CLEAN + "  warmup: 100\n", "warmup=100 is shorter than the recent window"),
        (CLEAN.replace("100000", "100"), "replay_size=100 is shorter than the recent window"),
        (CLEAN + "  num_keys: 1\n", "num_keys must be at least 2"),
        ("steps: 9\nenvs: Pendulum-v1\nmethods: d4pg\n", "value_min needs a value"),
        (CLEAN.replace("steps: 2000000", ""), "steps needs a value"),
        (CLEAN + "tables: {../up: {}}\n", "must be letters"),
        (CLEAN + "tables: {claims: {}}\n", "'claims' is taken"),
        (CLEAN + "tables: {t: {methods: td3}}\n", "t: unknown method 'td3'"),
        (
            CLEAN + "claims: {c: {text: x, comparisons: {test: equivalent, methods: a, than: b}}}\n",
            "needs a margin",
        ),
        (CLEAN + "\tbeta: 1\n", "not valid YAML"),
        (CLEAN + "title: !!python/object/apply:os.getcwd []\n", "not valid YAML"),
        ("title: caf\xe9\n".encode("latin-1"), "UTF-8"),
        ("", "needs keys"),
        ("extends: my.yaml\n", "circle"),
        ("#" * 1_000_001, "larger than the limit"),
        ("a: " + "[" * 40 + "]" * 40, "nested deeper"),
        ("a: " + "[" * 100_000, "nest"),
        (BOMB, "with aliases expanded"),
        ("a: &a [*a]\n", "with aliases expanded"),
        (CLEAN.replace("[0, 1]", "1e9"), "from 1 to 100,000"),
        (CLEAN.replace("[0, 1]", "60000"), "120,000 runs, more than the limit"),
        (
            CLEAN + "".join(f"  {k}: {list(range(2, 99))}\n" for k in ("beta", "warmup", "hidden1")),
            "larger than the limit",
        ),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(text, message):
    with pytest.raises(UserError, match=rf"my\.yaml.*{re.escape(message)}"):
        study(text)


@given(
    st.text("abs:-[]{}&*!,'\" \n01e", max_size=40),
    st.sampled_from(["", "methods: ", "seeds: ", "tables: ", "claims: ", "settings: "]),
)
def test_no_text_gives_a_traceback(text, key):
    try:
        assert study(f"extends: smoke\n{key}{text}").cells
    except UserError as error:
        assert "my.yaml" in str(error)


@pytest.mark.parametrize(
    ("seeds", "expected"),
    [(3, [0, 1, 2]), ("2", [0, 1]), (["3", "4"], [3, 4]), ("3,4", [3, 4]), (["3"], [3])],
)
def test_seeds_are_a_count_or_a_list(seeds, expected):
    assert load_study("paper", {"seeds": seeds}).seeds == expected


def test_a_subset_gives_the_rows_and_panels_that_it_covers():
    subset = load_study("paper", {"methods": "ddpg,td3", "envs": "hopper", "steps": 1e5, "tau": "0.5"})
    assert cells(subset) == [("ddpg", "Hopper"), ("td3", "Hopper")]
    assert [(a.name, list(a.labels), a.envs) for a in subset.tables + subset.figures] == [
        ("table3", ["ddpg", "td3"], ["Hopper"]),
        ("figure7", ["ddpg", "td3"], ["Hopper"]),
    ]
    assert {(cell.steps, cell.recipe.settings["tau"]) for cell in subset.cells} == {(100_000, 0.5)}
    assert len(load_study("paper", {"envs": "InvPenSwingup"}).cells) == 11


def test_names_that_a_study_lacks_join_it():
    joined = load_study("paper", {"methods": "combined,td3,toy_agents:Recorder", "envs": "Pendulum-v1"})
    assert cells(joined) == [(method, "Pendulum-v1") for method in ("combined", "td3", "Recorder")]
    assert list(joined.tables[-1].labels) == ["combined", "td3", "Recorder"]


def test_an_override_never_merges_variants_or_leaves_a_label_untrue():
    changed = load_study("paper", {"num_keys": 2, "envs": "HalfCheetah", "methods": "parallel-critic"})
    keys = {cell.method: cell.recipe.settings["num_keys"] for cell in changed.cells}
    assert {label: keys[method] for method, label in changed.figures[-1].labels.items()} == {
        "4 keys, but num_keys=2": 2,
        "6 keys": 6,
        "8 keys": 8,
    }
    assert load_study("paper", {"policy_delay": 5}).conditions.endswith("changed settings: policy_delay=5")


def test_overrides_may_replace_a_sweep_and_shorten_an_environment():
    tank = load_study(str(ROOT / "examples/tank.yaml"), {"temperature": 0.2, "envs": "tank-v0"})
    assert cells(tank) == [("awr", "tank:Tank-v0"), ("td3", "tank:Tank-v0")]


def test_a_selection_with_no_cell_is_refused():
    with pytest.raises(UserError, match="none of its methods"):
        study("steps: 9\nenvs: [Ant, Hopper]\nmethods: {method: td3, envs: Ant}", envs="Hopper")


def test_one_run_at_two_budgets_is_trained_to_the_larger():
    both = study("steps: 99\nseeds: 1\nenvs: Ant\nmethods: [ddpg, {method: ddpg, name: short, steps: 9}]")
    assert [located.spec.steps for located in costs.distinct(both.runs())] == [99]


def test_sweeps_and_settings_by_environment():
    resolved = study(
        "steps: 9\nenvs: [Ant, Hopper]\nsettings: {tau: 0.1}\nenv_settings: {hopper: {tau: 0.2}}\nmethods:\n"
        "- {method: instance-actor, settings: {beta: [0, 1e-1]}, env_settings: {Ant: {tau: 0.3}}}\n- td3\n- ppo\n"
    )
    assert [(c.method, c.env, c.recipe.settings.get("beta"), c.recipe.settings.get("tau")) for c in resolved.cells] == [
        ("instance-actor beta=0", "Ant", 0, 0.3),
        ("instance-actor beta=0", "Hopper", 0, 0.2),
        ("instance-actor beta=0.1", "Ant", 0.1, 0.3),
        ("instance-actor beta=0.1", "Hopper", 0.1, 0.2),
        ("td3", "Ant", None, 0.1),
        ("td3", "Hopper", None, 0.2),
        ("ppo", "Ant", None, None),
        ("ppo", "Hopper", None, None),
    ]


def identity(method=BUILT_IN["ddpg"], env="Ant", seed=0, steps=5, **settings):
    return RunSpec(recipe=make_recipe(method, PAPER_TASKS[env], settings), seed=seed, steps=steps).identity


def test_identity_holds_what_affects_the_numbers_and_nothing_else():
    base = identity()
    assert base == "a06389f2c348"  # stored runs are found by it
    assert base == identity(steps=9, log_every=1, checkpoint_seconds=1, tensorboard=True, actor_lr="1e-3")
    changes = {"env": "Hopper", "seed": 1, "tau": 0.1, "eval_every": 5, "eval_episodes": 1, "compile": False}
    changes |= {"precision": "bfloat16", "device": "cuda", "method": BUILT_IN["ddpg"]._replace(revision=2)}
    assert len({base, *(identity(**{key: value}) for key, value in changes.items())}) == len(changes) + 1

    class Grown(DDPGSettings):
        new_setting: int = 3

    assert identity(BUILT_IN["ddpg"]._replace(settings=Grown)) == base


@pytest.mark.parametrize("settings", [{"replay_size": 10**9}, {"hidden1": 10**6, "hidden2": 10**6}])
def test_what_cannot_fit_in_memory_is_refused(settings):
    with pytest.raises(UserError, match=f"{next(iter(settings))}=.*GB of memory"):
        machine.check_can_run([make_spec("ddpg", "Ant", settings, seed=0, steps=1).recipe])


def test_bfloat16_is_refused_where_the_processor_lacks_it(monkeypatch):
    recipes = [make_spec("ddpg", "Ant", {"precision": "bfloat16"}, seed=0, steps=1).recipe]
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": True})
    machine.check_has_device(recipes)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx2": True, "avx512_bf16": False})
    with pytest.raises(UserError, match="lacks that format"):
        machine.check_has_device(recipes)


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_a_missing_gpu_is_refused():
    with pytest.raises(UserError, match="no CUDA GPU"):
        machine.check_has_device([make_spec("ddpg", "Ant", {"device": "CUDA"}, seed=0, steps=1).recipe])


def test_the_floor_counts_the_products_of_each_update():
    counts = [costs.large_products(m, {"num_keys": 4}) for m in ("ddpg", "td3", "sac", "parallel-critic")]
    assert counts == [9, 11.5, 17, 27]


@pytest.mark.parametrize(
    ("wall", "cpu", "compiling", "slowdown"),
    [(420, 420, 20, 4), (820, 420, 20, 8), (90, 40, 7, 1.5), (90, 90, 70, 1.5)],
    ids=["slow", "shares its core", "waited for the compiler", "compiled"],
)
def test_the_estimate_learns_from_training_time_and_not_from_compiling(wall, cpu, compiling, slowdown, monkeypatch):
    monkeypatch.setattr(costs, "reference_seconds", lambda *_: 100)
    monkeypatch.setattr(costs, "processor_slowdown", lambda: 1.5)
    study = load_study("pilot", {"methods": "ddpg,td3", "envs": "Ant", "seeds": 1})
    begun, waiting = study.runs()
    folder = write_run(begun.spec, [0], status="running", step=20_000, cpu=machine.cpu_name())
    times = {"wall_seconds": wall, "cpu_seconds": cpu, "compile_seconds": compiling}
    runs.write_record(folder, runs.read_record(folder).model_copy(update=times))
    assert costs.Estimator(study.runs()).seconds_left(waiting) == pytest.approx(100 * slowdown)


def test_planning_and_reporting_never_import_torch():
    code = (
        "import sys, cdrl_harness.launch, cdrl_harness.reporting.build\n"
        "cdrl_harness.launch.Launch({}, dry_run=True, local=True)\n"
        "print({'torch', 'pybullet'} & set(sys.modules))"
    )
    assert run(sys.executable, "-c", code).strip() == "set()"


def test_cdrl_run_and_the_default_profile_give_snakemake_the_same_options():
    from cdrl_harness.commands.dispatch import SNAKEMAKE_OPTIONS
    from cdrl_harness.yaml_files import read_yaml

    profile = read_yaml(ROOT / "profiles/default/config.yaml")
    assert {f"--{key}" for key in profile} == {word for word in SNAKEMAKE_OPTIONS if word.startswith("--")}
