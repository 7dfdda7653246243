"""Getting the replies that a plan lacks, call by call, for `run` and `experiment` alike."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import groupby, islice
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from .store import Line, append


class Question(NamedTuple):
    """At one step, each is asked once, however many probes and files share it."""

    text: str
    closed: bool
    about: str | None  # an id, for one who looks up evidence by it


class Asking(NamedTuple):
    """A reply that a plan needs, and the file that holds it."""

    path: str  # A Path is slow to compare, and a long run has millions of these.
    id: str
    digest: str
    stored: Line | None = None


Call = Mapping[Question, list[Asking]]


def calls(askings: Iterable[tuple[Question, Asking]], size: int) -> Iterator[Call]:
    """What is stored has no say in them, so a resumed run makes the calls of a whole one."""
    by_question: dict[Question, list[Asking]] = {}
    for question, asking in askings:
        by_question.setdefault(question, []).append(asking)
    for _, of_file in groupby(by_question.items(), lambda item: item[1][0].path):
        while call := dict(islice(of_file, size)):
            yield call


def settle(
    call: Call,
    answer: Callable[[list[Question]], Mapping[Question, Line]],
    at_hand: Mapping[str, Line] = {},
    whole: bool = False,
) -> list[str]:
    """Store each reply that a call lacks, and return the probes that still have none.

    `at_hand` has replies from another run, by their probes' digests. With `whole`, a call that a
    kill tore is made again with all its questions, so that it draws what it drew then.
    """
    askings = [(question, asking) for question, some in call.items() for asking in some]
    stored = {question: asking.stored for question, asking in askings if asking.stored}
    given = {
        q: at_hand[asking.digest] for q, asking in askings if asking.digest in at_hand
    } | stored
    if wanted := [question for question in call if question not in given]:
        given = {**answer(list(call) if whole and stored else wanted), **given}
    new: dict[str, list[Line]] = {}
    for question, (path, probe, digest, line) in askings:
        if line is None and question in given:
            new.setdefault(path, []).append(replace(given[question], id=probe, digest=digest))
    for path, lines in new.items():
        append(Path(path), lines)
    return [asking.id for question, asking in askings if question not in given]
