"""What a method is, how one is made from its name and options, and how its code is called."""

import hashlib
import inspect
import json
import sys
import traceback
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple, Protocol

import msgspec
import polars as pl

from ...base.errors import MedkitError
from ...facts import FACT_COLUMNS, LABELS
from ...probes import PROBE
from ..messages import Prompt, Reply
from ..secrets import quoted, secrets_in
from . import METHODS
from .seeding import forked_generators, seeded

# All that a method sees of an update. Every other probe is held out.
TEACHABLE = (
    "id",
    "date",
    "pmids",
    "evidence",
    *FACT_COLUMNS,
    "endpoint_type",
    "ground truth",
    PROBE["update"].question,
)
RESUME = "Finished work is kept. Run the same command again to resume."
_PLAIN_TYPES = {kind.__name__: kind for kind in (bool, int, float, str)}
_PLAIN_VALUES = (int, float, str, tuple, list, dict, type(None))


class Method(Protocol):
    """A way to teach a model. It may also have `prepare(earlier)`, for what precedes the window."""

    def integrate(self, batch: pl.DataFrame) -> None:
        """Learn one batch."""

    def answer(self, prompts: list[str]) -> Sequence[str | None]:
        """Give one reply to each prompt, or None where there is none. Learn nothing."""


class Question(NamedTuple):
    text: str
    closed: bool
    about: str | None  # the update's id, which only an oracle is told


class Learner:
    """A method with its arguments. Each call of its code is seeded, and its failures reported."""

    method: Method  # only after `start`, since models load slowly

    def __init__(
        self,
        method: str | type[Method] | Method,
        options: Mapping[str, Any] | Sequence[str],
        **settings: Any,
    ) -> None:
        """`options` are keywords, or texts of the form KEY=VALUE. `settings` have their own flags."""
        self._seed = settings["seed"]
        with seeded(self._seed, "import"):
            self.given = given = _import(method) if isinstance(method, str) else method
        kind = given if isinstance(given, type) else type(given)
        self.name = method if isinstance(method, str) else f"{kind.__module__}:{kind.__qualname__}"
        if lacking := [part for part in ("integrate", "answer") if not hasattr(given, part)]:
            raise MedkitError(f"{self.name} is no method: it has no {' and no '.join(lacking)}.")
        if options and given is not kind:
            raise MedkitError("Options are for a method's class, and this one is already made.")
        signature = inspect.signature(kind) if given is kind else inspect.Signature()
        if not isinstance(options, Mapping):
            options = dict(_read_option(text, signature.parameters) for text in options)
        self._arguments = _arguments(self.name, signature, options, settings)
        # A default that is no plain value is part of the class's code.
        self.defaults = {
            key: parameter.default
            for key, parameter in signature.parameters.items()
            if key not in settings and isinstance(parameter.default, _PLAIN_VALUES)
        }
        self.options = self.defaults | dict(options)
        own = options if given is kind else getattr(given, "__dict__", {})
        self._secrets = secrets_in([settings["base_url"], None if self.name in METHODS else own])

    def start(self) -> tuple[str | None, str | None]:
        """Returns the revision of the models that it holds, and its own, of what else it reads."""
        with self._calling("start", "start", fix=""):
            given = self.given
            self.method = given(**self._arguments) if isinstance(given, type) else given
        parts = getattr(self.method, "__dict__", {}).values()
        held = (getattr(part, "revision", None) for part in parts)
        models = sorted({name for name in held if isinstance(name, str)})
        own = getattr(self.method, "revision", None)
        return " ".join(models) or None, own and hashlib.sha256(str(own).encode()).hexdigest()

    def prepare(self, earlier: pl.DataFrame) -> None:
        if prepare := getattr(self.method, "prepare", None):
            with self._calling("prepare", -1):
                prepare(earlier.select(TEACHABLE))

    def integrate(self, batch: pl.DataFrame, title: str, step: int) -> None:
        with self._calling(f"integrate {title}", step):
            self.method.integrate(batch.select(TEACHABLE))

    def answer(
        self, questions: Collection[Question], title: str, step: int, number: int
    ) -> dict[Question, Reply]:
        """`number` counts the calls of a step. A question that got no reply is left out."""
        prompts = [Prompt(text, LABELS if closed else ()) for text, closed, _ in questions]
        for prompt, question in zip(prompts, questions, strict=True):
            prompt.about = question.about
        with self._calling(f"answer for {title}", step, number), forked_generators(self.method):
            replies = self.method.answer(list(prompts))
        if not isinstance(replies, list | tuple) or len(replies) != len(questions):
            found = len(replies) if isinstance(replies, list | tuple) else type(replies).__name__
            raise MedkitError(
                f"The method's `answer` must give a list with one reply for each prompt. It got "
                f"{len(questions)} prompts, and gave {found}."
            )
        if odd := [reply for reply in replies if not isinstance(reply, str | None)]:
            raise MedkitError(f"The method's `answer` must give text, not {type(odd[0]).__name__}.")
        pairs = zip(questions, replies, strict=True)
        return {question: Reply.of(reply) for question, reply in pairs if reply is not None}

    @contextmanager
    def _calling(self, what: str, *place: object, fix: str = RESUME) -> Iterator[None]:
        failure = f"{self.name} failed to {what}"
        with _failures(failure, fix, self._secrets), seeded(self._seed, *place):
            yield


