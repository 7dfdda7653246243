"""The evidence that is put before a probe."""

from collections.abc import Callable, Mapping

import polars as pl

from ...base.choices import load_choice
from ...prompts.wording import shared_opening
from ..task.load import Task, probe_rows
from ..task.selection import Selection, effective_date
from . import CONTEXTS

# From a row of Task.probes to a text.
Prompter = Callable[[Mapping[str, str]], str]


def make_prompter(task: Task, context: str, selection: Selection, top_k: int) -> Prompter:
    search = load_choice("--context", context, CONTEXTS)(task, selection, top_k)
    if search is None:
        return lambda probe: probe["input"]
    return lambda probe: f"Evidence:\n{search(probe)}\n\n{probe['input']}"


def nothing(task: Task, selection: Selection, top_k: int) -> None:
    return None


def own_evidence(task: Task, selection: Selection, top_k: int) -> Prompter:
    evidence: dict[str, str] = dict(task.updates.select("id", "evidence").rows())
    return lambda probe: evidence[probe["update_id"]]


def best_by_bm25(task: Task, selection: Selection, top_k: int) -> Prompter:
    import bm25s
    import numpy as np

    def day(date: pl.Expr) -> pl.Expr:
        return date.str.to_date().cast(pl.Int32)

    # The whole release is searched: the window says what is asked, not what was known.
    rows = task.everything.select(
        "id", "evidence", first=day(pl.col("date")), last=day(effective_date(selection))
    )
    corpus = rows.group_by("evidence").agg(pl.col("first", "last").min()).sort("first", "evidence")
    index = bm25s.BM25()
    index.index(
        bm25s.tokenize(corpus["evidence"].to_list(), show_progress=False), show_progress=False
    )
    firsts, lasts = corpus["first"].to_numpy(), corpus["last"].to_numpy()
    days = rows.select("id", "first", "last").rows_by_key("id", unique=True)
    # The instructions that all prompts of a probe share would only blur the search.
    instructions = {
        name: shared_opening(prompts["input"]).rpartition("\n")[0]
        for (name,), prompts in probe_rows(task.everything).group_by("probe")
    }

    def search(probe: Mapping[str, str]) -> str:
        query = probe["input"].removeprefix(instructions[probe["probe"]])
        [words] = bm25s.tokenize(query, return_ids=False, show_progress=False)
        first, last = days[probe["update_id"]]
        [known] = np.nonzero((firsts <= first) & (lasts <= last))
        scores = index.get_scores_from_ids(index.get_tokens_ids(words))[known]
        best = known[np.argsort(-scores, kind="stable")[:top_k]]
        return "\n\n".join(corpus["evidence"][int(row)] for row in best)

    return search
