"""What a method is, and how one is made from its name and options."""

import hashlib
import inspect
import json
import sys
import traceback
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Protocol

import msgspec
import polars as pl

from ...base.errors import MedkitError
from ..secrets import quoted, secrets_in
from . import METHODS
from .seeding import seeded

RESUME = "Finished work is kept. Run the same command again to resume."
_PLAIN_TYPES = {kind.__name__: kind for kind in (bool, int, float, str)}
_PLAIN_VALUES = (int, float, str, tuple, list, dict, type(None))


class Method(Protocol):
    """A way to teach a model. It may also have `prepare(earlier)`, for what precedes the window."""

    def integrate(self, batch: pl.DataFrame) -> None:
        """Learn one batch."""

    def answer(self, prompts: list[str]) -> Sequence[str | None]:
        """Give one reply to each prompt, or None where there is none. Learn nothing."""


@dataclass(frozen=True)
class Choice:
    """A method with its arguments. Making it waits until it is needed, since models load slowly."""

    name: str
    given: type[Method] | Method
    options: dict[str, Any]
    settings: dict[str, Any]  # model, base_url and seed, where the class takes them
    defaults: dict[str, Any]  # of the options
    seed: int
    secrets: set[str]

    def make(self) -> Method:
        with self.trying("start", "start", fix=""):
            given = self.given
            return given(**self.settings, **self.options) if isinstance(given, type) else given

    @contextmanager
    def trying(self, what: str, *place: object, fix: str = RESUME) -> Iterator[None]:
        """Around each call of the method's own code, at its `place` in the run."""
        with (
            _failures(f"{self.name} failed to {what}", fix, self.secrets),
            seeded(self.seed, *place),
        ):
            yield


def choose_method(
    method: str | type[Method] | Method,
    options: Mapping[str, Any] | Sequence[str],
    settings: Mapping[str, Any],
) -> Choice:
    """`options` are keywords, or texts of the form KEY=VALUE."""
    with seeded(settings["seed"], "import"):
        given = _import(method) if isinstance(method, str) else method
    kind = given if isinstance(given, type) else type(given)
    name = method if isinstance(method, str) else f"{kind.__module__}:{kind.__qualname__}"
    if lacking := [part for part in ("integrate", "answer") if not hasattr(given, part)]:
        raise MedkitError(f"{name} is no method: it has no {' and no '.join(lacking)}.")
    if options and given is not kind:
        raise MedkitError("Options are for a method's class, and this one is already made.")
    signature = inspect.signature(kind) if given is kind else inspect.Signature()
    parameters = signature.parameters
    if not isinstance(options, Mapping):
        options = dict(_read_option(text, parameters) for text in options)
    if shared := sorted(options.keys() & settings.keys()):
        raise MedkitError(f"Give {shared[0]} as --{shared[0].replace('_', '-')}, not as an option.")
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    taken = {
        key: value
        for key, value in settings.items()
        if value is not None and (takes_any or key in parameters)
    }
    try:
        signature.bind(**taken, **options)
    except TypeError as error:
        flags = (
            f"--{key.replace('_', '-')}" if key in settings else f"--option {key}=..."
            for key in parameters
        )
        raise MedkitError(f"{name}: {error}. It takes {', '.join(flags) or 'nothing'}.") from error
    # A default that is no plain value is part of the class's code.
    defaults = {
        key: parameter.default
        for key, parameter in parameters.items()
        if key not in settings and isinstance(parameter.default, _PLAIN_VALUES)
    }
    own = options if given is kind else getattr(given, "__dict__", {})
    secrets = secrets_in([settings["base_url"], None if name in METHODS else own])
    return Choice(name, given, dict(options), taken, defaults, settings["seed"], secrets)


def revisions(method: Method) -> tuple[str | None, str | None]:
    """Those of the models that a method holds, and its own, which covers what else it reads."""
    held = (getattr(part, "revision", None) for part in getattr(method, "__dict__", {}).values())
    own = getattr(method, "revision", None)
    models = sorted({name for name in held if isinstance(name, str)})
    return " ".join(models) or None, own and hashlib.sha256(str(own).encode()).hexdigest()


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
