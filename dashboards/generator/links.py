"""Addresses of the dashboards, narrowed to one instance, database or table."""

from collections.abc import Mapping

from grafana_foundation_sdk.builders import dashboard
from grafana_foundation_sdk.models import dashboard as model

# The dashboard with the detail of each label, and the variables that single it out there.
DETAIL = {
    "instance": ("overview", ["instance"]),
    "datname": ("undo", ["instance", "datname"]),
    "relname": ("tables", ["instance", "datname", "relname"]),
}

KEEP_VIEW = "${datasource:queryparam}&${__url_time_range}"


def address(label: str, values: Mapping[str, str], board: str | None = None) -> str:
    name, variables = DETAIL[label]
    query = "&".join(f"var-{each}={values[each]}" for each in variables)
    return f"/d/zheap-{board or name}?{query}"


def of_alert(label: str, board: str | None) -> str:
    """A template of Prometheus."""
    values = {each: f"{{{{ $labels.{each} | urlquery }}}}" for each in DETAIL}
    return address(label, values, board)


def link(label: str, url: str) -> dashboard.DashboardLink:
    title = f"Open the {DETAIL[label][0].title()} dashboard"
    return dashboard.DashboardLink(title).type(model.DashboardLinkType.LINK).url(url)


def of_cell(label: str, titles: Mapping[str, str]) -> dashboard.DashboardLink:
    """For a table whose columns give these titles to the labels."""
    values = {each: f"${{__data.fields.{titles[each]}:percentencode}}" for each in DETAIL}
    return link(label, f"{address(label, values)}&{KEEP_VIEW}")


def of_series(label: str) -> dashboard.DashboardLink:
    values = {each: f"${{__field.labels.{each}:percentencode}}" for each in DETAIL}
    return link(label, f"{address(label, values)}&{KEEP_VIEW}")
