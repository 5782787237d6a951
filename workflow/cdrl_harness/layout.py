"""Where things are. All but the package's own files are relative to the working folder."""

from pathlib import Path

PACKAGE = Path(__file__).parent
SNAKEFILE = str(PACKAGE / "rules" / "study.smk")
STUDIES = PACKAGE / "studies"
DATA = PACKAGE / "data"

RESULTS = Path("results")
FIGURES = Path("figures")
LOGS = Path("logs")
WORKING_RUNS = RESULTS / "runs"
SHIPPED_RUNS = RESULTS / "shipped"
LAUNCHES = WORKING_RUNS / "_studies"
SUPERSEDED_RUNS = WORKING_RUNS / "_superseded"
SCRATCH = Path(".cdrl")
