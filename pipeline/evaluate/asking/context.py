"""The evidence that `run` puts before a probe. None of it is from after --until."""

from collections.abc import Callable, Mapping

import polars as pl

from ...probes import PROBE
from ...prompts.wording import shared_opening
from ..task.load import Task, probe_rows

# From a row of Task.probes to its evidence, best first.
Context = Callable[[Mapping[str, str]], list[str]]


def nothing(task: Task, top_k: int) -> Context:
    return lambda probe: []


def own_evidence(task: Task, top_k: int) -> Context:
    evidence: dict[str, str] = dict(task.everything.select("id", "evidence").rows())
    return lambda probe: [evidence[probe["update_id"]]]


def best_by_bm25(task: Task, top_k: int) -> Context:
    import numpy as np

    from .bm25 import Bm25

    first, last = (pl.col(name).str.to_date().cast(pl.Int32) for name in ("date", "effective_date"))
    # Updates outside the selection are searched too: it says what is asked, not what was known.
    corpus = (
        task.known.group_by("evidence")
        .agg(first=first.min(), last=last.min())
        .sort("first", "evidence")
    )
    texts = corpus["evidence"].to_list()
    index = Bm25()
    index.add(texts)
    firsts, lasts = corpus["first"].to_numpy(), corpus["last"].to_numpy()
    days = task.everything.select("id", first, last).rows_by_key("id", unique=True)
    # The instructions that all prompts of a probe share would only blur the search.
    instructions = {
        name: shared_opening(prompts["input"]).rpartition("\n")[0]
        for (name,), prompts in probe_rows(task.everything, list(PROBE)).group_by("probe")
    }

    def search(probe: Mapping[str, str]) -> list[str]:
        query = probe["input"].removeprefix(instructions[probe["probe"]])
        first_day, last_day = days[probe["update_id"]]
        [known] = np.nonzero((firsts <= first_day) & (lasts <= last_day))
        return [texts[position] for position in index.best(query, top_k, known)]

    return search
