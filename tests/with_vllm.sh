#!/usr/bin/env bash
# Usage: with_vllm.sh VLLM WEIGHTS COMMAND... Serves WEIGHTS as `m` on port 8000 while COMMAND runs.
# Run it in new network and process namespaces, which end the server with the script.
set -euo pipefail
ip link set lo up
export VLLM_NO_USAGE_STATS=1 DO_NOT_TRACK=1 VLLM_HOST_IP=127.0.0.1 HF_HUB_OFFLINE=1 HF_HUB_DISABLE_TELEMETRY=1 \
    GLOO_SOCKET_IFNAME=lo VLLM_CPU_KVCACHE_SPACE=1 VLLM_CPU_OMP_THREADS_BIND=nobind OMP_NUM_THREADS=2
"$1" serve "$2" --served-model-name m --host 127.0.0.1 --port 8000 --dtype bfloat16 --enforce-eager \
    --max-model-len 1024 --max-num-seqs 4 --enable-prompt-tokens-details >vllm.log 2>&1 &
until grep -q "Application startup complete" vllm.log; do
    kill -0 $! || { tail -n 30 vllm.log >&2; exit 1; }
    sleep 1
done
"${@:3}"
