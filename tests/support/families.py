"""A built-in function task, taken apart."""

from types import SimpleNamespace

from pytest_unbenchmaxxed._families import compose
from tests.pins.pinning import between, code_in


def composed(category, recipe):
    source = compose(category, recipe)
    return SimpleNamespace(
        source=source,
        family=source.partition("\nFamily: ")[2].split()[0],
        spec=between(source, "Spec", "Reference"),
        reference=code_in(source, "Reference"),
        generator=code_in(source, "Generator"),
        naive=code_in(source, "Naive") if "\n## Naive\n" in source else None,
    )
