"""Checks that the engine's includes point one way, and that no cycle joins many modules.

A module is a .c file with its header. The order of the folders is that of the table in
docs/source.md, so that the page cannot go stale.
"""

import re
import sys
from collections import defaultdict
from pathlib import Path

REPO = Path(__file__).resolve().parents[2]
SOURCE = REPO / "extension/src"
LARGEST_CYCLE = 3

Imports = dict[str, set[str]]


def read_layers() -> list[str]:
    section = (REPO / "docs/source.md").read_text().split("\n## Folders\n")[1].split("\n## ")[0]
    return re.findall(r"^\| `(\w+)(?:/|\.[ch])` \|", section, re.MULTILINE)


def read_imports() -> Imports:
    imports: Imports = defaultdict(set)
    for path in SOURCE.rglob("*.[ch]"):
        module = str(path.relative_to(SOURCE).with_suffix(""))
        named = re.findall(r'^#include "(.+)\.h"', path.read_text(), re.MULTILINE)
        imports[module] |= {name for name in named if (SOURCE / f"{name}.h").exists()} - {module}
    return imports


def folder(module: str) -> str:
    return module.split("/")[0]


def find_upward(imports: Imports, layers: list[str]) -> list[str]:
    if unlisted := {folder(module) for module in imports} ^ set(layers):
        return [f"docs/source.md and extension/src disagree on {name}" for name in unlisted]
    return [
        f"{module} includes {other}, which lies above it"
        for module, others in imports.items()
        for other in others
        if layers.index(folder(other)) < layers.index(folder(module))
    ]


def reachable(imports: Imports, start: str) -> set[str]:
    seen, pending = {start}, [start]
    while pending:
        found = imports[pending.pop()] - seen
        seen |= found
        pending += found
    return seen


def find_cycles(imports: Imports) -> list[str]:
    reach = {module: reachable(imports, module) for module in imports}
    cycles = {
        frozenset(other for other in reach[module] if module in reach[other]) for module in imports
    }
    return [
        f"a cycle of includes joins {', '.join(sorted(cycle))}"
        for cycle in cycles
        if len(cycle) > LARGEST_CYCLE
    ]


def main() -> int:
    imports = read_imports()
    faults = find_upward(imports, read_layers()) + find_cycles(imports)
    for fault in sorted(faults):
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
