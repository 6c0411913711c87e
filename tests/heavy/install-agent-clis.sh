#!/bin/sh
# Installs the agent CLIs, at the versions that the profiles were run with, into .tools/agents.
set -eu
cd "$(dirname "$0")/../.."
tools=$PWD/.tools
PATH=$tools/node/bin:$PATH

if ! node -e 'process.exit(parseInt(process.versions.node) < 22 ? 1 : 0)' 2>/dev/null; then
    command -v micromamba >/dev/null || { echo "Pi needs Node 22 or later: install it, or micromamba" >&2; exit 1; }
    micromamba create --yes --quiet --prefix "$tools/node" --channel conda-forge nodejs=24
fi

cmp -s docker/agent-clis.txt "$tools/agents/installed.txt" && exit 0
xargs npm install --global --prefix "$tools/agents" --no-audit --no-fund --ignore-scripts <docker/agent-clis.txt
# These two put their native program in place with a script, which also starts it. No other script is run.
offline() {
    (cd "$tools/agents/lib/node_modules/$1" && unshare --map-root-user --net env -i PATH="$PATH" HOME="$tools/agents" node "$2")
}
offline @anthropic-ai/claude-code install.cjs
offline opencode-ai postinstall.mjs
cp docker/agent-clis.txt "$tools/agents/installed.txt"
