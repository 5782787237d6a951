"""Which files a report wrote and from what, so that none outlives the request that it answered."""

import json
from pathlib import Path

from cdrl_harness import files, layout
from cdrl_harness.study import Run, Study


def _path(study: Study) -> Path:
    return layout.RESULTS / study.name / ".manifest.json"


def _fingerprint_path(study: Study) -> Path:
    """Apart from the manifest, which may be committed: a fresh clone builds its own report."""
    return layout.SCRATCH / f"{study.name}.fingerprint"


def _request(study: Study) -> str:
    return files.digest(study.model_dump_json(exclude={"edited", "job_minutes"}))


def _fingerprint(study: Study, runs: list[Run]) -> str:
    code = [*(layout.PACKAGE / "reporting").glob("*.*"), *layout.DATA.iterdir()]
    return files.digest(
        [
            _request(study),
            [run.record and (str(run.folder), run.record.model_dump_json()) for run in runs],
            [path.read_text(encoding="utf-8") for path in sorted(code)],
        ]
    )


def _read(study: Study) -> dict:
    try:
        return json.loads(_path(study).read_bytes())
    except (OSError, ValueError):
        return {"files": []}


def is_current(study: Study, runs: list[Run]) -> bool:
    manifest, stored = _read(study), _fingerprint_path(study)
    whole = manifest.get("request") == _request(study) and all(Path(file).exists() for file in manifest["files"])
    return whole and stored.exists() and stored.read_text() == _fingerprint(study, runs)


def begin(study: Study) -> None:
    """Remove the last report's files, and nothing else."""
    folders = layout.RESULTS / study.name, layout.FIGURES / study.name
    for folder in folders:
        folder.mkdir(parents=True, exist_ok=True)
    for file in map(Path, _read(study)["files"]):
        if file.parent in folders:
            file.unlink(missing_ok=True)
    _path(study).unlink(missing_ok=True)


def remove_if_for_another_request(study: Study) -> None:
    """At launch, so that a study stopped half way never shows an earlier call's tables."""
    if _read(study).get("request", _request(study)) != _request(study):
        begin(study)


def finish(study: Study, runs: list[Run], written: list[Path]) -> None:
    layout.SCRATCH.mkdir(exist_ok=True)
    files.write_text(_fingerprint_path(study), _fingerprint(study, runs))
    manifest = {"request": _request(study), "files": sorted(map(str, written))}
    files.write_text(_path(study), json.dumps(manifest, indent=1) + "\n")
