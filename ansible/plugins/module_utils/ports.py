"""Whether a service will get its address. Nothing here accepts a connection."""

from __future__ import annotations

import errno
import socket
from collections.abc import Mapping
from pathlib import Path

from . import settings
from .errors import Refusal


def bind(family: socket.AddressFamily, address: tuple[object, ...]) -> None:
    with socket.socket(family, socket.SOCK_STREAM) as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        probe.bind(address)


def check_server(port: int, values: Mapping[str, str]) -> None:
    """Only a port that is taken is refused: the server passes over an address that it lacks."""
    if not 0 < port < 1 << 16:
        raise Refusal(f"port is {port}, not between 1 and 65535")
    for host in settings.items(values, "listen_addresses", "localhost"):
        if is_taken(None if host == "*" else host, port):
            raise Refusal(f"another program listens on {host}, port {port}: choose another port")
    bound = Path("/proc/net/unix").read_text(errors="replace")
    for folder in settings.socket_directories(values):
        path = f"{folder}/.s.PGSQL.{port}"
        if f" {path}\n" in bound:
            raise Refusal(f"another program listens on {path}: choose another port")


def is_taken(host: str | None, port: int) -> bool:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE)
    except socket.gaierror:
        return False
    for family, _, _, _, address in found:
        try:
            bind(family, address)
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                return True
    return False
