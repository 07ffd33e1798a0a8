"""Reads the committed dashboards, and asks Prometheus what Grafana would ask."""

import json
import math
import re
import time
from collections.abc import Iterator

from stack import DASHBOARDS, Json, Prometheus

BOARDS: list[Json] = [
    json.loads(path.read_text()) for path in sorted(DASHBOARDS.glob("grafana/dashboards/*.json"))
]

Choices = dict[str, str]


def everything(board: Json) -> Choices:
    """What the variables stand for while each is at All."""
    variables = board["templating"]["list"]
    return {each["name"]: each["allValue"] for each in variables if each["type"] == "query"}


def expand(text: str, choices: Choices) -> str:
    values = {"__interval": "2s", "__rate_interval": "20s", "__range": "3h"} | choices
    return re.sub(r"\$([a-z_]+)", lambda match: values[match[1]], text)


def targets(board: Json) -> Iterator[tuple[Json, Json]]:
    return ((panel, target) for panel in board["panels"] for target in panel["targets"])


def values(prometheus: Prometheus, target: Json, choices: Choices) -> list[float]:
    ask = prometheus.now if target["instant"] else prometheus.lately
    return ask(expand(target["expr"], choices))


def without_data(prometheus: Prometheus, board: Json, choices: Choices) -> list[str]:
    """On a busy machine a scrape can time out, so a query has until the next few to give data."""

    def has_data(target: Json) -> bool:
        found = values(prometheus, target, choices)
        return bool(found) and all(map(math.isfinite, found))

    left = list(targets(board))
    deadline = time.monotonic() + 20
    while (left := [(p, t) for p, t in left if not has_data(t)]) and time.monotonic() < deadline:
        time.sleep(0.5)
    return [f"{panel['title']} ({target['refId']})" for panel, target in left]


def options(prometheus: Prometheus, variable: Json, choices: Choices) -> list[str]:
    """label_values() is Grafana's own function, which it turns into this request."""
    call = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"])
    assert call, variable["query"]
    return list(prometheus.api(f"label/{call[2]}/values", {"match[]": expand(call[1], choices)}))
