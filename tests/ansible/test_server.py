"""What the collection asks of a server's binary and of a running server, on that of with-server."""

import os
import shutil
import socket
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from ansible_collections.zheap.deploy.plugins.module_utils import ports, restart, settings
from ansible_collections.zheap.deploy.plugins.module_utils.cluster import Server
from ansible_collections.zheap.deploy.plugins.module_utils.errors import Refusal
from ansible_collections.zheap.deploy.plugins.module_utils.trial import Trial

FOLDER = Path(os.environ["ZHEAP_TEST_DIR"])
DATA = FOLDER / "data"
BINDIR = (FOLDER / "bin").resolve()


def psql(*commands):
    arguments = [f"--command={command}" for command in commands]
    return subprocess.check_output(["psql", "-XAtq", *arguments], text=True).strip()


def files(**changes):
    read = settings.read(DATA / "postgresql.conf") + settings.read(DATA / "postgresql.auto.conf")
    return Trial(BINDIR, DATA, settings.in_force(read) | changes)


@pytest.fixture(scope="module")
def server():
    psql(f'CREATE ROLE "{DATA.owner()}" SUPERUSER LOGIN')
    return Server.find(BINDIR, DATA)


def reasons(server, **changes):
    return restart.for_settings(server, files(), files(**changes).values)


def test_shared_memory_is_that_of_the_running_server():
    running = psql("SELECT setting FROM pg_settings WHERE name = 'shared_memory_size'")
    assert files().shared_memory() == int(running) << 20


@pytest.mark.parametrize("buffers", ["128MB", "2GB", "32GB", "400GB"])
@pytest.mark.parametrize("connections", ["100", "2000"])
def test_the_estimate_is_a_little_high(buffers, connections):
    trial = Trial(
        BINDIR,
        DATA,
        {"shared_buffers": buffers, "max_connections": connections, settings.PRELOAD: "zheap"},
    )
    real = trial.shared_memory()
    assert real <= settings.estimate_shared_memory(trial.values) <= real * 1.02 + (100 << 20)


@pytest.mark.parametrize("text", ["it's", "a\\b\\'", "x'\nport = '1", "# é \t $(id) {{ 1 }}"])
def test_text_stays_text(tmp_path, text):
    assert files(archive_command=text, **{"a.b": text}).show("a.b") == text
    (tmp_path / "file").write_text(settings.line("a.b", text))
    assert settings.in_force(settings.read(tmp_path / "file")) == {"a.b": text}


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("shared_bufers", "1GB", "unrecognized configuration parameter"),
        ("work_mem", "much", "invalid value"),
        ("max_connections", "0", "outside the valid range"),
        ("max_connections", "1", "must be less than"),
        (settings.PRELOAD, "zheap, absent", "could not access file"),
    ],
)
def test_a_start_that_would_fail(name, value, message):
    with pytest.raises(Refusal, match=message):
        files(**{name: value}).shared_memory()


def test_settings_of_zheap():
    good = {"zheap.max_undo_size": "1GB", "mine.anything": "x"}
    files(**good).check_library_settings(good)
    for special in (0, -1):
        cap = settings.from_inventory({"zheap.max_undo_size": special})
        files(**cap).check_library_settings(cap)
    for bad in ({"zheap.max_undo_size": "1 gig"}, {"zheap.max_undo": "1GB"}):
        with pytest.raises(Refusal, match=r'invalid .* "zheap.max_undo'):
            files(**bad).check_library_settings(bad)


@pytest.mark.parametrize("kind", ["session", "local"])
def test_a_library_that_no_session_could_load(kind):
    name = f"{kind}_preload_libraries"
    with pytest.raises(Refusal, match=f"{name} names auto_explian, which is absent"):
        files(**{name: "auto_explian"}).check_takes_connections()
    files(**{name: '"$libdir/plpgsql"'}).check_takes_connections()


def test_certificates():
    with pytest.raises(Refusal, match=f'load server certificate file "{DATA}/server.crt"'):
        files(ssl="true").check_takes_connections()
    request = ["openssl", "req", "-x509", "-nodes", "-subj", "/CN=localhost"]
    subprocess.run([*request, "-out", "my.crt", "-keyout", "server.key"], cwd=DATA, check=True)
    shutil.chown(DATA / "server.key", DATA.owner())
    files(ssl="on", ssl_cert_file="my.crt").check_takes_connections()
    with pytest.raises(Refusal, match='root certificate file "/absent"'):
        files(ssl="on", ssl_cert_file="my.crt", ssl_ca_file="/absent").check_takes_connections()


