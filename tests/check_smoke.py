"""After the smoke study: every cell was really updated, and all six artefacts are there."""

from pathlib import Path

import pandas as pd

runs = pd.read_csv("results/smoke/runs.csv")
assert (len(runs), set(runs["status"])) == (62, {"finished"})
for folder in runs["folder"]:
    assert pd.read_csv(Path(folder, "training.csv"))[["critic_loss", "actor_loss"]].notna().any().all(), folder
    assert Path(folder, "policy.pt").exists()

for number, cells in (2, 20), (3, 42):
    assert pd.read_csv(f"results/smoke/table{number}.csv")["max_mean_reward"].notna().sum() == cells
    for ending in "md", "tex":
        assert "240 steps" in Path(f"results/smoke/table{number}.{ending}").read_text()
for number in 6, 7, 8, 9:
    for ending in "png", "pdf":
        assert Path(f"figures/smoke/figure{number}.{ending}").stat().st_size > 10_000

verdicts = pd.read_csv("results/smoke/claims.csv")["verdict"]
assert verdicts.value_counts().to_dict() == {"undecided": 9, "not tested": 1}  # one seed decides nothing
print("The smoke study is whole.")
