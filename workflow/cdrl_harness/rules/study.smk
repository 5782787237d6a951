"""Train a study's runs and report on them. Choose with `--config study=NAME_OR_FILE key=value ...`."""

import sys

from cdrl_harness.errors import UserError
from cdrl_harness.launch import CDRL, JOBS, REPORTS, Launch, log_path


def plan():
    cores, cluster_jobs = workflow.resource_settings.cores, workflow.resource_settings.nodes
    try:
        launch = Launch(config, dry_run=workflow.output_settings.dryrun, local=not cluster_jobs)
    except UserError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    launch.announce(cluster_jobs or cores or 1)
    return launch


# A cluster job reads this file again. All that it needs is in its job file, so it plans nothing.
launch = plan() if workflow.is_main_process else None


def of_job(field, default):
    return lambda wildcards: getattr(launch.jobs[wildcards.job], field) if launch else default


rule all:
    input:
        f"{REPORTS}/{launch.report}.done" if launch else [],
    localrule: True
    default_target: True


rule train:
    output:
        touch(f"{JOBS}/{{job}}.done"),
    log:
        str(log_path("{job}")),
    message:
        "Training {wildcards.job}"
    priority: of_job("priority", 0)
    threads: of_job("threads", 1)
    resources:
        mem_mb=of_job("memory_mb", 2000),
        runtime=of_job("minutes", 60),
        gpu=of_job("gpus", 0),
    params:
        cdrl=CDRL,
        job=f"{JOBS}/{{job}}.json",
    shell:
        "exec {params.cdrl:q} job train {params.job:q} > {log:q} 2>&1"


rule report:
    input:
        [f"{JOBS}/{job}.done" for job in launch.jobs] if launch else [],
    output:
        touch(f"{REPORTS}/{{study}}.done"),
    message:
        "Writing the tables, figures and report"
    localrule: True
    params:
        cdrl=CDRL,
        study=f"{REPORTS}/{{study}}.json",
    shell:
        "{params.cdrl:q} job report {params.study:q}"
