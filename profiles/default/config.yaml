# Snakemake reads this by itself, and lets it override --profile: keep cores, executors and resources out.
scheduler: greedy # the default solver stalls on many equal jobs
keep-going: true
rerun-incomplete: true
nolock: true # Snakemake's lock outlives kill -9; ours, on each study and run, die with their process
quiet: [reason] # the report's reason lists every run
rerun-triggers: [mtime] # the run folders say what is done, not the rules' code or parameters
