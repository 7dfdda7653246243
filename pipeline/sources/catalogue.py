"""What can be built: known snapshots, cached releases, and those on Dataverse."""

import polars as pl

from ..base.cache import cache_path
from ..base.download import is_whole
from ..base.errors import MedkitError
from ..base.progress import log
from . import dataverse
from .snapshot import known_names, read_settings


def list_snapshots(*, offline: bool = False) -> pl.DataFrame:
    """A row for each snapshot: snapshot, state, description."""
    rows = [_known(name) for name in known_names()]
    cached = dataverse.cached_versions()
    listed = {}
    try:
        versions = [] if offline else dataverse.released_versions()
        listed = {dataverse.version_name(v.number): v.release_time[:10] for v in versions}
    except MedkitError as error:
        log.warning("Dataverse's releases are not listed: %s", error)
    for name in dict.fromkeys([*listed, *cached]):
        released = f", released {listed[name]}" if listed.get(name) else ""
        state = "cached" if name in cached else "not downloaded"
        rows.append((name, state, f"HemOnc on Dataverse{released}"))
    return pl.DataFrame(rows, ["snapshot", "state", "description"], orient="row")


def _known(name: str) -> tuple[str, str, str]:
    settings = read_settings(name)
    if not settings.url:
        return name, "bundled", settings.description
    whole = all(is_whole(cache_path("snapshots", name, file)) for file in settings.files)
    return name, "cached" if whole else "not downloaded", settings.description
