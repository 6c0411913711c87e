#!/bin/sh
# Runs a command in a network namespace that has only loopback, with an empty environment and a scratch HOME.
set -eu
home=$(mktemp -d)
trap 'rm -rf "$home"' EXIT
set -- env -i PATH="$PATH" HOME="$home" RECORD_AGENT_CLIS="${RECORD_AGENT_CLIS:-}" "$@"
bwrap --dev-bind / / --unshare-net --die-with-parent "$@"
