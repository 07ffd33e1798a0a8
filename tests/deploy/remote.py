"""Reaches the emulated hosts, by SSH and by Ansible, and runs a test's stages."""

import os
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = HERE.parents[1] / "build"
AS_OWNER = "cd / && runuser -u postgres --"


def expect(condition: object, complaint: str) -> None:
    if not condition:
        sys.exit(f"FAILED: {complaint}")


def guest(*args: str) -> None:
    subprocess.run([HERE / "guest", *args], check=True)


def ssh(command: str, status: int = 0, stdin: str = "", host: str = "guest") -> str:
    done = subprocess.run(
        ["ssh", "-F", str(BUILD / "guest/ssh_config"), host, command],
        input=stdin,
        capture_output=True,
        text=True,
    )
    output = done.stdout + done.stderr
    expect(done.returncode == status, f"{command}\nexited with {done.returncode}:\n{output}")
    return done.stdout.strip()


def sql(query: str, host: str = "guest", **environment: str) -> str:
    variables = shlex.join(f"{name}={value}" for name, value in environment.items())
    return ssh(f"{AS_OWNER} env {variables} psql -XqAt -v ON_ERROR_STOP=1", stdin=query, host=host)


def fetch(url: str) -> str:
    script = f"import urllib.request as r; print(r.urlopen({url!r}).read().decode())"
    return ssh("python3 -", stdin=script)


def access(host: str = "guest") -> dict[str, object]:
    """The host's variables for an inventory. The twin has the port after the guest's."""
    lines = (BUILD / "guest/host.yml").read_text().splitlines()
    variables = dict(line.split(": ", 1) for line in lines)
    return {**variables, "ansible_port": int(variables["ansible_port"]) + (host == "twin")}


def play(inventory: Path, *options: str, status: int = 0, **environment: str) -> str:
    """Runs the playbook site, and returns its output."""
    log = BUILD / "guest/playbook.log"
    with log.open("w") as file:
        done = subprocess.run(
            ["ansible-playbook", "-i", str(inventory), "zheap.deploy.site", *options],
            env=os.environ | environment,
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=file,
        )
    output = log.read_text()
    expect(
        done.returncode == status,
        f"the playbook exited with {done.returncode}; the end of {log}:\n{output[-3000:]}",
    )
    for recap in re.findall(r"^(?:guest|twin) +: ok=.*", output, re.MULTILINE):
        print(" ".join(recap.split()))
    return output


def run_stages(stages: Sequence[Callable[[], None]]) -> None:
    """Those that the command line names, or all."""
    by_name = {stage.__name__: stage for stage in stages}
    names = sys.argv[1:] or list(by_name)
    for name in names:
        expect(name in by_name, f"there is no stage '{name}', only: {' '.join(by_name)}")
    began = time.monotonic()
    try:
        for name in names:
            print(f"== {name}")
            stage_began = time.monotonic()
            by_name[name]()
            print(f"ok: {name} in {time.monotonic() - stage_began:.0f} s\n")
    except BaseException:
        print("The guest is left as it is; to end it: tests/deploy/guest stop", file=sys.stderr)
        raise
    print(f"Passed in {time.monotonic() - began:.0f} s")
