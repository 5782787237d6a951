#!/usr/bin/env bash
# Install from a wheel, or from a git URL of the last commit, into a new environment, and use it outside the checkout.
#   bash tests/install_trial.sh wheel|git
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

python3.11 -m venv environment
PATH="$scratch/environment/bin:$PATH"
if [ "$1" = wheel ]; then
  pip wheel -q --no-deps --wheel-dir . "$checkout"
  source=$(echo cdrl-*.whl)
else
  source="git+file://$checkout"
fi
pip install -q -c "$checkout/constraints.txt" "$source"

cdrl init "my bench"
cd "my bench"
cdrl run study.yaml --cores 2 steps=2000 seeds=1 --quiet rules progress
cdrl run smoke --cores 2 methods=ppo,parallel-critic envs=Hopper --quiet rules progress
ls results/study/report.html results/smoke/table3.tex figures/smoke/figure7.pdf
