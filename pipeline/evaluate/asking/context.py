"""The evidence that is put before a probe."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from ...base.choices import load_choice
from ...probes import PROBE
from ...prompts.wording import shared_opening
from ..task.load import Task, probe_rows
from ..task.selection import Selection, effective_date
from . import CONTEXTS

# From a row of Task.probes to a text, or to the list of evidence texts that a search retrieved.
Context = Callable[[Mapping[str, str]], str | list[str]]


@dataclass(frozen=True)
class Prompt:
    text: str
    retrieved: list[str] | None = None  # the `pmids` of each retrieved evidence text, best first


def make_prompter(
    task: Task, context: str, selection: Selection, top_k: int
) -> Callable[[Mapping[str, str]], Prompt]:
    find: Context | None = load_choice("--context", context, CONTEXTS)(task, selection, top_k)
    if find is None:
        return lambda probe: Prompt(probe["input"])
    pmids = dict(task.everything.group_by("evidence").agg(pl.col("pmids").min()).rows())

    def prompt_for(probe: Mapping[str, str]) -> Prompt:
        found = find(probe)
        if isinstance(found, str):
            return Prompt(with_evidence([found], probe["input"]))
        return Prompt(with_evidence(found, probe["input"]), [pmids[text] for text in found])

    return prompt_for


def with_evidence(texts: Sequence[str], prompt: str) -> str:
    return "Evidence:\n" + "\n\n".join([*texts, prompt])


def nothing(task: Task, selection: Selection, top_k: int) -> None:
    return None


def own_evidence(task: Task, selection: Selection, top_k: int) -> Context:
    evidence: dict[str, str] = dict(task.everything.select("id", "evidence").rows())
    return lambda probe: evidence[probe["update_id"]]


def best_by_bm25(task: Task, selection: Selection, top_k: int) -> Context:
    import numpy as np

    from .bm25 import Bm25

    def day(date: pl.Expr) -> pl.Expr:
        return date.str.to_date().cast(pl.Int32)

    # The whole release is searched: the window says what is asked, not what was known.
    rows = task.everything.select(
        "id", "evidence", first=day(pl.col("date")), last=day(effective_date(selection))
    )
    corpus = rows.group_by("evidence").agg(pl.col("first", "last").min()).sort("first", "evidence")
    texts = corpus["evidence"].to_list()
    index = Bm25(texts)
    firsts, lasts = corpus["first"].to_numpy(), corpus["last"].to_numpy()
    days = rows.select("id", "first", "last").rows_by_key("id", unique=True)
    # The instructions that all prompts of a probe share would only blur the search.
    asked = probe_rows(task.everything, list(PROBE))
    instructions = {
        name: shared_opening(prompts["input"]).rpartition("\n")[0]
        for (name,), prompts in asked.group_by("probe")
    }

    def search(probe: Mapping[str, str]) -> list[str]:
        query = probe["input"].removeprefix(instructions[probe["probe"]])
        first, last = days[probe["update_id"]]
        [known] = np.nonzero((firsts <= first) & (lasts <= last))
        return [texts[position] for position in index.best(query, top_k, known)]

    return search
