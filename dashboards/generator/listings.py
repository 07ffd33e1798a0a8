"""Tables, whose labels have titles and link to their detail."""

from collections.abc import Mapping, Sequence
from string import ascii_uppercase
from typing import NamedTuple

from grafana_foundation_sdk.builders import common, table
from grafana_foundation_sdk.cog.builder import Builder
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.common import TableSortByFieldState
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

from . import links
from .colours import GREY, Levels, Word, Words, mappings, thresholds
from .panels import DATASOURCE, SHARE, properties, query

TITLES = {
    "instance": "Instance",
    "datname": "Database",
    "schemaname": "Schema",
    "relname": "Table",
    "holder_type": "Kind",
    "usename": "Role",
    "slot_name": "Replication slot",
}

COLOURED = {"type": "color-text"}
BLANK = Word("")


class Column(NamedTuple):
    title: str
    expr: str
    unit: str
    levels: Levels | None = None
    words: Words | None = None


def order(headings: Sequence[str], descending: bool) -> list[Builder[TableSortByFieldState]]:
    return [common.TableSortByFieldState().display_name(each).desc(descending) for each in headings]


def grid(
    title: str,
    advice: str,
    exprs: Sequence[str],
    titles: Mapping[str, str],
    styles: Mapping[str, Mapping[str, object]],
) -> table.Panel:
    """`titles` picks the fields and their order. `styles` has properties, by field."""
    organize = {
        "includeByName": dict.fromkeys(titles, True),
        "indexByName": {name: index for index, name in enumerate(titles)},
        "renameByName": dict(titles),
    }
    panel = (
        table.Panel()
        .title(title)
        .description(advice)
        .datasource(DATASOURCE)
        .with_transformation(model.DataTransformerConfig(id_val="merge", options={}))
        .with_transformation(model.DataTransformerConfig(id_val="organize", options=organize))
        .min_width(80)
        .span(24)
    )
    for index, expr in enumerate(exprs):
        panel.with_target(query(index, expr).instant().format(PromQueryFormat.TABLE))
    for name, heading in titles.items():
        style: dict[str, object] = {"mappings": mappings(None, BLANK)}
        if name in links.DETAIL:
            style["links"] = [links.of_cell(name, TITLES).build()]
        panel.override_by_name(heading, properties(style | dict(styles.get(name, {}))))
    return panel


def listing(
    title: str,
    advice: str,
    labels: str,
    columns: Sequence[Column],
    height: int,
    empty: str,
    sorted_by: int = 1,
) -> table.Panel:
    """A row for each combination of `labels`, in the order of the first `sorted_by` columns."""
    titles = {label: TITLES[label] for label in labels.split(", ")}
    styles = {}
    for letter, column in zip(ascii_uppercase, columns, strict=False):
        style: dict[str, object] = {
            "unit": column.unit,
            "mappings": mappings(column.words, Word("-", GREY)),
        }
        if column.unit == SHARE:
            style["decimals"] = 1
        if column.levels:
            style["thresholds"] = thresholds(column.levels).build()
            style["custom.cellOptions"] = COLOURED
        titles[f"Value #{letter}"] = column.title
        styles[f"Value #{letter}"] = style
    # The rows are merged by their labels, so each query must leave the same ones.
    exprs = [f"max by ({labels}) ({column.expr})" for column in columns]
    return (
        grid(title, advice, exprs, titles, styles)
        .no_value(empty)
        .sort_by(order([column.title for column in columns[:sorted_by]], descending=True))
        .height(height)
    )
