#!/usr/bin/env bash
# Usage: sbatch [sbatch flags] slurm/run_model.sh NAME... [options of `parserig run`]
# Parses the configured suites, scores them and prints the tables. See docs/cluster.md.
#SBATCH --job-name=parserig
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=1
#SBATCH --gres=gpu:h200:1
#SBATCH --cpus-per-task=8
#SBATCH --mem=64G
#SBATCH --time=04:00:00
#SBATCH --signal=B:USR1@90
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

# Until parserig takes over, the warning of the time limit must not end the job.
trap '' USR1

# Slurm runs a copy of this script, so the clone is found by the path that was submitted.
script=$(scontrol show job "${SLURM_JOB_ID:?submit this script with sbatch}" | sed -n 's/^ *Command=\(.*run_model\.sh\).*/\1/p')
clone=$(dirname "${script%%$'\n'*}")/..
PATH="$clone/.venv/bin:$PATH"
if ! command -v parserig >/dev/null; then
    echo "error: parserig is not installed; run \`uv sync\` in the clone, or activate its environment" >&2
    exit 2
fi
exec parserig run --slurm "$@"
