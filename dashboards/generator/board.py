"""What the dashboards share: variables, links, annotations, and the table at their top."""

from collections.abc import Sequence

from grafana_foundation_sdk.builders import dashboard
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.table import Options as TableOptions

from . import attention
from .panels import DATASOURCE, Panel
from .queries import database, in_step, server


def forced_discards() -> dashboard.AnnotationQuery:
    return (
        dashboard.AnnotationQuery()
        .name("Forced discards")
        .datasource(DATASOURCE)
        .enable(True)
        .icon_color("purple")
        .expr(f"{in_step('undo_forced_discards_total')} > 0")
        .step("5s")
        .title_format("Undo was discarded by force")
        .text_format("In {{datname}} on {{instance}}. zheapctl undo history tells who held it.")
    )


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
        .annotation(forced_discards())
        .with_variable(
            dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus")
        )
        .with_variable(variable("instance", "Instance", "zheap_up"))
        .with_variable(variable("datname", "Database", server("database_up")))
        .with_variable(variable("relname", "Table", database("slots_claims_total")))
    )
    for number, panel in enumerate([attention.build(), *panels], 1):
        builder.with_panel(panel.id(number))
    return without_stray_defaults(builder.build())


def without_stray_defaults(board: model.Dashboard) -> model.Dashboard:
    """The SDK fills in fields that Grafana's schema lacks, and tucks links away in a menu."""
    for each in board.templating.list_val or []:
        each.auto = each.auto_count = each.auto_min = None
    for annotation in board.annotations.list_val or []:
        annotation.placement = None  # type: ignore[assignment]
    for link in board.links or []:
        link.placement = None  # type: ignore[assignment]
    for panel in board.panels or []:
        if isinstance(panel, model.Panel) and isinstance(panel.options, TableOptions):
            panel.options.footer = None
    return board
