"""A second model's verdict on open answers, and on closed ones that the matcher cannot read."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence

from ..files import locked
from ..progress import log
from ..schema import LABELS, PROBE
from ..sources.cache import cache_path, load_entry, save_entry
from ..templating import Templates
from .chat import Chat, PromptRefused, in_parallel
from .matcher import REFUSAL, match_label, visible

MAX_TOKENS = 1024
_GRADE = re.compile(r"(?i)\b(?:score|grade|rating)\W{0,8}([1-5])(?![\d.,]\d|\d)")
_BARE_GRADE = re.compile(r"\W*([1-5])(?:\s*/\s*5)?\W*")


def judge(
    items: Sequence[Mapping[str, str]], url: str, model: str, concurrency: int
) -> list[str | None]:
    """For each probe with its response: a grade from 1 to 5, a label, REFUSAL, or None."""
    chat, environment = Chat(url, model, MAX_TOKENS), Templates().environment
    prompts = [
        environment.get_template(
            f"judge/{'closed' if PROBE[item['probe']].closed else 'open'}.j2"
        ).render(
            item,
            reply=json.dumps(visible(item["response"]) or item["response"], ensure_ascii=False),
        )
        for item in items
    ]
    closed = {
        prompt: PROBE[item["probe"]].closed for prompt, item in zip(prompts, items, strict=True)
    }
    folder = cache_path("judge")
    entries = {
        prompt: folder
        / f"{hashlib.sha256(json.dumps([url, model, prompt]).encode()).hexdigest()}.json.gz"
        for prompt in closed
    }

    def ask(prompt: str) -> None:
        try:
            reply = chat.ask(prompt)
        except PromptRefused as refusal:
            refusals.append(str(refusal))
            return
        verdicts[prompt] = _read_label(reply) if closed[prompt] else _read_grade(reply)
        if verdicts[prompt]:
            save_entry(entries[prompt], verdicts[prompt])

    refusals: list[str] = []
    with locked(folder):
        verdicts = {prompt: load_entry(entry, str) for prompt, entry in entries.items()}
        pending = [prompt for prompt, verdict in verdicts.items() if verdict is None]
        in_parallel(ask, pending, concurrency, f"Judging {len(pending):,} replies")
    if unjudged := sum(verdict is None for verdict in verdicts.values()):
        why = min(refusals, default="Its replies did not follow the rubric.")
        log.warning(
            "The judge gave no verdict on %d replies, which stay unscored. %s", unjudged, why
        )
    return [verdicts[prompt] for prompt in prompts]


def _read_grade(reply: str) -> str | None:
    text = visible(reply) or ""
    if bare := _BARE_GRADE.fullmatch(text):
        return bare[1]
    grades: list[str] = _GRADE.findall(text)
    return grades[-1] if grades else None


def _read_label(reply: str) -> str | None:
    label = match_label(reply)
    if label in LABELS:
        return label
    return REFUSAL if re.search(r"(?i)\bnone\W*$", visible(reply) or "") else None
