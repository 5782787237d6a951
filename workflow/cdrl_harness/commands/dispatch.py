"""A function for each command. Each returns an exit status, or nothing for success."""

import json
import os
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from cdrl_harness import api, costs, layout, machine, runs
from cdrl_harness.errors import UserError, located
from cdrl_harness.methods import find_method
from cdrl_harness.planning import load_study
from cdrl_harness.spec import RunSpec
from cdrl_harness.study import Study
from cdrl_harness.tasks import find_task
from cdrl_harness.yaml_files import parse_yaml

# As in profiles/default, which an installed package does not have.
SNAKEMAKE_OPTIONS = (
    *("--scheduler", "greedy", "--quiet", "reason", "--rerun-triggers", "mtime"),
    *("--keep-going", "--rerun-incomplete", "--nolock"),
)

DIVERGED = 3


def assignments(texts: list[str]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for text in texts:
        key, equals, value = (part.strip() for part in text.partition("="))
        if not (key and equals):
            raise UserError(f"{text!r} is not of the form key=value")
        if key in values:
            raise UserError(f"{key} is given twice")
        with located(key):
            values[key] = parse_yaml(value) if value.startswith("[") else value
    return values


def study_of(arguments: Namespace) -> Study:
    return load_study(arguments.study, assignments(arguments.config))


def do_train(arguments: Namespace) -> int:
    run = {key: getattr(arguments, key) for key in ("seed", "steps", "edited")}
    spec = api.make_spec(arguments.method, arguments.env, assignments(arguments.set), **run)

    from cdrl_harness.training.run import train_run

    record = train_run(spec, arguments.out or layout.WORKING_RUNS / spec.relative_folder)
    return DIVERGED if record.status == "diverged" and record.step <= spec.steps else 0


def do_job(arguments: Namespace) -> None:
    content = json.loads(arguments.file.read_bytes())
    if arguments.kind == "train":
        from cdrl_harness.training.run import train_run

        spec = RunSpec.model_validate(content["spec"])
        recipe = spec.recipe
        method, task = find_method(recipe.method, spec.folders), find_task(recipe.env, spec.folders)
        if (method.revision, method.source + task.source) != (recipe.revision, recipe.source):
            raise UserError("the code of its method or environment has changed since the launch; launch again")
        train_run(spec, Path(content["folder"]), wait=True)
    else:
        from cdrl_harness.reporting.build import build_report

        build_report(Study.model_validate(content))


def do_plan(arguments: Namespace) -> None:
    study = study_of(arguments)
    located_runs = study.runs()
    for run in located_runs:
        runs.check_same_run(run.folder, run.record, run.spec)
    machine.check_can_run(run.spec.recipe for run in located_runs if not run.done)
    print(costs.describe(study, located_runs, arguments.cores))


def do_run(arguments: Namespace) -> None:
    assignments(arguments.config)
    command = [sys.executable, "-P", "-m", "snakemake", "--snakefile", layout.SNAKEFILE, *SNAKEMAKE_OPTIONS]
    command += ["--cores", str(arguments.cores), *arguments.rest]
    os.execv(sys.executable, [*command, "--config", f"study={arguments.study}", *arguments.config])


def do_report(arguments: Namespace) -> None:
    study = study_of(arguments)

    from cdrl_harness.reporting.build import build_report

    print(build_report(study))


def do_ship(arguments: Namespace) -> None:
    from cdrl_harness.commands import ship

    print(ship.ship(study_of(arguments)))


def do_status(arguments: Namespace) -> int:
    from cdrl_harness.commands import status

    return status.show(study_of(arguments), arguments.watch)


def do_init(arguments: Namespace) -> None:
    from cdrl_harness.commands import init

    init.write_starter(arguments.folder)


def do_check(arguments: Namespace) -> int:
    from cdrl_harness.commands import check

    return check.check_method(arguments.method, assignments(arguments.set))


def do_play(arguments: Namespace) -> None:
    from cdrl_harness.commands import play

    print(play.film(arguments.run, arguments.out, arguments.seed, arguments.steps, arguments.code))


def do_list(arguments: Namespace) -> None:
    from cdrl_harness.commands import listing

    listing.show(arguments.method)


def do_clean(arguments: Namespace) -> None:
    from cdrl_harness.commands import clean

    clean.clean(arguments.studies, arguments.delete)
