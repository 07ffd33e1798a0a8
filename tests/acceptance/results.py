"""Another tool's runs as a result file (see docs/bench.md), for `zheapctl bench report`."""

import hashlib
import json
import os
import platform
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from ratio import Ratio
from workload import AMS

from zheaptest.client import Client

TPS, CPU, WAL = "tps", "cpu_seconds_per_transaction", "wal_bytes_per_transaction"
STEP = "load"

Json = dict[str, object]
Sizes = dict[str, int]


def sizes(client: Client) -> Sizes:
    (row,) = client.run("""
        SELECT sum(pg_table_size(oid)), sum(pg_indexes_size(oid)),
               (SELECT retained_bytes FROM zheap.stat_undo)
        FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind = 'r'""")
    return dict(zip(("table_bytes", "index_bytes", "undo_bytes"), map(int, row), strict=True))


@dataclass
class Run:
    transactions: int
    metrics: dict[str, float]
    before: Sizes
    after: Sizes

    def json(self, ran_first: bool) -> Json:
        peak = {part: max(size, self.after[part]) for part, size in self.before.items()}
        step = {"name": STEP, "peak": peak, "load_over_time": [], "sizes_over_time": []}
        return {"ran_first": ran_first, "steps": [step | vars(self)]}


# By access method, in the order in which they ran.
Pair = dict[str, Run]


class Outcome:
    def __init__(self, case: str, params: Json, pairs: list[Pair]) -> None:
        self.case, self.params, self.pairs = case, params, pairs
        self.ratios = {
            metric: Ratio((p["heap"].metrics[metric], p["zheap"].metrics[metric]) for p in pairs)
            for metric in (TPS, CPU, WAL)
        }

    def comparison(self, metric: str) -> Json:
        ratio = self.ratios[metric]
        verdict = ratio.verdict(metric == TPS)
        is_tie_in_tps = (metric, verdict) == (TPS, "tie")
        return {
            "step": STEP,
            "metric": metric,
            "is_shown": True,
            "is_main": metric == TPS,
            "pairs": len(self.pairs),
            "baseline_median": ratio.heap,
            "candidate_median": ratio.zheap,
            "ratio": {
                "median": ratio.median,
                "min": ratio.range[0],
                "max": ratio.range[1],
                "interval": ratio.interval,
            },
            "verdict": verdict,
            "tie_break": self.ratios[CPU].verdict(False) if is_tie_in_tps else None,
        }

    def json(self) -> Json:
        runs = {am: [p[am].json(am == next(iter(p))) for p in self.pairs] for am in AMS}
        return {
            "case": self.case,
            "variant": {},
            "params": self.params,
            "fingerprint": hashlib.sha256(repr((self.case, self.params)).encode()).hexdigest()[:16],
            "pairs_planned": len(self.pairs),
            "baseline": "heap",
            "candidate": "zheap",
            "comparisons": [self.comparison(metric) for metric in self.ratios],
            "sides": {am: {"access_method": am, "settings": {}, "runs": runs[am]} for am in AMS},
        }


class ResultFile:
    def __init__(self, path: Path, scenario: str, description: str) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path = path
        self.identity: Json = {"scenario": scenario, "description": description}
        self.results: list[Json] = []
        server = Client("postgres").value("""
            SELECT json_build_object(
              'version', current_setting('server_version'), 'is_temporary', true,
              'version_num', current_setting('server_version_num')::int,
              'zheap_version', default_version,
              'settings', (SELECT json_object_agg(name, current_setting(name)) FROM pg_settings
                           WHERE source = 'configuration file' AND category ~ '^(Resource|Write)'))
            FROM pg_available_extensions WHERE name = 'zheap'""")
        host: Json = {"kernel": platform.release(), "threads": os.cpu_count(), "numa_nodes": []}
        self.head = {
            "format_version": 1,
            "zheapctl_version": "none",
            "label": scenario,
            "profile": "laptop",
            "start_time": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
            "host": host | {"runs_load": False},
            "server": server,
            "skipped": [],
        }

    def add(self, outcome: Outcome, is_last: bool) -> None:
        """Saves at once, so that a later failure loses nothing."""
        self.results.append(self.identity | outcome.json())
        document = self.head | {"is_complete": is_last, "results": self.results}
        self.path.write_text(json.dumps(document, indent=2) + "\n")
