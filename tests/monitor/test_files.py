"""Checks the files of dashboards/ with no server: generator, Grafana's schema, and the manual."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import yaml

REPO = Path(__file__).resolve().parents[2]
DASHBOARDS = REPO / "dashboards"
MODULES = Path(os.environ["ZHEAP_CACHE"]) / "grafana-schema/node_modules"

BOARDS = {path.stem: path.read_text() for path in DASHBOARDS.glob("grafana/dashboards/*.json")}
GROUP, _ = yaml.safe_load((DASHBOARDS / "prometheus/alerts.yml").read_text())["groups"]


def check_generated(folder: Path) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-m", "generator", "--check", str(folder)]
    return subprocess.run(command, cwd=DASHBOARDS, capture_output=True, text=True)


def schema_errors(boards: dict[str, str]) -> str:
    """Each becomes a typed literal, in which the compiler refuses unknown keys too."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "node_modules").symlink_to(MODULES)
        shutil.copy(Path(__file__).with_name("schema.ts"), folder)
        for stem, text in boards.items():
            source = f"import type {{ Board }} from './schema'; export const board: Board = {text}"
            (folder / f"{stem}.ts").write_text(source)
        options = [
            "--strict",
            "--noEmit",
            "--skipLibCheck",
            "--module",
            "preserve",
            "--lib",
            "es2022",
        ]
        command = [str(MODULES / ".bin/tsc"), *options, *(f"{stem}.ts" for stem in boards)]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        return done.stdout + done.stderr


class Files(unittest.TestCase):
    def test_they_are_what_the_generator_writes(self) -> None:
        done = check_generated(DASHBOARDS)
        self.assertEqual(done.returncode, 0, done.stderr)

    def test_an_edited_a_missing_and_a_stray_file_are_noticed(self) -> None:
        with tempfile.TemporaryDirectory() as name:
            copy = Path(shutil.copytree(DASHBOARDS, Path(name) / "dashboards"))
            (copy / "grafana/dashboards/zheap-undo.json").write_text("{}")
            (copy / "grafana/dashboards/stray.json").write_text("{}")
            (copy / "prometheus/alerts.yml").unlink()
            done = check_generated(copy)
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stderr, "stray.json.*zheap-undo.json.*alerts.yml")

    def test_the_schema_accepts_the_dashboards_and_no_spoilt_copy(self) -> None:
        faults = {
            "enum": ('"mode": "absolute"', '"mode": "total"'),
            "key": ('"gridPos"', '"gridPosition"'),
            "option": ('"showLegend": true', '"showLegend": "yes"'),
            "custom": ('"mode": "dashed"', '"mode": "dotted"'),
            "variable": ('"includeAll"', '"includesAll"'),
        }
        spoilt = {name: BOARDS["zheap-undo"].replace(*fault, 1) for name, fault in faults.items()}
        errors = schema_errors(BOARDS | spoilt)
        refused = set(re.findall(r"^([\w-]+)\.ts\(", errors, re.MULTILINE))
        self.assertEqual(refused, set(faults), errors)

    def test_each_dashboard_has_the_variables_and_each_panel_says_what_to_do(self) -> None:
        self.assertEqual(
            set(BOARDS), {"zheap-overview", "zheap-undo", "zheap-tables", "zheap-purge"}
        )
        for board in map(json.loads, BOARDS.values()):
            names = [variable["name"] for variable in board["templating"]["list"]]
            self.assertEqual(names, ["datasource", "instance", "datname", "relname"])
            for panel in board["panels"]:
                with self.subTest(panel["title"]):
                    self.assertIn("`zheapctl ", panel["description"])
                    self.assertEqual(panel["datasource"]["uid"], "${datasource}")
                    self.assertLessEqual(panel["gridPos"]["x"] + panel["gridPos"]["w"], 24)

    def test_each_figure_has_a_unit(self) -> None:
        for board in map(json.loads, BOARDS.values()):
            # The first is the table of alerts, which has only words.
            for panel in board["panels"][1:]:
                with self.subTest(panel["title"]):
                    units = json.dumps(panel["fieldConfig"]).count('"unit"')
                    self.assertEqual(
                        units, len(panel["targets"]) if panel["type"] == "table" else 1
                    )

    def test_each_link_leads_to_a_dashboard_and_sets_its_variables(self) -> None:
        urls = [rule["annotations"]["dashboard_url"] for rule in GROUP["rules"]]
        for text in BOARDS.values():
            found = re.findall(r'"url": "(.+)"', text)
            self.assertTrue(found)
            urls += found
        for url in urls:
            uid, query = url.removeprefix("/d/").split("?")
            variables = {each["name"] for each in json.loads(BOARDS[uid])["templating"]["list"]}
            self.assertIn("var-instance=", query)
            self.assertLess(set(re.findall(r"var-(\w+)=", query)), variables)

    def test_each_alert_links_to_a_section_that_gives_its_command(self) -> None:
        for rule in GROUP["rules"]:
            page, anchor = rule["annotations"]["runbook_url"].split("#")
            parts = re.split(r"^## (.*)$", (REPO / page).read_text(), flags=re.MULTILINE)
            sections = dict(zip(map(str.lower, parts[1::2]), parts[2::2], strict=True))
            (command,) = re.findall(r"zheapctl[a-z -]*", rule["annotations"]["command"])
            self.assertIn(command.strip(), sections[anchor])

    def test_each_rule_is_shown_firing_and_quiet(self) -> None:
        tests = yaml.safe_load((DASHBOARDS / "prometheus/alerts_test.yml").read_text())["tests"]
        cases = [case for test in tests for case in test.get("promql_expr_test", [])]
        for rule in GROUP["rules"]:
            names = (f'"{rule["alert"]}"', f'"{rule["labels"]["severity"]}"')
            own = [case for case in cases if all(name in case["expr"] for name in names)]
            self.assertEqual({bool(case["exp_samples"]) for case in own}, {True, False}, names)

    def test_the_provisioned_data_source_suits_the_variable(self) -> None:
        path = DASHBOARDS / "grafana/provisioning/datasources/zheap.yml"
        (source,) = yaml.safe_load(path.read_text())["datasources"]
        for board in map(json.loads, BOARDS.values()):
            self.assertEqual(board["templating"]["list"][0]["query"], source["type"])


if __name__ == "__main__":
    unittest.main()
