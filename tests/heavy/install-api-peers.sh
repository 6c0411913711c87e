#!/bin/sh
# Installs the makers' SDKs and LiteLLM's proxy, at the versions that the wire formats were checked with.
set -eu
cd "$(dirname "$0")/../.."
peers="anthropic==2.25.0 openai==3.76.1 litellm[proxy]==1.108.22"

[ "$(cat .tools/apis/installed.txt 2>/dev/null)" = "$peers" ] && exit 0
"${PYTHON:-python3}" -m venv .tools/apis
set -f
.tools/apis/bin/pip install --quiet --no-compile $peers
echo "$peers" >.tools/apis/installed.txt
