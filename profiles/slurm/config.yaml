# pip install ".[slurm]"
# snakemake --profile profiles/slurm all
#
# Each job asks for the memory and time that its run is estimated to need, up to `job_minutes` (240).
# A run that needs longer is stopped by SLURM, and its next attempt continues from the checkpoint.
executor: slurm
jobs: 100
retries: 20
latency-wait: 60
# default-resources: {slurm_account: my-account, slurm_partition: my-partition}
