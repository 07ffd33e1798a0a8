"""Filters for addresses, unit files, alert rules and SQL names. They are internal."""

from __future__ import annotations

import ipaddress
import json
import re
from collections.abc import Callable, Mapping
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


def with_links(rules: str, annotation: str, prefix: str) -> str:
    """Puts the prefix in front of each alert's relative address, which makes it a link."""
    # Prometheus reads an annotation as a template.
    start = prefix.rstrip("/").replace("{", "%7B").replace("}", "%7D")

    def link(match: re.Match[str]) -> str:
        return f"{annotation}: {json.dumps(start + '/' + match[1].lstrip('/'))}"

    return re.sub(rf"{annotation}: (?:\|-\s+)?(.+)", link, rules) if prefix else rules


def table_name(table: Mapping[str, str]) -> str:
    """The SQL name of a table in one of zheapctl's reports."""
    parts = (table["schemaname"], table["relname"])
    return ".".join('"' + part.replace('"', '""') + '"' for part in parts)


class FilterModule:
    def filters(self) -> dict[str, Callable[..., object]]:
        return {
            "address": address,
            "scrape_target": scrape_target,
            "table_name": table_name,
            "unit_word": unit_word,
            "with_links": with_links,
        }
