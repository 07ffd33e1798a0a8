"""Finds variables that were meant for the roles. It is internal to the collection."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from difflib import get_close_matches
from pathlib import Path

from ansible.module_utils.common.yaml import yaml_load

PREFIX = "zheap_"
# A slip of a letter or two. A user's own zheap_settings_common stays below it.
LIKENESS = 0.85


def misspelt(names: Iterable[str]) -> list[str]:
    """Names each variable that nearly is a role's, whose default would apply in silence."""
    known = {
        option.removeprefix(PREFIX): option
        for spec in Path(__file__).parents[2].glob("roles/*/meta/argument_specs.yml")
        for option in yaml_load(spec.read_text())["argument_specs"]["main"]["options"]
    }
    return [
        f"{name} is no variable of the roles: correct it to {known[match]}, or rename it"
        for name in names
        if name.lower().startswith(PREFIX) and name not in known.values()
        for match in get_close_matches(name.lower().removeprefix(PREFIX), known, 1, LIKENESS)
    ]


class FilterModule:
    def filters(self) -> dict[str, Callable[..., object]]:
        return {"misspelt": misspelt}
