"""What manifest.json holds. It is a plain dictionary, since programs read it as one."""

from typing import Literal, NotRequired, TypedDict

Figures = dict[str, int | float | str]
UpdateSummary = dict[str, str | None]


class InputFile(TypedDict):
    sha256: str
    bytes: int
    pinned: bool


class DataverseEntry(TypedDict):
    doi: str
    version: str
    checksums: dict[str, dict[str, str] | None]


class SnapshotEntry(TypedDict):
    name: str
    sample: bool
    dataverse: NotRequired[DataverseEntry]
    inputs: dict[str, InputFile]


class RulesEntry(TypedDict):
    name: str
    extends: str | None
    sha256: str | None


class TakenFrom(TypedDict):
    published: bool
    sha256: list[str]


class Inputs(TypedDict):
    """What a build was made from."""

    snapshot: SnapshotEntry
    rules: RulesEntry
    seed: int
    templates: dict[str, str]
    taken_from: dict[str, TakenFrom]
    flags: dict[Literal["allow_missing", "refresh_evidence"], bool]
    dataset_url: NotRequired[str]


# "in" cannot be the name of a class attribute.
StageCounts = TypedDict("StageCounts", {"stage": str, "in": int, "out": int, "rejected": int})


class Counts(TypedDict):
    """What the ledger saw."""

    records: dict[Literal["read", "used", "rejected"], int]
    stages: list[StageCounts]
    notes: list[str]


class MatchEntry(TypedDict):
    identical: bool
    paired: int
    identical_cells: dict[str, int]
    differing_ids: list[str]
    whitespace_only_ids: list[str]
    only_in_build: list[UpdateSummary]
    only_in_release: list[UpdateSummary]


class ReleaseEntry(TypedDict):
    """What to cite. It describes the data, where `version` beside it is the program's."""

    name: str
    version: str
    date: str


class Manifest(Inputs, Counts):
    generator: str
    version: str
    format_version: int
    release: ReleaseEntry
    documents: dict[str, int]
    statistics: Figures
    match: MatchEntry | None
    outputs: dict[str, str]
