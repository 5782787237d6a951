# snakemake --cores 8 all                        the paper: 310 runs
# snakemake --cores 2 all --config study=smoke   the same cells, for a moment each
from cdrl_harness import SNAKEFILE


# workflow/cdrl_harness/rules/study.smk, as installed
include: SNAKEFILE
