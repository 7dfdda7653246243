"""The report's charts, as inline SVG."""

import math
from collections.abc import Sequence
from xml.etree import ElementTree

import leather
from markupsafe import Markup

WIDTH = 440
COLOUR = "#2b6c8f"
MAX_LABEL = 20

leather.theme.background_color = "none"
leather.theme.margin = 0.04
leather.theme.label_color = "#44505a"
leather.theme.tick_color = "#e2e7ea"
leather.theme.tick_font_family = "monospace"
leather.theme.tick_font_size = 13


def bars(counts: Sequence[tuple[str, int]]) -> Markup:
    """One horizontal bar for each name, the first on top."""
    # A category is its position, since two long names may be cut to the same label.
    labels = {str(position): _label(name) for position, (name, _) in enumerate(counts)}
    chart = leather.Chart()
    _add_count_axis(chart, "x", max(count for _, count in counts))
    longest = max(map(len, labels.values()))
    keys = {key.ljust(longest): label for key, label in labels.items()}  # It sizes the margin.
    chart.add_y_axis(tick_formatter=lambda key, *_: keys[key])
    data = [(count, key) for key, (_, count) in zip(keys, counts, strict=True)]
    chart.add_bars(data, fill_color=COLOUR)
    return _svg(chart, 60 + 24 * len(counts))


def columns(per_year: dict[int, int]) -> Markup:
    years = range(min(per_year), max(per_year) + 1)
    chart = leather.Chart()
    _add_count_axis(chart, "y", max(per_year.values()))
    chart.add_x_axis(ticks=[str(year) for year in years[:: math.ceil(len(years) / 6)]])
    chart.add_columns([(str(year), per_year.get(year, 0)) for year in years], fill_color=COLOUR)
    return _svg(chart, 280)


def _label(name: str) -> str:
    name = "".join(character if character.isprintable() else " " for character in name)
    return name if len(name) <= MAX_LABEL else f"{name[: MAX_LABEL - 1]}…"


def _add_count_axis(chart: leather.Chart, axis: str, most: int) -> None:
    steps = (factor * 10**power for power in range(12) for factor in (1, 2, 5))
    step = next(step for step in steps if step * 4 >= most)
    top = math.ceil(most / step) * step
    getattr(chart, f"add_{axis}_scale")(0, top)
    getattr(chart, f"add_{axis}_axis")(ticks=list(range(0, top + 1, step)))


def _svg(chart: leather.Chart, height: int) -> Markup:
    # The table under each chart says the same to a screen reader.
    svg = ElementTree.Element("svg", {"viewBox": f"0 0 {WIDTH} {height}", "aria-hidden": "true"})
    svg.append(chart.to_svg_group(WIDTH, height))
    return Markup(ElementTree.tostring(svg, encoding="unicode"))
