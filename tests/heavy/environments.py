"""Real installs for the opt-in tests. They need the package registries."""

import os
import subprocess
from pathlib import Path

from tests.support.programs import need

CHECKOUT = Path(__file__).parents[2]


def run(*command, cwd=None, **variables):
    """What the command printed. It must succeed."""
    # Without PYTHONPATH, which holds the guard that keeps tests off the network.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | variables
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def conda_forge(prefix, *packages):
    """Installs the packages into the new folder `prefix`, and returns it."""
    need("micromamba")
    channel = ("--override-channels", "--channel", "conda-forge")
    run("micromamba", "create", "--quiet", "--yes", "--no-pyc", "--prefix", prefix, *channel, *packages)
    return prefix
