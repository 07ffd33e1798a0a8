"""The filters, and what must agree between the roles, their specs, the manual and dashboards/."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from ansible.errors import AnsibleFilterError

from ansible_collections.zheap.deploy.plugins.filter import names, text

REPO = Path(__file__).parents[2]
ROLES = sorted((REPO / "ansible/roles").iterdir())


def load(path):
    return yaml.safe_load(path.read_text())


@pytest.mark.parametrize("role", ROLES, ids=lambda role: role.name)
def test_every_variable_is_specified_and_in_the_manual(role):
    options = load(role / "meta/argument_specs.yml")["argument_specs"]["main"]["options"]
    defaults = load(role / "defaults/main.yml")
    assert set(defaults) == {name for name, spec in options.items() if not spec.get("required")}
    manual = "".join(page.read_text() for page in (REPO / "docs").glob("*.md"))
    for name, spec in options.items():
        assert f"`{name}`" in manual
        assert "default" not in spec or spec["default"] == defaults[name]


def test_an_installed_collection_has_the_dashboards_and_its_playbook_loads(tmp_path):
    def run(program, *arguments):
        environment = {"ANSIBLE_COLLECTIONS_PATH": tmp_path, "HOME": tmp_path, "LC_ALL": "C.UTF-8"}
        command = [Path(sys.executable).with_name(program), *arguments]
        subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, check=True)

    run("ansible-galaxy", "collection", "build", "--output-path", tmp_path, REPO / "ansible")
    run("ansible-galaxy", "collection", "install", "--offline", *tmp_path.glob("*.tar.gz"))
    inventory = REPO / "ansible/inventories/published.yml"
    run("ansible-playbook", "--syntax-check", "-i", inventory, "zheap.deploy.site")
    files = tmp_path.glob("ansible_collections/zheap/deploy/roles/*/files/*")
    installed = {file.read_bytes() for file in files if not file.is_symlink()}
    sources = [*REPO.glob("dashboards/grafana/**/*.*"), REPO / "dashboards/prometheus/alerts.yml"]
    assert [source for source in sources if source.read_bytes() not in installed] == []


@pytest.mark.parametrize(
    ("role", "name", "value", "complaint"),
    [
        ("zheap", "zheap_databases", "one", "must be a list"),
        ("zheap", "zheap_initdb_options", "one", "must be a list"),
        ("zheap_exporter", "zheap_exporter_options", "one", "must be a list"),
        ("zheap_exporter", "zheap_exporter_options", ["--web.config.file=a"], "cannot have --web"),
    ],
)
def test_a_bad_value_is_refused_before_the_host_is_reached(role, name, value, complaint):
    result = subprocess.run(
        [
            Path(sys.executable).with_name("ansible"),
            *("all", "--inventory=127.0.0.1:1,", "--connection=ssh", "--module-name=include_role"),
            f"--args=name=zheap.deploy.{role} tasks_from=check",
            f"--extra-vars={json.dumps({'zheap_pg_version': 15, name: value})}",
        ],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    assert f"{name} {complaint}" in result.stdout
    assert "UNREACHABLE" not in result.stdout


def test_a_misspelt_variable_is_refused_before_the_host_is_reached(tmp_path):
    host = {"ansible_port": 1, "zheap_numa_polcy": "bind", "zheap_mine": "{{ undefined_here }}"}
    inventory = tmp_path / "inventory.yml"
    inventory.write_text(yaml.safe_dump({"zheap_servers": {"hosts": {"127.0.0.1": host}}}))
    result = subprocess.run(
        [Path(sys.executable).with_name("ansible-playbook"), "-i", inventory, "zheap.deploy.site"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 2
    assert "zheap_numa_polcy is no variable of the roles: correct it to zheap_numa_policy" in (
        result.stdout
    )
    assert "Check every host" not in result.stdout


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("zheap_hugepages", "zheap_huge_pages"),
        ("ZHEAP_ALLOW_RESTART", "zheap_allow_restart"),
        ("zheap_database", "zheap_databases"),
        ("zheap_exporter_listem", "zheap_exporter_listen"),
    ],
)
def test_slips(name, meant):
    [complaint] = names.misspelt([name])
    assert f"to {meant}," in complaint


def test_other_names_pass():
    assert (
        names.misspelt(["zheap_settings", "zheap_settings_common", "zheap_plan", "cluster"]) == []
    )


@pytest.mark.parametrize(
    ("value", "listen", "local", "is_loopback"),
    [
        (9090, "127.0.0.1:9090", "127.0.0.1:9090", True),
        ("localhost:1", "localhost:1", "localhost:1", True),
        ("[::1]:1", "[::1]:1", "[::1]:1", True),
        ("0.0.0.0:1", "0.0.0.0:1", "127.0.0.1:1", False),
        ("[::]:1", "[::]:1", "[::1]:1", False),
        ("db.example:1", "db.example:1", "db.example:1", False),
    ],
)
def test_addresses(value, listen, local, is_loopback):
    found = text.address(value, "x")
    assert (found["listen"], found["local"], found["is_loopback"]) == (listen, local, is_loopback)


@pytest.mark.parametrize("value", ["", ":9090", "a", "a:0", "a:65536", "::1:1", "a:1 --b", "a:1\n"])
def test_bad_addresses(value):
    with pytest.raises(AnsibleFilterError, match="my_variable is"):
        text.address(value, "my_variable")


def test_scrape_targets():
    assert text.scrape_target(1, "db", "192.0.2.1", is_here=True) == "127.0.0.1:1"
    assert text.scrape_target("0.0.0.0:1", "db", "192.0.2.1", is_here=False) == "192.0.2.1:1"
    assert text.scrape_target("[::]:1", "db", "2001:db8::1", is_here=False) == "[2001:db8::1]:1"
    assert text.scrape_target("192.0.2.9:1", "db", "192.0.2.1", is_here=False) == "192.0.2.9:1"
    with pytest.raises(AnsibleFilterError, match="exporter of db listens on loopback"):
        text.scrape_target(1, "db", "192.0.2.1", is_here=False)


def test_a_word_of_a_unit():
    assert text.unit_word('a b"\\\n%i$X') == r'"a b\x22\x5c\x0a%%i$$X"'


@pytest.mark.parametrize(
    ("annotation", "path"), [("runbook_url", "docs/alerts.md#"), ("dashboard_url", "d/zheap-")]
)
def test_links(annotation, path):
    def urls(rules):
        group, _ = yaml.safe_load(rules)["groups"]
        return [rule["annotations"][annotation] for rule in group["rules"]]

    rules = (REPO / "dashboards/prometheus/alerts.yml").read_text()
    assert text.with_links(rules, annotation, "") == rules
    linked = urls(text.with_links(rules, annotation, r"https://example.com/a: \1 #{{/"))
    prefix = r"https://example.com/a: \1 #%7B%7B/"
    assert linked == [prefix + url.lstrip("/") for url in urls(rules)]
    assert linked and all(url.startswith(prefix + path) for url in linked)
