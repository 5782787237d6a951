"""The committed results are what today's code makes of the committed logs."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from helpers import ROOT, snakemake

from cdrl_harness import layout, runs
from cdrl_harness.planning import load_study

STUDIES = "pilot", "validation"


@pytest.fixture(autouse=True)
def with_shipped_runs(in_empty_folder):
    shutil.copytree(ROOT / layout.SHIPPED_RUNS, layout.SHIPPED_RUNS)


def artefacts(root, study):
    folders = root / layout.RESULTS / study, root / layout.FIGURES / study
    return sorted(path.relative_to(root) for folder in folders for path in folder.iterdir())


def test_every_shipped_run_serves_a_shipped_study():
    shipped = {path.parent for path in layout.SHIPPED_RUNS.rglob(runs.RECORD)}
    assert shipped == {located.folder for name in STUDIES for located in load_study(name).runs() if located.done}


@pytest.mark.parametrize("study", STUDIES)
def test_a_clone_rebuilds_the_committed_tables_and_trains_nothing(study):
    assert all(located.done for located in load_study(study).runs())  # fail now, not after hours of training
    snakemake(f"study={study}")
    assert not list(layout.WORKING_RUNS.rglob(runs.RECORD))

    rebuilt = artefacts(Path(), study)
    assert rebuilt == artefacts(ROOT, study)
    for path in rebuilt:
        if path.suffix == ".csv":
            pd.testing.assert_frame_equal(pd.read_csv(path), pd.read_csv(ROOT / path), rtol=1e-6, obj=str(path))
        elif path.suffix in {".md", ".tex"}:
            assert path.read_text(encoding="utf-8") == (ROOT / path).read_text(encoding="utf-8"), path
