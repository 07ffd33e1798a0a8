"""Figures and graphs. Each takes a description that says what to do, and a unit."""

import re
from collections.abc import Mapping
from string import ascii_uppercase

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, table, timeseries
from grafana_foundation_sdk.models import common as kinds
from grafana_foundation_sdk.models import dashboard as model

from . import links
from .colours import NEUTRAL, UNKNOWN, Levels, Word, Words, mappings, thresholds
from .queries import labelled

DATASOURCE = kinds.DataSourceRef(type_val="prometheus", uid="${datasource}")

# Grafana would give a small share three significant digits.
SHARE = "percentunit"

Panel = stat.Panel | table.Panel | timeseries.Panel


def query(index: int, expr: str) -> prometheus.Dataquery:
    return prometheus.Dataquery().ref_id(ascii_uppercase[index]).datasource(DATASOURCE).expr(expr)


def properties(values: Mapping[str, object]) -> list[model.DynamicConfigValue]:
    return [model.DynamicConfigValue(*pair) for pair in values.items()]


def figure(
    title: str,
    advice: str,
    expr: str,
    unit: str,
    levels: Levels = NEUTRAL,
    words: Words | None = None,
    absent: Word = UNKNOWN,
    name: str | None = None,
) -> stat.Panel:
    """One current number. `name` is a legend, which says whose it is."""
    target = query(0, expr).instant()
    text_mode = kinds.BigValueTextMode.VALUE_AND_NAME if name else kinds.BigValueTextMode.VALUE
    panel = (
        stat.Panel()
        .title(title)
        .description(advice)
        .datasource(DATASOURCE)
        .with_target(target.legend_format(name) if name else target)
        .unit(unit)
        .mappings(mappings(words, absent))
        .thresholds(thresholds(levels))
        .color_scheme(dashboard.FieldColor().mode(model.FieldColorModeId.THRESHOLDS))
        .graph_mode(kinds.BigValueGraphMode.NONE)
        .text_mode(text_mode)
        .wide_layout(False)
        .justify_mode(kinds.BigValueJustifyMode.CENTER)
        .text(common.VizTextDisplayOptions().value_size(32).title_size(14))
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .span(4)
        .height(3)
    )
    return panel.decimals(1) if unit == SHARE else panel


def flagged_figure(
    title: str, advice: str, expr: str, unit: str, *, usual: str, when: str, warning: str
) -> stat.Panel:
    """A number under the note `usual`. While `when` has a result, it is orange under `warning`."""
    flagged = labelled(f"{expr} and on () ({when})", note=warning)
    noted = f"{flagged} or on () {labelled(expr, note=usual)}"
    orange = model.FieldColor(model.FieldColorModeId.FIXED, "orange")
    panel = figure(title, advice, noted, unit, name="{{note}}")
    return panel.override_by_name(warning, properties({"color": orange}))


def graph(
    title: str,
    advice: str,
    series: dict[str, str],
    unit: str,
    levels: Levels = NEUTRAL,
    *,
    stacked: bool = False,
    signed: bool = False,
    at_least: float | None = None,
    colours: Mapping[str, str] | None = None,
    detail: str | None = None,
    empty: str = "No data",
) -> timeseries.Panel:
    """Lines over time. `series` maps each legend to its expression.

    The axis reaches `at_least`, so that noise does not fill the panel. `colours` go by the end of
    a legend. `detail` is the label whose dashboard a line links to.
    """
    panel = (
        timeseries.Panel()
        .title(title)
        .description(advice)
        .datasource(DATASOURCE)
        .unit(unit)
        .no_value(empty)
        .thresholds(thresholds(levels))
        .color_scheme(dashboard.FieldColor().mode(model.FieldColorModeId.PALETTE_CLASSIC))
        .line_width(2)
        .point_size(3)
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
        .height(7)
    )
    for index, (legend, expr) in enumerate(series.items()):
        panel.with_target(query(index, expr).range().legend_format(legend))
    if levels != NEUTRAL:
        dashed = kinds.GraphThresholdsStyleMode.DASHED
        panel.thresholds_style(common.GraphThresholdsStyleConfig().mode(dashed))
    if not signed:
        panel.min(0)
    if at_least:
        panel.axis_soft_max(at_least)
    if stacked:
        # An empty part's line would be drawn over that of the part below it.
        panel.stacking(common.StackingConfig().mode(kinds.StackingMode.NORMAL))
        panel.fill_opacity(70).line_width(0).show_points(kinds.VisibilityMode.NEVER)
    for ending, colour in (colours or {}).items():
        fixed = model.FieldColor(model.FieldColorModeId.FIXED, colour)
        panel.override_by_regexp(f"/(^| ){re.escape(ending)}$/", properties({"color": fixed}))
    if detail:
        panel.data_links([links.of_series(detail)])
    return panel
