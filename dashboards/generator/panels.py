"""The three kinds of panel. Each takes a description that says what to do, and a unit."""

from collections.abc import Sequence
from string import ascii_uppercase
from typing import NamedTuple

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, table, timeseries
from grafana_foundation_sdk.models import common as kinds
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

DATASOURCE = kinds.DataSourceRef(type_val="prometheus", uid="${datasource}")

# A colour for the lowest values, and then each colour from its value up.
Levels = tuple[str, Sequence[tuple[float, str]]]
NEUTRAL: Levels = ("blue", [])

Panel = stat.Panel | table.Panel | timeseries.Panel


class Column(NamedTuple):
    title: str
    expr: str
    unit: str
    levels: Levels | None = None


def high_is_bad(warning: float | None, critical: float | None = None) -> Levels:
    steps = [(warning, "orange"), (critical, "red")]
    return ("green", [(value, colour) for value, colour in steps if value is not None])


def thresholds(levels: Levels) -> dashboard.ThresholdsConfig:
    base, steps = levels
    return (
        dashboard.ThresholdsConfig()
        .mode(model.ThresholdsMode.ABSOLUTE)
        .steps([model.Threshold(None, base), *(model.Threshold(*step) for step in steps)])
    )


def query(index: int, expr: str) -> prometheus.Dataquery:
    return prometheus.Dataquery().ref_id(ascii_uppercase[index]).datasource(DATASOURCE).expr(expr)


def figure(
    title: str, advice: str, expr: str, unit: str, levels: Levels = NEUTRAL, absent: str = "-"
) -> stat.Panel:
    """One current number."""
    return (
        stat.Panel()
        .title(title)
        .description(advice)
        .datasource(DATASOURCE)
        .with_target(query(0, expr).instant())
        .unit(unit)
        .no_value(absent)
        .thresholds(thresholds(levels))
        .color_scheme(dashboard.FieldColor().mode(model.FieldColorModeId.THRESHOLDS))
        .graph_mode(kinds.BigValueGraphMode.NONE)
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .span(4)
        .height(4)
    )


def graph(
    title: str,
    advice: str,
    series: dict[str, str],
    unit: str,
    levels: Levels = NEUTRAL,
    stacked: bool = False,
    signed: bool = False,
) -> timeseries.Panel:
    """Lines over time. `series` maps each legend to its expression."""
    panel = (
        timeseries.Panel()
        .title(title)
        .description(advice)
        .datasource(DATASOURCE)
        .unit(unit)
        .thresholds(thresholds(levels))
        .color_scheme(dashboard.FieldColor().mode(model.FieldColorModeId.PALETTE_CLASSIC))
        .legend(
            common.VizLegendOptions()
            .show_legend(True)
            .display_mode(kinds.LegendDisplayMode.LIST)
            .placement(kinds.LegendPlacement.BOTTOM)
        )
        .tooltip(
            common.VizTooltipOptions()
            .mode(kinds.TooltipDisplayMode.MULTI)
            .sort(kinds.SortOrder.DESCENDING)
        )
        .span(12)
        .height(8)
    )
    for index, (legend, expr) in enumerate(series.items()):
        panel.with_target(query(index, expr).range().legend_format(legend))
    if levels != NEUTRAL:
        dashed = kinds.GraphThresholdsStyleMode.DASHED
        panel.thresholds_style(common.GraphThresholdsStyleConfig().mode(dashed))
    if not signed:
        panel.min(0)
    if stacked:
        panel.stacking(common.StackingConfig().mode(kinds.StackingMode.NORMAL)).fill_opacity(40)
    return panel


def listing(title: str, advice: str, labels: str, columns: Sequence[Column]) -> table.Panel:
    """A row for each combination of `labels`, sorted by the first of several columns."""
    renames = {f"Value #{ascii_uppercase[i]}": column.title for i, column in enumerate(columns)}
    organize = {"excludeByName": {"Time": True}, "renameByName": renames}
    panel = (
        table.Panel()
        .title(title)
        .description(advice)
        .datasource(DATASOURCE)
        .no_value("-")
        .with_transformation(model.DataTransformerConfig(id_val="merge", options={}))
        .with_transformation(model.DataTransformerConfig(id_val="organize", options=organize))
        .sort_by([common.TableSortByFieldState().display_name(columns[0].title).desc(True)])
        .span(24)
        .height(8)
    )
    for index, column in enumerate(columns):
        # The rows are merged by their labels, so each query must leave the same ones.
        expr = f"max by ({labels}) ({column.expr})"
        panel.with_target(query(index, expr).instant().format(PromQueryFormat.TABLE))
        properties: dict[str, object] = {"unit": column.unit}
        if column.levels:
            properties["thresholds"] = thresholds(column.levels).build()
            properties["custom.cellOptions"] = {"type": "color-text"}
        values = [model.DynamicConfigValue(*pair) for pair in properties.items()]
        panel.override_by_name(column.title, values)
    return panel
