"""A study's name or file, and the overrides asked for, to a resolved Study."""

from collections.abc import Mapping
from typing import Any

from cdrl_harness import layout
from cdrl_harness.errors import UserError, find, located, unknown
from cdrl_harness.grid import Grid
from cdrl_harness.schema import ArtefactEntry, ClaimEntry
from cdrl_harness.study import Artefact, Cell, Study
from cdrl_harness.study_files import (
    paper_claims,
    read_study_file,
    shown,
    split_overrides,
    study_name,
    study_path,
)

# Files that every report writes beside the study's own tables and figures.
RESERVED = (
    "claims",
    "comparisons",
    "evaluations",
    "runs",
    "report",
    "published",
    "aggregates",
    "profiles",
    "contrast",
)


def load_study(study: str, overrides: Mapping[str, Any] | None = None) -> Study:
    path = study_path(study)
    file, folders = read_study_file(path)
    with located("on the command line"):
        own, settings = split_overrides(overrides or {})
    methods, envs = own.pop("methods", None), own.pop("envs", None)
    file = file.model_copy(update=own)

    with located(shown(path)):
        grid = Grid(file, folders, settings)
        selection = grid.select(methods, envs)
        cells = grid.cells(selection, len(file.seeds))
        labels = {cell.method: grid.variants[cell.method].label for cell in cells}
        return Study(
            name=study_name(path),
            title=file.title or path.stem,
            note=file.note,
            source=path.stem if path.parent == layout.STUDIES else str(path),
            labels=labels,
            cells=cells,
            common_settings=_changed(cells, [*file.settings, *settings]),
            tables=_artefacts(grid, cells, file.tables, file.figures, "scores"),
            figures=_artefacts(grid, cells, file.figures, file.tables, "curves"),
            claims=paper_claims() if file.claims is None else _claims(grid, file.claims),
            folders=folders,
            **file.model_dump(include={"seeds", "shipped", "edited", "job_minutes"}),
        )


def _changed(cells: list[Cell], shared: list[str]) -> dict[str, str]:
    """The study-wide settings that affect the numbers, with the values that they took."""
    values: dict[str, dict[str, None]] = {}
    for cell in cells:
        for key, value in cell.recipe.changes.items():
            if find(key, shared):
                values.setdefault(key, {})[str(value).lower()] = None
    return {key: "/".join(list(taken)[:8]) + "/..." * (len(taken) > 8) for key, taken in sorted(values.items())}


def _variants(grid: Grid, typed: list[str]) -> list[str]:
    for name in typed:
        # An override may have replaced the sweep that a point came from. That point then has no runs.
        replaced = grid.overridden and " " in name and grid.matching(name.split()[0])
        if not grid.matching(name) and not replaced:
            raise unknown("method", name, grid.variants)
    return list(dict.fromkeys(variant for name in typed for variant in grid.matching(name) or [name]))


def _artefacts(
    grid: Grid,
    cells: list[Cell],
    entries: Mapping[str, ArtefactEntry | None],
    other_kind: Mapping[str, ArtefactEntry | None],
    default_name: str,
) -> list[Artefact]:
    """The declared artefacts, cut to the cells asked for; and one of everything, if they leave a cell out."""
    for name in entries:
        if find(name, RESERVED) or name.startswith("aggregates-"):
            raise UserError(f"{name!r} is taken by one of the report's own files; choose another name")
    declared = [_artefact(grid, cells, name, entry) for name, entry in entries.items()]
    others = [_artefact(grid, cells, name, entry) for name, entry in other_kind.items()] if entries else []
    shown_cells = {(m, env) for a in declared + others if a for m in a.labels for env in a.envs}
    if any((cell.method, cell.env) not in shown_cells for cell in cells):
        name = default_name if default_name not in entries else f"all-{default_name}"
        declared.append(_artefact(grid, cells, name, None))
    return [artefact for artefact in declared if artefact]


def _artefact(grid: Grid, cells: list[Cell], name: str, entry: ArtefactEntry | None) -> Artefact | None:
    entry = entry or ArtefactEntry()
    with located(name):
        methods = _variants(grid, entry.methods) if entry.methods else list(grid.variants)
        envs = grid.env_names(entry.envs or dict.fromkeys([*grid.envs, *(cell.env for cell in cells)]))
        relabelled = {_variants(grid, [typed])[0]: label for typed, label in entry.labels.items()}
        reference = _variants(grid, [entry.reference])[0] if entry.reference else None
    wanted_methods, wanted_envs = set(methods), set(envs)
    covered = [cell for cell in cells if cell.method in wanted_methods and cell.env in wanted_envs]
    if not covered:
        return None
    present_methods, present_envs = {cell.method for cell in covered}, {cell.env for cell in covered}
    relabelled = {
        method: label + grid.caveat(method) for method, label in relabelled.items() if method in present_methods
    }
    labels = {m: relabelled.get(m, grid.variants[m].label) for m in methods if m in present_methods}
    return Artefact(
        name=name,
        title=entry.title or "All methods",
        labels=labels,
        envs=[env for env in envs if env in present_envs],
        reference=reference if reference in labels else next(iter(labels)),
    )


def _claims(grid: Grid, claims: Mapping[str, ClaimEntry]) -> dict[str, ClaimEntry]:
    """With every name spelled as the study does. A claim's environments are fixed before any subset."""
    resolved = {}
    for key, claim in claims.items():
        with located(f"claim {key}"):
            comparisons = [
                comparison.model_copy(
                    update={
                        "methods": _variants(grid, comparison.methods),
                        "than": comparison.than and _variants(grid, comparison.than),
                        "envs": grid.env_names(comparison.envs or grid.file.envs),
                    }
                )
                for comparison in claim.comparisons
            ]
            for comparison in comparisons:
                if comparison.than and all(m == t for m in comparison.methods for t in comparison.than):
                    raise UserError(f"compares {comparison.than[0]} with itself")
        resolved[key] = claim.model_copy(update={"comparisons": comparisons})
    return resolved
