"""Prompts as column expressions over a comparison's fields."""

import os
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

import jinja2
import polars as pl
from jinja2 import meta, nodes

from ..facts import NAMED_ENDPOINT
from ..probes import PROBES
from ..schema import UPDATES, VERDICT_COLUMNS
from .templating import Templates, template_errors

# What the published prompts name.
FIELDS = ("regimen", "comparator", "condition", "context", "endpoint")
_NOT_YET_KNOWN = ("conflicting_edit", "locality_id", *(probe.question for probe in PROBES))
# What a template can use.
VARIABLES = tuple(
    column.name
    for column in UPDATES
    if column.name not in _NOT_YET_KNOWN and column not in VERDICT_COLUMNS
)

# By probe name.
Wording = Mapping[str, pl.Expr]
# Fixed text and field names in turn, starting and ending with fixed text.
Pieces = Sequence[str]

# A template made only of these can do nothing with a field but print it, or ask if there is one.
_PRINT_ONLY = (
    nodes.Output,
    nodes.TemplateData,
    nodes.If,
    nodes.Const,
    nodes.Include,
    nodes.Extends,
    nodes.Block,
)


def fill(pieces: Pieces) -> pl.Expr:
    """Source text is only ever concatenated, so `{{x}}` in a name stays text."""
    parts = (
        pl.col(piece).fill_null("") if n % 2 else pl.lit(piece) for n, piece in enumerate(pieces)
    )
    return pl.concat_str(parts)


def by_endpoint(named: pl.Expr, unnamed: pl.Expr) -> pl.Expr:
    return pl.when(NAMED_ENDPOINT.is_not_null()).then(named).otherwise(unnamed)


def template_wording(templates: Templates) -> Wording:
    return {probe.name: _compile(templates, f"probes/{probe.name}.j2") for probe in PROBES}


def _compile(templates: Templates, name: str) -> pl.Expr:
    def render(values: Mapping[str, object]) -> str:
        shown = {field: "" if value is None else value for field, value in values.items()}
        return templates.render(name, **shown)

    with template_errors(name):
        print_only = _is_print_only(templates.environment, name)
    if not print_only:
        variables = pl.struct(VARIABLES).struct.with_fields(endpoint=NAMED_ENDPOINT)
        return variables.map_elements(render, pl.String)
    # Rendering twice, with markers for the fields, then stands for every row.
    markers = {field: f"\0{field}\0" for field in FIELDS}
    named, unnamed = (
        fill(re.split(rf"\0({'|'.join(FIELDS)})\0", render(values)))
        for values in (markers, markers | {"endpoint": ""})
    )
    return by_endpoint(named, unnamed)


@lru_cache(64)
def _is_print_only(environment: jinja2.Environment, name: str) -> bool:
    assert environment.loader
    source, filename, _ = environment.loader.get_source(environment, name)
    tree = environment.parse(source, name, filename)
    return all(map(_only_prints, tree.find_all(nodes.Node))) and all(
        part is not None and _is_print_only(environment, part)
        for part in meta.find_referenced_templates(tree)
    )


def _only_prints(node: nodes.Node) -> bool:
    return node.name in FIELDS if isinstance(node, nodes.Name) else isinstance(node, _PRINT_ONLY)


def shared_opening(prompts: pl.Series) -> str:
    """The text that every prompt starts with."""
    # What the first and the last in order share, all between them share too.
    return os.path.commonprefix([str(prompts.min() or ""), str(prompts.max() or "")])  # noqa: RUF071
