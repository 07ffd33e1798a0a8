"""Writes the generated files of dashboards/, or with --check fails if they are out of date."""

import argparse
import json
import sys
from pathlib import Path

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from . import alerts, overview, purge, tables, undo

BOARDS = Path("grafana/dashboards")


def generate() -> dict[Path, str]:
    files = {Path("prometheus/alerts.yml"): alerts.render()}
    for board in (overview.build(), undo.build(), tables.build(), purge.build()):
        text = json.dumps(board, cls=JSONEncoder, indent=2, sort_keys=True)
        files[BOARDS / f"{board.uid}.json"] = text + "\n"
    return files


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--check", action="store_true")
    args = parser.parse_args()

    wanted = {args.folder / path: text for path, text in generate().items()}
    present = {path for path in wanted if path.exists()} | set((args.folder / BOARDS).glob("*"))
    stale = [
        path
        for path in sorted(present | set(wanted))
        if path not in present or path.read_text() != wanted.get(path)
    ]
    if args.check and stale:
        names = ", ".join(map(str, stale))
        sys.exit(f"not what the generator writes: {names}; run 'make dashboards'")
    for path in stale:
        if path in wanted:
            path.write_text(wanted[path])
        else:
            path.unlink()


main()
