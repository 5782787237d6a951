"""Which files a report wrote and from what, so that none outlives the request that it answered."""

import json
from pathlib import Path

from cdrl_harness import files, layout
from cdrl_harness.study import Run, Study


def _path(study: Study) -> Path:
    return layout.RESULTS / study.name / ".manifest.json"


def _fingerprint(study: Study, runs: list[Run]) -> str:
    code = [*(layout.PACKAGE / "reporting").glob("*.*"), *layout.DATA.iterdir()]
    return files.digest(
        [
            study.model_dump_json(exclude={"edited", "job_minutes"}),
            [run.record and run.record.model_dump_json() for run in runs],
            [path.read_text(encoding="utf-8") for path in sorted(code)],
        ]
    )


def _read(study: Study) -> dict:
    return json.loads(_path(study).read_bytes()) if _path(study).exists() else {"files": []}


def is_current(study: Study, runs: list[Run]) -> bool:
    manifest = _read(study)
    whole = all(Path(file).exists() for file in manifest["files"])
    return whole and manifest.get("fingerprint") == _fingerprint(study, runs)


def begin(study: Study) -> None:
    """Remove the last report's files, and nothing else."""
    folders = layout.RESULTS / study.name, layout.FIGURES / study.name
    for folder in folders:
        folder.mkdir(parents=True, exist_ok=True)
    for file in map(Path, _read(study)["files"]):
        if file.parent in folders:
            file.unlink(missing_ok=True)
    _path(study).unlink(missing_ok=True)


def finish(study: Study, runs: list[Run], written: list[Path]) -> None:
    manifest = {"fingerprint": _fingerprint(study, runs), "files": sorted(map(str, written))}
    files.write_text(_path(study), json.dumps(manifest, indent=1) + "\n")
