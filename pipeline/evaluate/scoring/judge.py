"""A second model's verdict on open answers, and on closed ones that the matcher cannot read."""

import json
import re
from functools import partial

import polars as pl

from ...base.cache import cache_path, load_entry, save_entry
from ...base.errors import MedkitError
from ...base.files import locked
from ...base.progress import log
from ...facts import LABELS
from ...probes import PROBE
from ..asking.parallel import in_parallel
from ..asking.store import prompt_hash
from .marks import REFUSAL, UNCLEAR, Judge
from .reasoning import without_reasoning

MAX_TOKENS = 1024
_GRADE = re.compile(
    r"(?:\b(?:score|grade|rating)(?: \([^()]*\))? ?(?::|=|is)\W*|^\W*(?=\d(?: ?/ ?5)?\W*$))"
    r"([1-5])(?!\d|[.,]0*[1-9])"
)
_LABEL = re.compile(
    rf"(?:\blabel ?(?::|=|is)|^(?=\W*\w+(?: \w+)?\W*$))\W*({'|'.join(LABELS)}|none)\b"
)


def make_judge(url: str | None, model: str | None, concurrency: int) -> Judge | None:
    if bool(url) != bool(model):
        raise MedkitError("A judge needs both --judge-url and --judge-model.")
    return partial(_judge, url, model, concurrency) if url and model else None


def _judge(url: str, model: str, concurrency: int, rows: pl.DataFrame) -> pl.Series:
    """For each probe with its answer_text: a grade from 1 to 5, a label, UNCLEAR, or null."""
    # Scoring without a judge does not wait for these libraries.
    from ...prompts.templating import Templates
    from ..asking.chat import Chat

    chat, templates = Chat(url, model, MAX_TOKENS), Templates()
    prompts, patterns = [], {}
    for row in rows.iter_rows(named=True):
        form, pattern = ("closed", _LABEL) if PROBE[row["probe"]].closed else ("open", _GRADE)
        reply = json.dumps(row["answer_text"], ensure_ascii=False)
        prompts.append(templates.render(f"judge/{form}.j2", **row, reply=reply))
        patterns[prompts[-1]] = pattern
    folder = cache_path("judge")
    entries = {p: folder / f"{prompt_hash(json.dumps([url, model, p]))}.json.gz" for p in patterns}

    def ask(prompt: str) -> None:
        reply = chat.ask(prompt)
        # The last score of a reply that was cut off may be a draft.
        if reply is not None and not (reply.cut_off or reply.prompt_cut):
            verdicts[prompt] = _verdict(reply, patterns[prompt])
        if verdicts[prompt]:
            save_entry(entries[prompt], verdicts[prompt])

    with locked(folder):
        verdicts = {prompt: load_entry(entry, str) for prompt, entry in entries.items()}
        pending = [prompt for prompt, verdict in verdicts.items() if verdict is None]
        in_parallel(ask, pending, concurrency, f"Judging {len(pending):,} replies")
    if unjudged := sum(verdict is None for verdict in verdicts.values()):
        why = chat.why_refused() or f"It did not follow the rubric within {MAX_TOKENS} tokens."
        log.warning("The judge gave no verdict on %d replies. %s", unjudged, why)
    # The cache holds "none" as a refusal, but such a reply has only failed to give a label.
    return pl.Series(map(verdicts.get, prompts), dtype=pl.String).replace(REFUSAL, UNCLEAR)


def _verdict(reply: str, pattern: re.Pattern[str]) -> str | None:
    """The last line of the form that the rubric asks for. The judge's reasons do not count."""
    text = without_reasoning(pl.Series([reply])).item() or ""
    found: list[str] = pattern.findall(re.sub(r"[\s*_`\"#-]+", " ", text.lower()))
    return {"none": REFUSAL}.get(found[-1], found[-1]) if found else None
