"""From a study's methods, environments, settings and sweeps to its cells."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cdrl_harness.conversion import canonical_keys, takes_list
from cdrl_harness.errors import UserError, find, located, simplify, unknown
from cdrl_harness.methods import BUILT_IN, OWN_METHOD, Method, find_method
from cdrl_harness.schema import MAX_RUNS, MethodEntry, StudyFile
from cdrl_harness.spec import make_recipe, setting_fields
from cdrl_harness.study import Cell
from cdrl_harness.study_files import OVERRIDES
from cdrl_harness.tasks import Task, find_task


class Variant(NamedTuple):
    """A method entry at one point of its sweep."""

    name: str
    label: str
    family: str
    method: Method
    entry: MethodEntry
    swept: dict[str, Any]


class Grid:
    def __init__(self, file: StudyFile, folders: Sequence[Path], overridden: Mapping[str, Any]) -> None:
        self.file, self.folders, self.overridden = file, folders, overridden
        self.tasks: dict[str, Task] = {}
        self.envs = self.env_names(file.envs)
        self.variants: dict[str, Variant] = {}
        # For each method with named variants, the settings that tell them apart.
        self.contrasted: dict[str, set[str]] = {}
        entries = Counter(simplify(entry.method) for entry in file.methods)
        for entry in file.methods:
            if entry.name and entries[simplify(entry.method)] > 1:
                self.contrasted.setdefault(simplify(entry.method), set()).update(entry.settings)
        for entry in file.methods:
            self.add(entry)
        self.env_settings = self.by_env(file.env_settings)

    def task(self, name: str) -> Task:
        if name not in self.tasks:
            # Once a module is imported its ids resolve without it, and would name other runs.
            known = (task for task in self.tasks.values() if find(name, [task.gymnasium_id]))
            task = next(known, None) or find_task(name, self.folders)
            self.tasks[name] = self.tasks[task.name] = task
        return self.tasks[name]

    def env_names(self, typed: Iterable[str]) -> list[str]:
        names: dict[str, None] = {}
        for name in typed:
            if self.task(name).name in names:
                raise UserError(f"envs: {self.task(name).name} is repeated")
            names[self.task(name).name] = None
        return list(names)

    def by_env(self, values: Mapping[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
        with located("env_settings"):
            return dict(zip(self.env_names(values), values.values(), strict=True))

    def add(self, entry: MethodEntry) -> list[str]:
        method = find_method(entry.method, self.folders)
        family = entry.name or (method.name if method.name in BUILT_IN else method.label)
        with located(family):
            fields = setting_fields(method)
            given = _applicable(self.file.settings, fields) | canonical_keys(entry.settings, fields, "setting")
            given |= self.overrides_for(method, entry)
            sweeps = {key: value for key, value in given.items() if _is_sweep(key, value, fields[key])}
            if len(self.variants) + math.prod(map(len, sweeps.values())) > MAX_RUNS:
                raise UserError(f"the sweep is larger than the limit of {MAX_RUNS:,} runs")
        names = []
        for values in itertools.product(*sweeps.values()):
            swept = dict(zip(sweeps, values, strict=True))
            point = " ".join(f"{key}={_spelled(value)}" for key, value in swept.items())
            label = (entry.label or entry.name or method.label) + (f" ({point})" if point else "")
            names.append(name := f"{family} {point}".strip())
            if name in self.variants:
                raise UserError(f"methods: {name} is repeated; give each entry of one method its own name")
            self.variants[name] = Variant(name, label, family, method, entry, swept)
        return names

    def overrides_for(self, method: Method, entry: MethodEntry) -> dict[str, Any]:
        """An override never takes away what a variant is named for: that would compare a run with itself."""
        own = [key for key in entry.settings if entry.name and simplify(entry.method) in self.contrasted]
        overrides = _applicable(self.overridden, setting_fields(method))
        return {key: value for key, value in overrides.items() if not find(key, own)}

    def caveat(self, name: str) -> str:
        """To follow a label such as "4 keys", where an override has made it untrue."""
        variant = self.variants[name]
        contrasted = self.contrasted.get(simplify(variant.entry.method), ())
        overrides = self.overrides_for(variant.method, variant.entry).items()
        return "".join(f", but {key}={_spelled(value)}" for key, value in overrides if find(key, contrasted))

    def matching(self, typed: str, *, by_method: bool = False) -> list[str]:
        """The variants that a name stands for."""

        def names(variant: Variant) -> list[str]:
            by_path = by_method or variant.method.name not in BUILT_IN
            return [variant.name, variant.family, *[variant.method.name] * by_path]

        return [name for name, variant in self.variants.items() if find(typed, names(variant))]

    def check_shared_settings(self, values: Mapping[str, Any], also: Iterable[str] = ()) -> None:
        """A setting for all methods reaches those that have it; one that no method has is a slip."""
        methods = {variant.method.name: variant.method for variant in self.variants.values()}
        known = {key for method in methods.values() for key in setting_fields(method)}
        # A file may extend a study whose methods it does not all keep.
        elsewhere = {key for method in BUILT_IN.values() for key in setting_fields(method)}
        for key in values:
            if not find(key, known) and not (self.file.extends and find(key, elsewhere)):
                if find(key, elsewhere):
                    raise UserError(f"no method in this study has the setting {key!r}")
                raise unknown("setting", key, [*sorted(known), *also])

    def select(self, methods: list[MethodEntry] | None, envs: list[str] | None) -> dict[str, list[str]]:
        """Each chosen variant's environments. A name that the study lacks joins it."""
        chosen_envs = None if envs is None else self.env_names(envs)
        own_envs = {name: self.env_names(variant.entry.envs or []) for name, variant in self.variants.items()}
        known = {*self.envs, *itertools.chain(*own_envs.values())}
        self.envs += [env for env in chosen_envs or [] if env not in known]

        def envs_of(name: str) -> list[str]:
            return [env for env in own_envs.get(name) or self.envs if not chosen_envs or env in chosen_envs]

        if methods is None:
            return {name: envs_of(name) for name in self.variants}
        selection: dict[str, list[str]] = {}
        typed = [entry.method for entry in methods]
        for place, entry in enumerate(methods):
            if find(entry.method, typed[:place]):
                raise UserError(f"methods: {entry.method} is repeated")
            names = self.matching(entry.method, by_method=True)
            if not names and ":" not in entry.method and not find(entry.method, BUILT_IN):
                raise unknown("method", entry.method, [*self.variants, *BUILT_IN], OWN_METHOD)
            names = names or self.add(entry)
            found = {name: envs_of(name) for name in names}
            if not any(found.values()):  # asked for by name, on environments where the study omits it
                found = dict.fromkeys(self.matching(entry.method) or names, chosen_envs or [])
            selection |= found
        return {name: selection[name] for name in self.variants if name in selection}

    def cells(self, selection: Mapping[str, list[str]], seeds: int) -> list[Cell]:
        if (count := seeds * sum(map(len, selection.values()))) > MAX_RUNS:
            raise UserError(f"the grid has {count:,} runs, more than the limit of {MAX_RUNS:,}")
        if not count:
            raise UserError("none of its methods runs on the environments asked for")
        for values in self.file.settings, *self.env_settings.values():
            self.check_shared_settings(values)
        with located("on the command line"):
            self.check_shared_settings(self.overridden, also=("study", *OVERRIDES))
        cells = [self.cell(self.variants[name], env) for name, envs in selection.items() for env in envs]
        seen: dict[tuple[str, str, str], str] = {}
        for cell in cells:
            key = self.variants[cell.method].family, cell.env, str(cell.recipe.settings)
            if seen.setdefault(key, cell.method) != cell.method:
                raise UserError(f"the sweep repeats a value: {seen[key]} and {cell.method} on {cell.env}")
        return cells

    def cell(self, variant: Variant, env: str) -> Cell:
        fields, entry = setting_fields(variant.method), variant.entry
        with located(f"{variant.name} on {env}"):
            given = _applicable(self.file.settings, fields) | _applicable(self.env_settings.get(env, {}), fields)
            given |= canonical_keys(entry.settings, fields, "setting")
            given |= canonical_keys(self.by_env(entry.env_settings).get(env, {}), fields, "setting")
            given |= self.overrides_for(variant.method, entry) | variant.swept
            recipe = make_recipe(variant.method, self.task(env), given)
        steps = min(self.file.steps, entry.steps or self.file.steps)
        return Cell(method=variant.name, env=env, steps=steps, recipe=recipe)


def _applicable(values: Mapping[str, Any], fields: Mapping[str, Any]) -> dict[str, Any]:
    return canonical_keys({key: v for key, v in values.items() if find(key, fields)}, fields, "setting")


def _is_sweep(key: str, value: Any, field: Any) -> bool:
    if not isinstance(value, list):
        return False
    if takes_list(field.annotation):
        return bool(value) and all(isinstance(item, list) for item in value)
    if not value:
        raise UserError(f"{key}: the list is empty")
    return True


def _spelled(value: Any) -> str:
    """`1e-3` and `0.001` name one variant."""
    if isinstance(value, list):
        return "x".join(map(_spelled, value))
    try:
        return f"{float(str(value)):.12g}"
    except ValueError:
        return str(value).lower()
