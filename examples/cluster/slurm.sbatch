#!/usr/bin/env bash
# From a shared folder that holds machines.sh:  sbatch slurm.sbatch study.yaml --out runs/study
# If the job is cancelled or runs out of time, submit it again: finished work is kept.
#SBATCH --job-name=gaitray
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=16
#SBATCH --gpus-per-node=2
#SBATCH --time=12:00:00
#SBATCH --requeue
set -euo pipefail

source .venv/bin/activate
export PORT=$((20000 + SLURM_JOB_ID % 10000))
export RAY_TMPDIR="${RAY_TMPDIR:-/tmp/gaitray-$SLURM_JOB_ID}"  # /tmp/ray may be another user's
export RAY_AUTH_TOKEN_PATH="$PWD/.token-$SLURM_JOB_ID"
trap 'rm -f "$RAY_AUTH_TOKEN_PATH"' EXIT
# Each node offers the cores and memory that SLURM grants it.
step=(srun --nodes=1 --ntasks=1 --cpus-per-task="$SLURM_CPUS_PER_TASK")
gpus=(--num-gpus "${SLURM_GPUS_ON_NODE:-0}")

# This script runs on the first node, which becomes the head.
mapfile -t nodes < <(scontrol show hostnames "$SLURM_JOB_NODELIST")
"${step[@]}" --nodelist="${nodes[0]}" bash machines.sh head "${gpus[@]}" &
until (echo >"/dev/tcp/127.0.0.1/$PORT") 2>/dev/null; do kill -0 $!; sleep 1; done
for node in "${nodes[@]:1}"; do
  "${step[@]}" --nodelist="$node" bash machines.sh join "${nodes[0]}" "${gpus[@]}" &
done
sleep 10  # a node that is slower than this is checked and used when it joins

bash machines.sh run "$@"
