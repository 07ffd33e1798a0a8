"""What the dashboards share: variables, links, and selectors that obey the variables."""

from collections.abc import Sequence

from grafana_foundation_sdk.builders import dashboard
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.table import Options as TableOptions

from . import limits
from .panels import DATASOURCE, Levels, Panel, high_is_bad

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


def top(expr: str) -> str:
    return f"topk(10, {expr})"


CAP_SHARE = f"{database('undo_retained_bytes')} / {database('undo_max_bytes')}"
CAP_LEVELS = high_is_bad(limits.CAP_WARNING, limits.CAP_CRITICAL)
UNTIL_FULL = database("undo_time_until_full_seconds")
UNTIL_FULL_LEVELS: Levels = ("red", [(limits.FULL_WITHIN_SECONDS, "green")])
XID_AGE_LEVELS = high_is_bad(limits.XID_AGE_WARNING, limits.XID_AGE_CRITICAL)


def variable(name: str, label: str, selector: str) -> dashboard.QueryVariable:
    return (
        dashboard.QueryVariable(name)
        .label(label)
        .datasource(DATASOURCE)
        .query(f"label_values({selector}, {name})")
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(model.VariableSort.ALPHABETICAL_ASC)
        .multi(True)
        .include_all(True)
        # Without the flag, Prometheus 2 leaves out a name that has a newline.
        .all_value("(?s).*")
        .current(model.VariableOption(text="All", value="$__all"))
    )


def assemble(name: str, description: str, panels: Sequence[Panel]) -> model.Dashboard:
    builder = (
        dashboard.Dashboard(f"zheap / {name}")
        .uid(f"zheap-{name.lower()}")
        .description(description)
        .tags(["zheap"])
        .time("now-3h", "now")
        .refresh("30s")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .link(
            dashboard.DashboardLink("zheap")
            .type(model.DashboardLinkType.DASHBOARDS)
            .tags(["zheap"])
            .include_vars(True)
            .keep_time(True)
        )
        .with_variable(
            dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus")
        )
        .with_variable(variable("instance", "Instance", "zheap_up"))
        .with_variable(variable("datname", "Database", server("database_up")))
        .with_variable(variable("relname", "Table", database("slots_claims_total")))
    )
    for number, panel in enumerate(panels, 1):
        builder.with_panel(panel.id(number))
    return without_stray_defaults(builder.build())


def without_stray_defaults(board: model.Dashboard) -> model.Dashboard:
    """The SDK fills in fields that Grafana's schema lacks, and tucks links away in a menu."""
    for each in board.templating.list_val or []:
        each.auto = each.auto_count = each.auto_min = None
    for link in board.links or []:
        link.placement = None  # type: ignore[assignment]
    for panel in board.panels or []:
        if isinstance(panel, model.Panel) and isinstance(panel.options, TableOptions):
            panel.options.footer = None
    return board
