"""Made-up logs with a known truth, in the stored format. Never a result."""

import numpy as np
import pandas as pd

from cdrl_harness import layout, runs


def write_run(spec, curve, *, status="finished", step=None, ms_a_step=2.0, cpu="Made-up CPU", contrast=None):
    """`curve` is the mean return at each evaluation; episodes scatter evenly around it."""
    recipe, folder = spec.recipe, layout.WORKING_RUNS / spec.relative_folder
    folder.mkdir(parents=True, exist_ok=True)
    every, episodes = recipe.settings["eval_every"], recipe.settings["eval_episodes"]
    scatter = (np.arange(episodes) - (episodes - 1) / 2).tolist()
    lines = [
        f"{place * every},{episode},{mean + offset},1000\n"
        for place, mean in enumerate(np.asarray(curve, dtype=float).tolist())
        for episode, offset in enumerate(scatter)
    ]
    (folder / runs.EVALUATIONS).write_text("step,episode,return,length\n" + "".join(lines))
    if contrast is not None:
        steps = np.linspace(0, spec.steps, len(contrast) + 1, dtype=int)[1:]
        log = {
            "step": steps,
            "critic_loss": 1.0,
            "contrast_size": contrast,
            "critic_gradient_ratio": contrast,
        }
        log |= {f"critic_peer{peer}_best": share for peer, share in enumerate([0.4, 0.3, 0.2, 0.1])}
        pd.DataFrame(log).to_csv(folder / runs.TRAINING, index=False, float_format="%.6g")
    step = spec.steps if step is None else step
    record = runs.Record(
        **recipe.model_dump(include={"method", "revision", "env", "settings", "source"}),
        **{"seed": spec.seed, "identity": spec.identity, "steps": spec.steps, "step": step, "status": status},
        **{"cpu": cpu, "cpu_seconds": step * ms_a_step / 1000, "wall_seconds": step * ms_a_step / 1000},
        error="critic_loss is not finite" if status == "diverged" else None,
    )
    (folder / runs.RECORD).write_text(record.model_dump_json())
    return folder


def write_study(study, *, troubles=True):
    """Rising curves; combined is far ahead, parallel methods cost more, and the contrast loss fades.

    With `troubles`, SAC diverges on Ant, D4PG is missing on Hopper, and PPO is half way on Walker2D.
    """
    rng = np.random.default_rng(0)
    for cell, spec in study.specs():
        count = spec.steps // cell.recipe.settings["eval_every"] + 1
        level = 1000 + 30 * len(cell.method) + 2000 * (cell.method == "combined") + 60 * rng.normal()
        curve = level * (1 - np.exp(-np.linspace(0, 5, count))) + 40 * rng.normal(size=count)
        extras = {"ms_a_step": (5 if "parallel" in cell.method else 2) * rng.lognormal(0, 0.02)}
        if "beta" in cell.recipe.settings:
            rows = max(2, spec.steps // 1000)
            extras["contrast"] = np.geomspace(1e-2, 1e-5, rows) * rng.lognormal(0, 0.2, rows)
        trouble = troubles and (cell.method, cell.env)
        if trouble == ("sac", "Ant") and spec.seed < 2:
            write_run(spec, curve[: count // 2], status="diverged", step=spec.steps // 2 - 1, **extras)
        elif trouble == ("ppo", "Walker2D"):
            write_run(spec, curve[: count // 2 + spec.seed % 5], status="running", step=spec.steps // 3, **extras)
        elif trouble != ("d4pg", "Hopper"):
            write_run(spec, curve, **extras)
