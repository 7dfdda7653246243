"""A second model's verdict on open answers, and on closed ones that the matcher cannot read."""

import json
import re
from collections.abc import Mapping, Sequence
from functools import partial

import polars as pl

from ...base.cache import cache_path, load_entry, save_entry
from ...base.errors import MedkitError
from ...base.files import locked
from ...base.progress import log
from ...facts import LABELS
from ...probes import PROBE
from ...prompts.templating import Templates
from ..asking.chat import Chat
from ..asking.parallel import in_parallel
from ..asking.store import prompt_hash
from .marks import Judge
from .reading import REFUSAL, UNCLEAR
from .reasoning import without_reasoning

MAX_TOKENS = 1024
_GRADE = re.compile(
    r"(?:\b(?:score|grade|rating)(?: \([^()]*\))? ?(?::|=|is)\W*|^\W*(?=\d(?: ?/ ?5)?\W*$))"
    r"([1-5])(?!\d|[.,]0*[1-9])"
)
_LABEL = re.compile(
    rf"(?:\blabel ?(?::|=|is)|^(?=\W*\w+(?: \w+)?\W*$))\W*({'|'.join(LABELS)}|none)\b"
)


def make_judge(url: str | None, model: str | None, concurrency: int = 4) -> Judge | None:
    if not (url or model):
        return None
    if not (url and model):
        raise MedkitError("A judge needs both --judge-url and --judge-model.")
    return partial(judge, url=url, model=model, concurrency=concurrency)


def judge(
    items: Sequence[Mapping[str, str]], url: str, model: str, concurrency: int
) -> list[str | None]:
    """For each probe with its response: a grade from 1 to 5, a label, UNCLEAR, or None."""
    chat, environment = Chat(url, model, MAX_TOKENS), Templates().environment
    prompts, patterns = [], {}
    for item in items:
        form, pattern = ("closed", _LABEL) if PROBE[item["probe"]].closed else ("open", _GRADE)
        reply = json.dumps(item["answer_text"], ensure_ascii=False)
        prompts.append(environment.get_template(f"judge/{form}.j2").render(item, reply=reply))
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
    return [UNCLEAR if verdicts[prompt] == REFUSAL else verdicts[prompt] for prompt in prompts]


def _verdict(reply: str, pattern: re.Pattern[str]) -> str | None:
    """The last line of the form that the rubric asks for. The judge's reasons do not count."""
    text = without_reasoning(pl.Series([reply])).item() or ""
    found: list[str] = pattern.findall(re.sub(r"[\s*_`\"#-]+", " ", text.lower()))
    return {"none": REFUSAL}.get(found[-1], found[-1]) if found else None
