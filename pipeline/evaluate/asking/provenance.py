"""Whether a file's replies belong to a release's questions.

Ids survive another seed, rule set or wording, so they cannot show it. A line's `digest` does.
Lines from version 1.0 have none, and only the hash of the prompt that was sent.
"""

from dataclasses import replace
from pathlib import Path

import polars as pl

from ...base.errors import MedkitError
from ...facts import digest
from ..messages import Prompt
from ..task.load import Task
from ..task.selection import Selection, effective_date
from .context import best_by_bm25, nothing, own_evidence
from .store import prompt_hash

PROBE_DIGEST = digest("input", "target")
# Retrieval is slow to repeat, and a line does not say which options it ran with.
RETRIEVALS_CHECKED, LARGEST_TOP_K_TRIED = 200, 10


def check_replies(path: Path, replies: pl.DataFrame, task: Task) -> int:
    """Refuse replies to other questions. Returns how many have nothing to show it either way.

    `replies` are rows of Task.probes, with stated_digest, context and prompt_sha256.
    """
    stated = pl.col("stated_digest")
    with_digest = replies.filter(stated.is_not_null())
    foreign = with_digest.filter(stated != PROBE_DIGEST)["id"].to_list()
    checked = with_digest.height
    older = replies.filter(stated.is_null()).drop_nulls("prompt_sha256")
    for (context,), probes in older.group_by("context", maintain_order=True):
        if (others := _other_prompts(probes, task, context)) is not None:
            foreign += others
            checked += probes.height
    if foreign:
        raise MedkitError(
            f"{path} answers other questions than this release asks, for {len(foreign):,} probes "
            f"such as {foreign[0]}. It comes from a build with another seed, rule set, wording or "
            "version. Score it against the release that it was made from."
        )
    return replies.height - checked


def _other_prompts(probes: pl.DataFrame, task: Task, context: str) -> list[str] | None:
    """The probes whose hash is of another prompt, or None if that cannot be told."""
    if context == "bm25":
        return _other_retrievals(probes, task)
    if context not in ("none", "oracle"):
        return None
    find = (own_evidence if context == "oracle" else nothing)(task, 1)
    return [
        probe["id"]
        for probe in probes.iter_rows(named=True)
        if prompt_hash(Prompt(probe["input"], evidence=find(probe))) != probe["prompt_sha256"]
    ]


def _other_retrievals(probes: pl.DataFrame, task: Task) -> list[str] | None:
    """None where no prompt can be made again, so that the options may be to blame."""
    searches = []
    for dates in ("first", "latest"):
        rows = task.everything.with_columns(effective_date=effective_date(Selection(dates=dates)))
        searches.append(
            best_by_bm25(replace(task, everything=rows, known=rows), LARGEST_TOP_K_TRIED)
        )
    others, options_found = [], False
    for probe in probes.sort("id").head(RETRIEVALS_CHECKED).iter_rows(named=True):
        # A prompt that shows all that a search found would be the same under any larger top_k.
        shows_top_k = [
            top_k < len(found)
            for found in (search(probe) for search in searches)
            for top_k in range(1, len(found) + 1)
            if prompt_hash(Prompt(probe["input"], evidence=found[:top_k])) == probe["prompt_sha256"]
        ]
        if shows_top_k:
            options_found |= all(shows_top_k)
        else:
            others.append(probe["id"])
    return others if options_found or not others else None
