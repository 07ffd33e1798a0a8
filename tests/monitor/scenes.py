"""Gathers what a picture needs, and has draw/ make it."""

import copy
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import boards
from stack import Json, Prometheus

from zheaptest.environment import REPO

STEP_SECONDS = 2
RATE_SECONDS = 10


def of_board(prometheus: Prometheus, board: Json, start: int, end: int) -> Json:
    """The dashboard, with Prometheus's answer to each of its queries."""

    def answer(expr: str, is_instant: bool, step: int = STEP_SECONDS) -> object:
        periods = {"__interval": step, "__rate_interval": RATE_SECONDS, "__range": end - start}
        choices = boards.everything(board) | {name: f"{value}s" for name, value in periods.items()}
        query = {"query": boards.expand(expr, choices)}
        if is_instant:
            return prometheus.api("query", query | {"time": end})["result"]
        first = end - (end - start) // step * step
        return prometheus.api("query_range", query | {"start": first, "end": end, "step": step})[
            "result"
        ]

    board = copy.deepcopy(board)
    for _, target in boards.targets(board):
        target["answer"] = answer(target["expr"], target["instant"])
    annotations = board["annotations"]["list"]
    for each in annotations:
        each["answer"] = answer(each["expr"], False, int(each["step"].removesuffix("s")))
    return {
        "kind": "board",
        "title": board["title"],
        "start": start,
        "end": end,
        "step": STEP_SECONDS,
        "variables": [each["label"] for each in board["templating"]["list"] if "allValue" in each],
        "panels": board["panels"],
        "annotations": annotations,
    }


def draw(scenes: dict[str, Json], folder: Path) -> dict[str, Json]:
    """Writes NAME.png for each scene, and returns the texts and colours in it, by panel."""
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium")
    if not chromium:
        sys.exit("chromium is not on PATH: install it, or set CHROMIUM to such a browser")
    folder.mkdir(parents=True, exist_ok=True)
    files = [folder / f"{name}.scene.json" for name in scenes]
    for file, scene in zip(files, scenes.values(), strict=True):
        file.write_text(json.dumps(scene))
    command = ["node", str(REPO / "build/draw/shoot.js"), *map(str, files)]
    subprocess.run(command, env=os.environ | {"CHROMIUM": chromium}, check=True)
    return {name: json.loads((folder / f"{name}.drawn.json").read_text()) for name in scenes}
