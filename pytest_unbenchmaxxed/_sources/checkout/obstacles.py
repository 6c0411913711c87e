"""Says why tests do not pass in the sandbox, in words that name no path, function or test."""

import re
from collections.abc import Collection, Iterable

from pytest_unbenchmaxxed._wording import some

NEEDS_SERVICE = "needing the network or a service"
NEEDS_PACKAGE = "needing a missing package"

_SERVICE = re.compile(
    r"ConnectionRefused|Connection refused|Network is unreachable|failure in name resolution|gaierror"
    r"|Name or service not known|ServerSelectionTimeout|DockerException|Connect call failed"
    r"|(?:could not|couldn't|can't|cannot|unable to|failed to) (?:connect|establish)"
    r"|connection (?:to server|failed)",
    re.I,
)
_MODULE = re.compile(r"(?:No module named|could not import) \\?'([\w.]+)", re.ASCII)
_METADATA = re.compile(r"PackageNotFoundError|DistributionNotFound")
_PLUGIN = re.compile(
    r"unrecognized arguments: (--?[\w-]+)|Missing required plugins: ([\w-]+)|Unknown config option: (\w+)"
)
_ASYNC = re.compile(r"async def functions are not natively supported")


def reason(error: str, otherwise: str) -> str:
    """For one test that did not pass."""
    return NEEDS_SERVICE if _SERVICE.search(error) else NEEDS_PACKAGE if _MODULE.search(error) else otherwise


def diagnosis(errors: Iterable[str], own: Collection[str]) -> list[str]:
    """Each cause that is known, with its fix. `own` are the project's top-level names."""
    text = "\n".join(errors)
    missing = {name.partition(".")[0] for name in _MODULE.findall(text)}
    packages, plugins = (
        sorted(missing.difference(own)),
        sorted({"".join(each) for each in _PLUGIN.findall(text)}),
    )
    causes = {
        f"a dependency is missing ({some(packages, 5)}): install it, or name the project's interpreter with "
        "--ubx-repo-python": packages,
        "one of its own modules is missing: `git add` it, or build the project": missing.intersection(own),
        "its package metadata is missing: install the project, as with `pip install -e .`": _METADATA.search(
            text
        ),
        f"a pytest plugin is missing (for {some(plugins, 5)}): install it": plugins,
        "a pytest plugin for async tests is missing: install it": _ASYNC.search(text),
        "tests need the network or a service, and the sandbox has neither": _SERVICE.search(text),
    }
    return [cause for cause, found in causes.items() if found]
