#!/bin/sh
# Serves a real, tiny model on loopback. The first run installs several GB into .tools/smollm.
# Usage: smollm-server.sh install | PORT
set -eu
tools="$(cd "$(dirname "$0")/../.." && pwd)/.tools/smollm"

if [ ! -e "$tools/installed" ]; then
    "${PYTHON:-python3}" -m venv "$tools"
    "$tools/bin/pip" install --quiet torch==2.13.0 'transformers[serving]'
    touch "$tools/installed"
fi
[ "$1" = install ] && exit
exec "$tools/bin/transformers" serve HuggingFaceTB/SmolLM2-135M-Instruct \
    --host 127.0.0.1 --port "$1" --dtype float32
