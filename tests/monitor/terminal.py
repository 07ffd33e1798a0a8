"""Runs `zheapctl top` in a terminal, for a picture of it."""

import os
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import shop
from stack import Json

from zheaptest.environment import TEST_DIR

COLUMNS, LINES = 110, 22


def tmux(*arguments: str) -> str:
    server = ["tmux", "-u", "-f", os.devnull, "-S", str(TEST_DIR / "tmux")]
    environment = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
    environment["LC_ALL"] = "C.UTF-8"
    return subprocess.check_output([*server, *arguments], env=environment, encoding="utf-8")


def capture() -> Json:
    lines = tmux("capture-pane", "-e", "-N", "-p").splitlines()
    return {"kind": "terminal", "columns": COLUMNS, "lines": lines}


@contextmanager
def top() -> Iterator[Callable[[], Json]]:
    """Gives a function that makes a scene of the screen."""
    size = ["-x", str(COLUMNS), "-y", str(LINES)]
    tmux("new-session", "-d", *size, os.environ["ZHEAPCTL"], "top", "-d", shop.NAME)
    try:
        yield capture
    finally:
        tmux("kill-server")
