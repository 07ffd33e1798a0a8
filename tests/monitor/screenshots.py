"""Draws every dashboard in each state, into build/screenshots/, and checks what they show.

With --quick it leaves out the lesser incidents and `top`, and gives each state only seconds.
"""

import shutil
import sys
import time
from contextlib import ExitStack

import looks
import scenes
import shop
import stack
import states
import terminal
from boards import BOARDS
from stack import Json, Prometheus

from zheaptest.client import Client
from zheaptest.environment import REPO
from zheaptest.report import Report

FOLDER = REPO / "build/screenshots"
IS_QUICK = "--quick" in sys.argv

MAIN: list[states.Story] = [states.to_the_cap, states.server_down]
LESSER: list[states.Story] = [
    states.failed_purge,
    states.stale_slot,
    states.blocked_rollback,
    states.moving_rows,
    states.large_transaction,
]


def follow(story: states.Story, session: Client, target: str) -> dict[str, Json]:
    """Each story has a new Prometheus, which remembers no earlier incident."""
    prometheus = Prometheus(stack.free_address(), target, "2s", instance=looks.INSTANCE)
    found: dict[str, Json] = {}
    with prometheus.running, ExitStack() as watching:
        stack.wait_for("a scrape", lambda: prometheus.now("zheap_up"))
        # The first rates are too low, for want of samples.
        start = int(time.time()) + (0 if IS_QUICK else scenes.RATE_SECONDS)
        stage = states.Stage(session, prometheus, 6 if IS_QUICK else 40)
        if story is states.to_the_cap and not IS_QUICK:
            capture = watching.enter_context(terminal.top())
            stage.while_filling = lambda: found.update(top=capture())
        for state, end in story(stage):
            print(f"Reached the state {state}")
            for board in BOARDS:
                name = f"{state}-{board['uid'].removeprefix('zheap-')}"
                found[name] = scenes.of_board(prometheus, board, start, end)
    return found


def main() -> None:
    report = Report()
    session = shop.create()
    target = stack.free_address()
    found: dict[str, Json] = {}
    with stack.exporter(target, "--sample-interval=5s"):
        for story in MAIN if IS_QUICK else LESSER + MAIN:
            found |= follow(story, session, target)

    shutil.rmtree(FOLDER, ignore_errors=True)
    drawn = scenes.draw(found, FOLDER)
    print(f"Drew {len(drawn)} pictures into {FOLDER.relative_to(REPO)}")
    looks.check(report, {name: panels for name, panels in drawn.items() if name != "top"})
    report.exit()


if __name__ == "__main__":
    main()
