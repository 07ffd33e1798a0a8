"""What a value looks like. Green says that all is well, so what is unknown is never green."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from grafana_foundation_sdk.builders import dashboard
from grafana_foundation_sdk.models import dashboard as model

GREY = "#8e8e8e"

# A colour for the lowest values, and then each colour from its value up.
Levels = tuple[str, Sequence[tuple[float, str]]]
NEUTRAL: Levels = ("text", [])


class Word(NamedTuple):
    """Shown in the place of a value."""

    text: str
    colour: str | None = None


Words = Mapping[str, Word]
UNKNOWN = Word("no data", GREY)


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


def mappings(words: Words | None, absent: Word) -> list[model.ValueMapping]:
    """Without a mapping of its own, an absent value gets the colour of the lowest level."""
    specials: list[model.ValueMapping] = [
        model.SpecialValueMap(
            model.DashboardSpecialValueMapOptions(match, model.ValueMappingResult(*absent))
        )
        for match in (model.SpecialValueMatch.NULL_AND_NAN, model.SpecialValueMatch.EMPTY)
    ]
    if not words:
        return specials
    named = {value: model.ValueMappingResult(*word) for value, word in words.items()}
    return [model.ValueMap(named), *specials]
