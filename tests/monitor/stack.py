"""Runs the exporter, Prometheus and Grafana on loopback, from the files in dashboards/."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, TypeVar

from zheaptest.client import Client
from zheaptest.environment import REPO, TEST_DIR
from zheaptest.waiting import wait_until

DASHBOARDS = REPO / "dashboards"

# A proxy in the environment is not for loopback.
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))

Json = dict[str, Any]
Program = AbstractContextManager[subprocess.Popen[bytes]]
T = TypeVar("T")


def get(url: str) -> bytes:
    try:
        with OPENER.open(url, timeout=120) as response:
            return bytes(response.read())
    except urllib.error.HTTPError as error:
        raise OSError(f"{error}: {error.read().decode()}") from error


def wait_for(what: str, probe: Callable[[], T], seconds: int = 90) -> T:
    """A probe asks over HTTP, and its answer changes only with a scrape, so it asks seldom."""
    return wait_until(what, probe, pause=0.2, seconds=seconds)


def free_address(port: int = 0) -> str:
    """That port, unless it is taken."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError:
        listener = socket.create_server(("127.0.0.1", 0))
    with listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


@contextmanager
def running(
    command: list[str], ready: str | None = None, env: dict[str, str] | None = None
) -> Iterator[subprocess.Popen[bytes]]:
    """Waits until the URL `ready` answers. The program's log is shown if it ends by itself."""
    log = TEST_DIR / f"{Path(command[0]).name}.log"
    with log.open("w") as output:
        # In a session of its own, so that Ctrl-C stops the programs through us, in order.
        process = subprocess.Popen(
            command,
            stdout=output,
            stderr=output,
            env=os.environ | (env or {}),
            start_new_session=True,
        )

    def check() -> None:
        if process.poll() is not None:
            sys.exit(f"{command[0]} ended:\n{log.read_text()[-4000:]}")

    def answers() -> bool:
        check()
        try:
            return ready is None or get(ready) is not None
        except OSError:
            return False

    try:
        wait_for(command[0], answers)
        yield process
    finally:
        check()
        process.terminate()
        process.wait()


def exporter(address: str, *arguments: str) -> Program:
    """It has `pg_monitor`, and no other right."""
    Client("postgres").run("CREATE ROLE exporter LOGIN IN ROLE pg_monitor")
    command = [os.environ["ZHEAPCTL"], "exporter", "-U", "exporter", "--listen", address]
    return running([*command, *arguments], f"http://{address}/")


def edited(text: str, old: str, new: str) -> str:
    if old not in text:
        sys.exit(f"expected {old!r} in:\n{text}")
    return text.replace(old, new)


class Prometheus:
    """With the shipped configuration, but for its target, its pace, and any further rules."""

    def __init__(
        self, address: str, target: str, interval: str, more_rules: str = "", instance: str = ""
    ) -> None:
        self.url = f"http://{address}"
        folder = Path(tempfile.mkdtemp(dir=TEST_DIR)) / "prometheus"
        shutil.copytree(DASHBOARDS / "prometheus", folder)
        config = folder / "prometheus.yml"
        text = edited(edited(config.read_text(), "15s", interval), "127.0.0.1:19187", target)
        if instance:
            text = edited(
                text, f'{target}"]', f'{target}"]\n        labels: {{instance: {instance}}}'
            )
        if more_rules:
            (folder / "more.yml").write_text(more_rules)
            text = edited(text, "  - alerts.yml\n", "  - alerts.yml\n  - more.yml\n")
        config.write_text(text)
        command = [
            "prometheus",
            f"--config.file={config}",
            f"--storage.tsdb.path={folder / 'data'}",
            f"--web.listen-address={address}",
        ]
        self.running = running(command, f"{self.url}/-/ready")

    def api(self, path: str, parameters: Json | None = None) -> Any:  # noqa: ANN401
        query = urllib.parse.urlencode(parameters or {})
        return json.loads(get(f"{self.url}/api/v1/{path}?{query}"))["data"]

    def now(self, expr: str) -> list[float]:
        return [float(each["value"][1]) for each in self.api("query", {"query": expr})["result"]]

    def labels(self, expr: str) -> list[dict[str, str]]:
        return [each["metric"] for each in self.api("query", {"query": expr})["result"]]

    def lately(self, expr: str) -> list[float]:
        end = time.time()
        parameters = {"query": expr, "start": end - 60, "end": end, "step": 1}
        series = self.api("query_range", parameters)["result"]
        return [float(value) for each in series for _, value in each["values"]]


def grafana(address: str, prometheus_url: str) -> Program | None:
    """None if Grafana is not installed. Its packages put it in /usr/share/grafana."""
    home = Path(os.environ.get("GF_PATHS_HOME", "/usr/share/grafana"))
    program = shutil.which("grafana", path=home / "bin")
    if program is None:
        return None
    host, port = address.split(":")
    env = {
        "ZHEAP_DASHBOARDS": str(DASHBOARDS / "grafana/dashboards"),
        "ZHEAP_PROMETHEUS_URL": prometheus_url,
        "GF_PATHS_PROVISIONING": str(DASHBOARDS / "grafana/provisioning"),
        "GF_PATHS_DATA": str(TEST_DIR / "grafana"),
        "GF_PATHS_PLUGINS": str(TEST_DIR / "grafana/plugins"),
        "GF_LOG_MODE": "console",
        "GF_SERVER_HTTP_ADDR": host,
        "GF_SERVER_HTTP_PORT": port,
        "GF_AUTH_ANONYMOUS_ENABLED": "true",
        "GF_ANALYTICS_REPORTING_ENABLED": "false",
        "GF_ANALYTICS_CHECK_FOR_UPDATES": "false",
        "GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES": "false",
    }
    return running([program, "server", f"--homepath={home}"], f"http://{address}/api/health", env)
