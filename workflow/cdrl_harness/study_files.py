"""Finding a study's file, following `extends`, and applying what the command line overrides."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cdrl_harness import layout
from cdrl_harness.conversion import canonical_keys, convert
from cdrl_harness.errors import UserError, find, located, unknown
from cdrl_harness.schema import ClaimEntry, StudyFile
from cdrl_harness.yaml_files import read_yaml

MAX_EXTENDS = 8


def built_in_studies() -> dict[str, Path]:
    return {path.stem: path for path in sorted(layout.STUDIES.glob("*.yaml"))}


def study_path(name: str, beside: Path = Path()) -> Path:
    built_in = built_in_studies()
    if match := find(name, built_in):
        return built_in[match]
    path = beside / Path(name).expanduser()
    if path.is_file():
        return path
    if path.suffix or path.is_dir() or len(Path(name).parts) > 1:
        raise UserError(f"there is no study file {name!r}")
    raise unknown("study", name, [*built_in, *(file.name for file in beside.glob("*.y*ml"))])


def study_name(path: Path) -> str:
    name = path.stem
    if not re.fullmatch(r"\w[\w .+-]*", name) or find(name, [layout.WORKING_RUNS.name, layout.SHIPPED_RUNS.name]):
        raise UserError(
            f"{name!r} cannot name a folder of results; rename the file with letters, digits, spaces, "
            "'_', '-', '+' or '.', and not 'runs' or 'shipped'"
        )
    return name


def shown(path: Path) -> str:
    return f"study {path.stem}" if path.parent == layout.STUDIES else str(path)


def read_study_file(path: Path) -> tuple[StudyFile, tuple[Path, ...]]:
    """The file with all that it extends, and the folders of the user's files among them."""
    values, paths = _read_with_parents(path, ())
    with located(shown(path)):
        study = convert(StudyFile, values)
    return study, tuple(dict.fromkeys(p.parent for p in paths if p.parent != layout.STUDIES))


def _read_with_parents(path: Path, children: tuple[Path, ...]) -> tuple[dict[str, Any], tuple[Path, ...]]:
    with located(shown(path)):
        if len(children) > MAX_EXTENDS:
            raise UserError(f"extends goes round in a circle, or through more than {MAX_EXTENDS} files")
        content = read_yaml(path)
        if not isinstance(content, dict):
            raise UserError("a study file needs keys such as 'steps:', 'envs:' and 'methods:'")
        values = canonical_keys(content, StudyFile.model_fields, "key")
        if not values.get("extends"):
            return values, (*children, path)
        parent_path = study_path(str(values["extends"]), path.parent)
    parent, paths = _read_with_parents(parent_path, (*children, path))
    if "methods" in values or "envs" in values:  # the parent's artefacts speak of another grid
        parent = {key: value for key, value in parent.items() if key not in ("tables", "figures")}
    merged = {key: value for key, value in parent.items() if key not in ("title", "note")} | values
    if isinstance(parent.get("settings"), dict) and isinstance(own := values.get("settings") or {}, dict):
        inherited = {key: v for key, v in parent["settings"].items() if not find(key, map(str, own))}
        merged["settings"] = inherited | own
    return merged, paths


def paper_claims() -> dict[str, ClaimEntry]:
    return {key: convert(ClaimEntry, claim) for key, claim in read_yaml(layout.DATA / "claims.yaml").items()}


OVERRIDES = "steps", "seeds", "methods", "envs", "shipped", "edited", "job_minutes"


def split_overrides(overrides: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The study's own keys, validated, and the rest, which must be settings."""
    own = canonical_keys({k: v for k, v in overrides.items() if find(k, OVERRIDES)}, OVERRIDES, "key")
    checked = convert(StudyFile, {"steps": 1, "envs": ["none"], "methods": ["none"]} | own)
    return {key: getattr(checked, key) for key in own}, {k: v for k, v in overrides.items() if not find(k, own)}