def _arguments(
    name: str, signature: inspect.Signature, options: Mapping[str, Any], settings: Mapping[str, Any]
) -> dict[str, Any]:
    """All of the options, and those of the settings that the class takes."""
    flags = {key: f"--{key.replace('_', '-')}" for key in settings}
    if shared := sorted(options.keys() & settings.keys()):
        raise MedkitError(f"Give {shared[0]} as {flags[shared[0]]}, not as an option.")
    parameters = signature.parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    arguments = {
        key: value
        for key, value in settings.items()
        if value is not None and (takes_any or key in parameters)
    } | dict(options)
    try:
        signature.bind(**arguments)
    except TypeError as error:
        taken = ", ".join(flags.get(key, f"--option {key}=...") for key in parameters)
        raise MedkitError(f"{name}: {error}. It takes {taken or 'nothing'}.") from error
    return arguments


def _import(name: str) -> Any:
    if name not in METHODS and ":" not in name:
        raise MedkitError(
            f"--method takes one of {', '.join(METHODS)}, or module:Class, and not {name!r}."
        )
    # An installed command does not look in the working folder by itself.
    if name not in METHODS and str(Path.cwd()) not in sys.path:
        sys.path.insert(0, str(Path.cwd()))
    with _failures(f"{name} could not be imported", "Check the working folder and PYTHONPATH."):
        return resolve_name(METHODS.get(name, name))


def _read_option(text: str, parameters: Mapping[str, inspect.Parameter]) -> tuple[str, Any]:
    """The value has the type that the class declares. Without one, it is JSON or else text."""
    key, equals, value = text.partition("=")
    key = key.strip().replace("-", "_")
    if not (key and equals):
        raise MedkitError("--option takes KEY=VALUE, such as --option top_k=3.")
    declared = parameters[key].annotation if key in parameters else None
    name, *others = getattr(declared, "__name__", str(declared)).split(" | ")
    if others == ["None"] and value in ("None", "null"):
        return key, None
    if others in ([], ["None"]) and (kind := _PLAIN_TYPES.get(name)):
        try:
            return key, msgspec.convert(value, kind, strict=False)
        except msgspec.ValidationError:
            raise MedkitError(f"--option {key} takes {kind.__name__}.") from None
    try:
        return key, json.loads(value.lower() if value in ("True", "False") else value)
    except ValueError:
        return key, value


@contextmanager
def _failures(what: str, fix: str, secrets: Iterable[str] = ()) -> Iterator[None]:
    """Report an error in a method's own code, with the line that raised it."""
    try:
        yield
    except MedkitError:
        raise
    except (Exception, SystemExit) as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        raise MedkitError(
            f"{what}: {type(error).__name__}: {quoted(error, secrets)} "
            f"({Path(frame.filename).name}, line {frame.lineno}). {fix}".strip()
        ) from error
