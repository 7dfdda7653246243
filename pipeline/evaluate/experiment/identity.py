"""A run's identity: all that decides its replies. Resuming, `--pre` and `compare` go by it."""

from collections.abc import Mapping
from typing import Any

import msgspec

from ...base.about import FORMAT_VERSION, NAME
from ..asking.chat import server_of
from ..asking.store import Line
from . import METHODS

# The options that decide how an untouched model answers. A built-in method's others act later.
MODEL_OPTIONS = ("max_tokens", "closed")
# From what people call each part to its value. A part that an older run did not store is absent.
Identity = dict[str, Any]


class Record(msgspec.Struct, kw_only=True):
    """The content of experiment.json. Version 1.1 stored no `source`, and no option's default."""

    generator: str = NAME
    format_version: int = FORMAT_VERSION
    release_digest: str
    selection: dict[str, Any]
    selection_digest: str
    earlier_digest: str | None = None
    updates: int
    probes: list[str]
    by: str
    retention_every: int | None = None
    batches: list[str]
    method: str
    source: str | None = None
    method_revision: str | None = None
    model: str | None
    revision: str | None = None
    base_url: str | None
    options: dict[str, Any]
    seed: int
    locality_left_out: int
    versions: dict[str, str] = {}
    finished: bool = False

    def of_model(self) -> Identity:
        return {
            "model": self.model or "",
            "server": self.base_url and server_of(self.base_url),
            **({"model's revision": self.revision} if self.revision else {}),
            **{key: self.options[key] for key in MODEL_OPTIONS if key in self.options},
        }

    def of_method(self) -> Identity:
        options = {f"option {key}": value for key, value in self.options.items()}
        code = {"code or state of the method": (self.source, self.method_revision)}
        whole = {**code, "set of options": sorted(self.options)} if self.source else {}
        return {"method": self.method, **options, **whole}

    def of_plan(self) -> Identity:
        return {
            "release": self.release_digest,
            "selection": self.selection_digest,
            **({"selection before --since": self.earlier_digest} if self.source else {}),
            "choice of probes": self.probes,
            "--by": self.by,
            "--retention-every": self.retention_every,
            "seed": self.seed,
        }

    def of_run(self) -> Identity:
        return self.of_plan() | self.of_model() | self.of_method()

    @property
    def begins_as_its_model(self) -> bool:
        """Whether `of_model` is known to say all that decides the untouched model's replies."""
        return self.method in METHODS and self.source is not None and "max_tokens" in self.options


def of_line(line: Line) -> Identity:
    """What a stored reply says of the model that gave it."""
    stated = {"server": line.server, "max_tokens": line.max_tokens}
    return {"model": line.model, "context": line.context} | {
        key: value for key, value in stated.items() if value is not None
    }


def differences(one: Mapping[str, Any], other: Mapping[str, Any]) -> list[str]:
    return [part for part in one if part in other and one[part] != other[part]]
