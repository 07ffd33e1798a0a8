"""The output that `zheapctl bench run --inventory` reads."""

from __future__ import annotations

import json
from typing import Any

# mypy takes this very folder, ansible/plugins/callback, for that module.
from ansible.plugins.callback import CallbackBase  # type: ignore[attr-defined]

DOCUMENTATION = """
name: events
type: stdout
short_description: One line of JSON for each task, failure and benchmark status
description:
  - For zheapctl, which carries its own copy of this collection. The format may change.
"""


def cause(result: dict[str, Any]) -> str:
    """What a failed task says, or its first failed item."""
    failed = (item for item in result.get("results", []) if item.get("failed"))
    result = next(failed, result)
    parts = (result.get(key) for key in ("censored", "msg", "stderr", "stdout"))
    return " ".join(str(part) for part in parts if part)


def emit(kind: str, value: object) -> None:
    print(json.dumps({kind: value}), flush=True)


class CallbackModule(CallbackBase):  # type: ignore[misc]
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "stdout"
    CALLBACK_NAME = "zheap.deploy.events"

    def v2_playbook_on_task_start(self, task: Any, is_conditional: bool) -> None:  # noqa: ANN401
        emit("task", task.name or task.action)

    def v2_runner_on_ok(self, result: Any) -> None:  # noqa: ANN401
        status = result._result.get("ansible_facts", {}).get("zheap_bench_status")
        if status:
            emit("status", status)

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:  # noqa: ANN401
        if not ignore_errors:
            emit("failure", f"{result._task.name or result.task_name}: {cause(result._result)}")

    def v2_runner_on_unreachable(self, result: Any) -> None:  # noqa: ANN401
        emit("failure", f"unreachable: {cause(result._result)}")