def test_a_standby_that_takes_no_connections():
    files(hot_standby="no").check_takes_connections()
    (DATA / "standby.signal").touch()
    try:
        files().check_takes_connections()
        with pytest.raises(Refusal, match="hot_standby = off"):
            files(hot_standby="no").check_takes_connections()
    finally:
        (DATA / "standby.signal").unlink()


def test_access_rules_that_a_start_would_refuse(server):
    file = DATA / "pg_hba.conf"
    before = file.read_text()
    try:
        file.write_text("local all all trust\nhostssl all all ::1/128 trust\n")
        server.check_access_rules()
        file.write_text("local all all trust\nlocal all all thrust\n")
        with pytest.raises(Refusal, match="line 2 of pg_hba"):
            server.check_access_rules()
    finally:
        file.write_text(before)


def test_no_restart_without_need(server):
    kilobytes = int(psql("SELECT setting FROM pg_settings WHERE name = 'shared_buffers'")) * 8
    same = {"shared_buffers": f"{kilobytes}kB", "wal_buffers": "-1", "huge_pages": "TRY"}
    assert reasons(server, work_mem="77MB", **same) == []


def test_restart_for_settings(server):
    assert reasons(server, max_connections="77", **{"zheap.max_workers": "5"}) == [
        "max_connections changes",
        "zheap.max_workers changes",
    ]


def test_restart_for_a_change_that_nobody_has_reloaded(server):
    running = psql("SHOW max_files_per_process")
    psql("ALTER SYSTEM SET max_files_per_process = 777")
    try:
        assert reasons(server) == ["max_files_per_process changes"]
        assert reasons(server, max_files_per_process=running) == []
    finally:
        psql("ALTER SYSTEM RESET max_files_per_process")


def test_restart_for_a_new_library(server):
    assert restart.for_library(server, is_upgrading=False) == []
    (library,) = (FOLDER / "install").rglob("zheap.so")
    content = library.read_bytes()
    library.unlink()
    library.write_bytes(content)
    assert restart.for_library(server, is_upgrading=False) == ["zheap's library is replaced"]


def test_the_socket_of_a_running_server_is_taken(server, tmp_path):
    port = int(server.port)
    with pytest.raises(Refusal, match=f"listens on {FOLDER}/.s.PGSQL.{port}"):
        ports.check_server(port, files().values)
    ports.check_server(port, files(unix_socket_directories=str(tmp_path)).values)


@pytest.mark.parametrize("addresses", ["localhost", "*", '127.0.0.2, "127.0.0.1"'])
def test_a_port_that_is_taken(addresses):
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        with pytest.raises(Refusal, match=f"another program listens on .*, port {port}"):
            ports.check_server(port, {"listen_addresses": addresses})
        ports.check_server(port, {"listen_addresses": "127.0.0.2"})
    ports.check_server(port, {"listen_addresses": addresses})


@pytest.mark.parametrize("port", [0, 65536])
def test_a_port_out_of_range(port):
    with pytest.raises(Refusal, match="not between 1 and 65535"):
        ports.check_server(port, {})


def test_variables_are_quoted(server):
    text = "a'b\\ \n:x \\! é"
    assert server.rows("SELECT :'x'::text AS x", variables={"x": text}) == [{"x": text}]


def test_a_failure_names_its_cause(server):
    with pytest.raises(Refusal, match='database "host=a" does not exist'):
        server.rows("SELECT 1", "host=a")
    with pytest.raises(Refusal, match="No such file"):
        replace(server, port="1").rows("SELECT 1")


def test_a_stale_pid_file_is_no_server(tmp_path):
    (tmp_path / "postmaster.pid").write_text(f"{os.getpid()}\n{tmp_path}\n0\n5432\n/tmp\n")
    assert Server.find(BINDIR, tmp_path) is None


def test_a_run_that_leaves_hosts_out_spares_standbys(server):
    server.spare_standbys(["db2"])
    psql("SELECT pg_create_physical_replication_slot('standby')")
    server.spare_standbys([])
    with pytest.raises(Refusal, match="has standbys, and this run leaves out db2"):
        server.spare_standbys(["db2"])
    assert [server.unlisted_standbys(others) for others in (0, 1, 2)] == [1, 0, 0]
    psql("SELECT pg_drop_replication_slot('standby')")
