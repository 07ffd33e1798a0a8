"""Filters for addresses, unit files and alert rules. They are internal to the collection."""

from __future__ import annotations

import ipaddress
import json
import re
from collections.abc import Callable
from typing import TypedDict

from ansible.errors import AnsibleFilterError


class Address(TypedDict):
    listen: str
    host: str
    port: int
    # For a client on the same host.
    local: str
    is_loopback: bool
    is_wildcard: bool


def join(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def address(value: object, variable: str) -> Address:
    """Reads HOST:PORT. A bare port is on loopback, where Prometheus would take every interface."""
    match = re.fullmatch(r"(?:([\w.-]+):|\[([0-9A-Fa-f:.]+)\]:)?([0-9]+)", str(value), re.ASCII)
    if not match or not 0 < int(match[3]) < 65536:
        raise AnsibleFilterError(f"{variable} is {value!r}, neither HOST:PORT nor a port")
    host, port = match[1] or match[2] or "127.0.0.1", int(match[3])
    try:
        ip = ipaddress.ip_address(host)
        is_loopback, is_wildcard = ip.is_loopback, ip.is_unspecified
    except ValueError:
        is_loopback, is_wildcard = host == "localhost", False
    local = ("::1" if ":" in host else "127.0.0.1") if is_wildcard else host
    return Address(
        listen=join(host, port),
        host=local,
        port=port,
        local=join(local, port),
        is_loopback=is_loopback,
        is_wildcard=is_wildcard,
    )


def scrape_target(listen: object, server: str, reached_at: str, is_here: bool) -> str:
    """Where Prometheus finds the exporter of a server."""
    exporter = address(listen, f"zheap_exporter_listen of {server}")
    if is_here:
        return exporter["local"]
    if exporter["is_loopback"]:
        raise AnsibleFilterError(
            f"the exporter of {server} listens on loopback, where another host cannot scrape it:"
            " set its zheap_exporter_listen, or leave it out of zheap_prometheus_servers"
        )
    return join(reached_at, exporter["port"]) if exporter["is_wildcard"] else exporter["listen"]


def unit_word(value: object) -> str:
    """One argument of ExecStart, in which systemd would expand % and $."""
    text = re.sub(r'[\x00-\x1f\\"]', lambda match: f"\\x{ord(match[0]):02x}", str(value))
    return '"' + text.replace("%", "%%").replace("$", "$$") + '"'


def with_runbook(rules: str, prefix: str) -> str:
    """Makes each alert's runbook_url a link."""

    def link(match: re.Match[str]) -> str:
        # Prometheus reads an annotation as a template.
        url = f"{prefix.rstrip('/')}/{match[1]}".replace("{", "%7B").replace("}", "%7D")
        return f"runbook_url: {json.dumps(url)}"

    return re.sub(r"runbook_url: (\S+)", link, rules) if prefix else rules


class FilterModule:
    def filters(self) -> dict[str, Callable[..., object]]:
        return {
            "address": address,
            "scrape_target": scrape_target,
            "unit_word": unit_word,
            "with_runbook": with_runbook,
        }
