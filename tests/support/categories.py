"""Categories as a run finds them."""

from importlib.metadata import entry_points


def installed(name):
    """A new instance, which remembers nothing of another test."""
    return entry_points(group="pytest_unbenchmaxxed.categories")[name].load()()
