"""Measured figures, set against their goals."""

import sys
from typing import NoReturn

from zheaptest.client import Client

MB = 1024 * 1024


class Report:
    """A run goes on after a missed goal, so that it prints every figure, and fails at its end."""

    def __init__(self) -> None:
        self.missed = 0
        print("PostgreSQL", Client("postgres").value("SHOW server_version"), flush=True)

    def note(self, text: str) -> None:
        print(f"        {text}", flush=True)

    def goal(self, met: bool, text: str) -> None:
        self.missed += not met
        print(f"{'ok' if met else 'MISSED':7} {text}", flush=True)

    def exit(self) -> NoReturn:
        sys.exit(1 if self.missed else 0)
