#!/usr/bin/env bash
# One sweep as a Slurm job. With treesweep's environment active, and on a disk that the nodes share:
#   sbatch docs/clusters/slurm.sh grid=table5 data=mscoco
# Options such as --nodes and --partition go before the script's name. A job that is pre-empted is queued again and
# resumes; after the time limit, submit it again.
#SBATCH --job-name=treesweep
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=4
#SBATCH --gpus-per-node=1
#SBATCH --mem=16G
#SBATCH --time=24:00:00
#SBATCH --requeue
#SBATCH --no-kill
#SBATCH --open-mode=append
set -euo pipefail

export RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9
# Ray would hold the nodes for half a minute after the sweep.
export RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S=0
# Other users can reach the nodes' ports.
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_MODE=token RAY_AUTH_TOKEN

# A short path, since it holds sockets.
scratch=$(mktemp -d /tmp/ray-XXXXXX)
# Not `ray stop`, which would also end your other jobs on these nodes.
trap 'jobs -p | xargs -r kill 2> /dev/null || true; wait; rm -rf "$scratch"' EXIT

# Ray would count the whole node's CPUs. Ports of 0 are chosen freely, since jobs may share a node.
node=(--block --num-cpus="$SLURM_CPUS_PER_TASK" --min-worker-port=0 --max-worker-port=0 --dashboard-agent-listen-port=0)

# Without this file in its HOME, Ray's head asks three clouds which one it is on. The rest keep the real HOME's use.
echo '{}' > "$scratch/ray_bootstrap_config.yaml"
export XDG_CACHE_HOME=${XDG_CACHE_HOME:-$HOME/.cache} AWS_CONFIG_FILE=${AWS_CONFIG_FILE:-$HOME/.aws/config}
export AWS_SHARED_CREDENTIALS_FILE=${AWS_SHARED_CREDENTIALS_FILE:-$HOME/.aws/credentials}
HOME=$scratch ray start --head --port=0 --include-dashboard=false --temp-dir="$scratch" "${node[@]}" >&2 &
started=$!
until [ -s "$scratch/ray_current_cluster" ]; do
  kill -0 "$started"
  sleep 1
done
head=$(< "$scratch/ray_current_cluster")

if ((SLURM_JOB_NUM_NODES > 1)); then
  others=$((SLURM_JOB_NUM_NODES - 1))
  # The sweep grows onto them as they join, and outlives the loss of one.
  srun --nodes="$others" --ntasks="$others" --cpus-per-task="$SLURM_CPUS_PER_TASK" --exclude="$SLURMD_NODENAME" \
    --no-kill --kill-on-bad-exit=0 ray start --address="$head" "${node[@]}" >&2 &
fi

treesweep sweep address="$head" "$@"
