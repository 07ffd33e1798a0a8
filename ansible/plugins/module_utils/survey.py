"""Works out all that the role zheap will do on this host, and changes nothing."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from . import packages, ports, replication, restart, settings, topology
from .cluster import Cluster
from .errors import Refusal
from .settings import PRELOAD
from .trial import Trial


@dataclass(frozen=True)
class Request:
    version: int
    cluster: str
    data_directory: str
    package_files: list[str] | None
    settings: dict[object, object]
    databases: list[str]
    numa_policy: str
    numa_nodes: list[str]
    huge_pages: bool
    load_cpus: int
    allow_restart: bool


def survey(request: Request) -> dict[str, Any]:
    if not Path("/etc/debian_version").exists() or not Path("/run/systemd/system").exists():
        raise Refusal("the host must be Debian or Ubuntu, and run systemd")
    check_databases(request.databases)
    cluster = Cluster(request.version, request.cluster)
    data_directory = find_data_directory(cluster, request.data_directory)
    placement = topology.place(
        topology.read_nodes(),
        request.numa_policy,
        topology.parse_list(",".join(request.numa_nodes)),
        request.load_cpus,
    )
    installed = packages.installed()
    missing = packages.missing(
        request.version, installed, request.package_files, packages.architecture()
    )
    package = f"postgresql-{cluster.version}-zheap"
    new_package = missing.files.get(package)
    wanted = wanted_settings(request)
    change = settings.change(*cluster.around_our_file(), wanted)

    first_buffers = f"{topology.default_shared_buffers(placement) // topology.MB}MB"
    if cluster.exists:
        shared = measure(cluster, change.values, wanted)
    else:
        shared = settings.estimate_shared_memory({"shared_buffers": first_buffers, **change.values})
    pages = 0
    if request.huge_pages:
        pages = topology.huge_pages_per_node(placement, shared, huge_page_size(change.values))
    else:
        topology.check_small_pages(placement, shared)

    previous = {
        file: file.read_text(encoding="utf-8") if file.exists() else ""
        for file in (cluster.our_file, cluster.drop_in)
    }
    reasons = []
    new_library = []
    if server := cluster.server:
        new_library = restart.for_library(server, new_package is not None)
        reasons = [
            *restart.for_settings(
                server, Trial(cluster.bindir, data_directory, cluster.values), change.values
            ),
            *restart.for_placement(server, cluster.unit, placement, previous[cluster.drop_in]),
            *new_library,
        ]
        if reasons:
            server.check_access_rules()
    if reasons and not request.allow_restart:
        raise Refusal(
            f"cluster {cluster.version}/{cluster.name} needs a restart: {'; '.join(reasons)}."
            " Allow it with -e zheap_allow_restart=true"
        )

    sockets = settings.socket_directories(change.values)
    if not sockets:
        raise Refusal("unix_socket_directories is empty, but the roles connect through a socket")
    # Unless it is given one, a new cluster takes the next free port.
    if cluster.exists or "port" in wanted:
        check_port(cluster, change.values)
    outdated = change.outdated_preload
    return {
        "plan": {
            "format_version": 1,
            "version": cluster.version,
            "cluster": cluster.name,
            "unit": cluster.unit,
            "bindir": str(cluster.bindir),
            "data_directory": str(data_directory),
            "owner": data_directory.owner() if cluster.exists else "postgres",
            "port": settings.port(change.values),
            "socket_directory": sockets[0],
            "numa_policy": placement.policy,
            "numa_nodes": [node.number for node in placement.nodes],
            "huge_pages": pages,
            "server_cpus": topology.format_list(
                placement.server_cpus if placement.load_cpus else []
            ),
            "load_cpus": topology.format_list(placement.load_cpus),
        },
        "exists": cluster.exists,
        "is_running": cluster.server is not None,
        "restart_reasons": reasons,
        "replica": {
            "system": replication.system_identifier(data_directory) if cluster.exists else None,
            "is_standby": replication.is_standby(data_directory),
            "is_streaming": server is not None and replication.is_streaming(server),
            "standbys": server.standbys() if server else 0,
            "installed": installed.get(package),
            "wanted": packages.version_of(new_package) if new_package else installed.get(package),
            "is_upgrading": bool(new_library),
        },
        "package_names": missing.names,
        "package_files": list(missing.files.values()),
        "first_shared_buffers": first_buffers,
        "config_file": str(cluster.config_file),
        "settings": {
            "path": str(cluster.our_file),
            "text": change.text,
            "previous": previous[cluster.our_file],
        },
        "drop_in": {"path": str(cluster.drop_in), "previous": previous[cluster.drop_in]},
        "preload_edits": [
            {
                "path": str(outdated.file),
                "line": settings.line(PRELOAD, change.values[PRELOAD]),
                "previous": settings.line(PRELOAD, outdated.value),
            }
        ]
        if outdated
        else [],
    }


def check_databases(names: list[str]) -> None:
    for name in names:
        if not 0 < len(name.encode()) < 64:
            raise Refusal(f"zheap_databases: {name!r} is not 1 to 63 bytes long")


def find_data_directory(cluster: Cluster, asked: str) -> Path:
    if asked and not Path(asked).is_absolute():
        raise Refusal(f"zheap_data_directory is {asked!r}, not an absolute path")
    if cluster.exists:
        cluster.check_is_ours_to_start()
        if asked and Path(asked).resolve() != cluster.data_directory.resolve():
            raise Refusal(
                f"zheap_data_directory is {asked}, but the cluster is in {cluster.data_directory},"
                " and is never moved"
            )
        return cluster.data_directory
    cluster.check_is_the_only_managed()
    path = Path(asked or f"/var/lib/postgresql/{cluster.version}/{cluster.name}")
    # pg_createcluster would adopt a cluster that it finds there, even a running one.
    if path.exists() and any(path.iterdir()):
        raise Refusal(f"{path} is not empty, and {cluster.config_file} does not exist")
    return path


def check_port(cluster: Cluster, values: dict[str, str]) -> None:
    port = settings.port(values)
    if not cluster.exists or port != settings.port(cluster.values):
        cluster.check_port_is_its_own(port)
    if not cluster.server or port != int(cluster.server.port):
        ports.check_server(port, values)


def wanted_settings(request: Request) -> dict[str, str]:
    wanted = settings.from_inventory(request.settings)
    # With try, a server falls back to small pages in silence.
    if request.huge_pages and wanted.setdefault("huge_pages", "on") != "on":
        raise Refusal("to choose huge_pages in zheap_settings, set zheap_huge_pages to false")
    return wanted


def measure(cluster: Cluster, values: dict[str, str], wanted: dict[str, str]) -> int:
    """Until its package is installed, the trial goes without zheap; the role asks again after."""
    trial = Trial(cluster.bindir, cluster.data_directory, values)
    if not (cluster.bindir.parent / "lib/zheap.so").exists():
        others = [name for name in settings.split_list(values[PRELOAD]) if name != "zheap"]
        trial = replace(trial, values={**values, PRELOAD: ",".join(others)})
    shared = trial.shared_memory()
    trial.check_library_settings(wanted)
    trial.check_takes_connections()
    return shared


def huge_page_size(values: dict[str, str]) -> int:
    default = re.search(r"Hugepagesize:\s+(\d+) kB", Path("/proc/meminfo").read_text())
    if not default:
        raise Refusal("this kernel has no huge pages: set zheap_huge_pages to false")
    size = settings.size(values, "huge_page_size", 1024, 0) or int(default[1]) * 1024
    if not Path(f"/sys/kernel/mm/hugepages/hugepages-{size // 1024}kB").exists():
        raise Refusal(f"huge_page_size is {size // 1024} kB, which this host does not offer")
    return size
