"""Expressions that obey the dashboards' variables, and the figures that several of them show."""

from . import limits
from .colours import Levels, Word, high_is_bad

INSTANCE = 'instance=~"$instance"'
DATABASE = INSTANCE + ', datname=~"$datname"'
TABLE = DATABASE + ', relname=~"$relname"'

DATABASE_LEGEND = "{{instance}} {{datname}}"
TABLE_LEGEND = DATABASE_LEGEND + " {{schemaname}}.{{relname}}"


def server(metric: str) -> str:
    return f"zheap_{metric}{{{INSTANCE}}}"


def database(metric: str) -> str:
    return f"zheap_{metric}{{{DATABASE}}}"


def table(metric: str, more: str = "") -> str:
    return f"zheap_{metric}{{{TABLE}{more}}}"


def rate(selector: str) -> str:
    return f"rate({selector}[$__rate_interval])"


def in_step(metric: str) -> str:
    """A counter's rise since the graph's last step, so each event counts once at any zoom.

    increase() needs two scrapes within the step. A lost scrape is bridged.
    """
    lately = f"{database(metric)}[5m]"
    return f"(last_over_time({lately}) - last_over_time({lately} offset $__interval))"


def top(expr: str) -> str:
    return f"topk(10, {expr})"


def labelled(expr: str, **labels: str) -> str:
    for name, value in labels.items():
        expr = f'label_replace({expr}, "{name}", "{value}", "", "")'
    return expr


RETAINED = database("undo_retained_bytes")
HELD = database("undo_holder_held_bytes")
WROTE = database("undo_holder_transaction_bytes")
BLOCKED = database("rollback_blocked_bytes")
BLOCKED_BY_DATABASE = f"sum by (instance, datname) ({BLOCKED})"

# A figure can be absent because there is nothing to report, or because nothing is known.
# NOTHING stands for the first, and a panel shows it as a word.
NOTHING = "-1"


def or_nothing(expr: str, known: str = RETAINED) -> str:
    return f"({expr}) or on () 0 * count({known}) + {NOTHING}"


def over_half(part: str, retained: str = RETAINED) -> str:
    """Those of `part` that are most of their database's undo."""
    whole = f"max by (instance, datname) ({retained})"
    return f"{part} > on (instance, datname) group_left {whole} / 2"


CAP_SHARE = f"{RETAINED} / {database('undo_max_bytes')}"
CAP_LEVELS = high_is_bad(limits.CAP_WARNING, limits.CAP_CRITICAL)
NO_CAP = {NOTHING: Word("no cap", "text")}

UNTIL_FULL_TITLE = "Full in, at last minute's rate"
UNTIL_FULL = database("undo_time_until_full_seconds")
UNTIL_FULL_LEVELS: Levels = ("red", [(limits.FULL_WITHIN_SECONDS, "green")])
NOT_GROWING = {NOTHING: Word("not growing", "green")}

XID_AGE_LEVELS = high_is_bad(limits.XID_AGE_WARNING, limits.XID_AGE_CRITICAL)

# Every running statement holds a little undo for a moment, which is nobody's concern.
YOUNG_HOLDERS = f"{database('undo_holder_age_seconds')} < {limits.LASTING_SECONDS}"
LASTING_HOLDERS = f"({HELD} > 0 unless {YOUNG_HOLDERS})"
