#!/usr/bin/env bash
# A small study on a real one-node SLURM, with one job cancelled mid-run, against the same study run locally.
# As root on Debian, with the project's `slurm` extra on the PATH:
#   apt-get install slurmctld slurmd slurm-client iproute2
#   bash tests/slurm_trial.sh
# The daemons live in namespaces of their own: they reach no network and leave /etc/slurm as it was.
set -euo pipefail
[ "${1:-}" = inside ] || exec unshare --net --mount bash "$0" inside

checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null; wait; rm -rf "$scratch"' EXIT
cd "$scratch"
mkdir etc state spool cluster local

ip link set lo up
ip address add 127.0.0.2/8 dev lo # with one address only, the daemons resolve no name
cat > etc/slurm.conf <<CONF
ClusterName=trial
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmUser=root
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
StateSaveLocation=$scratch/state
SlurmdSpoolDir=$scratch/spool
SlurmctldPidFile=$scratch/slurmctld.pid
SlurmdPidFile=$scratch/slurmd.pid
NodeName=$(hostname -s) NodeAddr=127.0.0.1 CPUs=2 RealMemory=4000
PartitionName=main Nodes=ALL Default=YES State=UP
CONF
mount --bind etc /etc/slurm # the plugin drops SLURM_CONF
slurmctld -D > slurmctld.log 2>&1 &
slurmd -D > slurmd.log 2>&1 &
timeout 60 bash -c 'until sinfo -h -o %t 2>/dev/null | grep -q idle; do sleep 1; done'

study=(study=smoke methods=td3,ppo envs=Hopper seeds=2 steps=3000 eval_every=500 checkpoint_seconds=1)
cd cluster
snakemake -s "$checkout/Snakefile" --profile "$checkout/profiles/slurm" --slurm-no-account \
  --slurm-status-command squeue --slurm-init-seconds-before-status-checks 5 all --config "${study[@]}" > ../cluster.log 2>&1 &
workflow=$!
timeout 120 bash -c 'until ls results/runs/td3/*/seed0*/checkpoint.pt >/dev/null 2>&1; do sleep 0.2; done' || { cat ../cluster.log; exit 1; }
squeue -h -t running -o '%i: %m of memory, %l of time, %k'
scancel "$(squeue -h -t running -o '%i %k' | awk '/td3.Hopper.seed0/ {print $1}')"
wait $workflow || { cat ../cluster.log; exit 1; }
python -c 'import glob, json
resumed = json.load(open(*glob.glob("results/runs/td3/*/seed0*/run.json")))["resumed_at"]
print("The cancelled run resumed at", resumed)
assert resumed and 0 < resumed[0] < 3000'

cd ../local
snakemake -s "$checkout/Snakefile" --cores 2 all --config "${study[@]}" > ../local.log 2>&1
for file in table3.csv table3.md table3.tex evaluations.csv; do
  cmp "results/smoke/$file" "../cluster/results/smoke/$file"
done
echo "The cluster's tables equal the local ones."
