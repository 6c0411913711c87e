# The agent CLIs for --ubx-sandbox container. Build it with: docker build -t ubx-agents docker
ARG BASE=docker.io/library/node:24-bookworm-slim
FROM ${BASE}

RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git jq procps python3 ripgrep \
    && rm -rf /var/lib/apt/lists/*

COPY agent-clis.txt /tmp/
# Two of them put their native program in place with a script. No other script is run.
RUN xargs npm install --global --no-audit --no-fund --ignore-scripts </tmp/agent-clis.txt \
    && npm cache clean --force
RUN cd "$(npm root --global)" \
    && (cd @anthropic-ai/claude-code && node install.cjs) \
    && (cd opencode-ai && node postinstall.mjs)

USER 1000:1000
