"""The published benchmark: which files of its Hugging Face repository hold it, and their cache."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

import msgspec
from fsspec.utils import glob_translate

from ..base.cache import cache_path
from ..base.errors import MedkitError
from .downloads import download, listed

REPOSITORY = "bethgelab/MedKIT"
SUFFIXES = (".parquet", ".csv", ".jsonl", ".csv.gz")


class Sibling(msgspec.Struct):
    rfilename: str


class Listing(msgspec.Struct):
    siblings: list[Sibling]
    sha: str = "main"
    # The paths that the card gives for the train split. Older caches have none.
    train_paths: list[str] = []


def fetch_published(check: Callable[[Path], object], offline: bool) -> list[Path]:
    """The files of the train split, as of the commit that was first downloaded."""
    folder, paths = cache_path("published"), []
    with listed(folder, Listing, _list_repository, offline) as listing:
        for number, name in enumerate(_train_files(listing)):
            # Numbered here, so that no name from the server becomes a path.
            paths.append(folder / f"train-{number}{next(filter(name.endswith, SUFFIXES))}")
            save = partial(_save, listing.sha, name)
            download(f"{REPOSITORY}/{name}", paths[-1], check, offline, save=save)
    return paths


def _save(revision: str, name: str, target: Path) -> None:
    from . import hub  # Slow to import, and a full cache never needs it.

    with hub.hub_errors(REPOSITORY):
        hub.download(REPOSITORY, revision, name, target)


def _list_repository() -> Listing:
    from . import hub

    with hub.hub_errors(REPOSITORY):
        listing = msgspec.json.decode(hub.repository_info(REPOSITORY), type=Listing)
        if Sibling("README.md") in listing.siblings:
            listing.train_paths = hub.train_paths(REPOSITORY, listing.sha)
    return listing


def _train_files(listing: Listing) -> list[str]:
    names = sorted(sibling.rfilename for sibling in listing.siblings)
    if listing.train_paths:
        pattern = re.compile("|".join(map(glob_translate, listing.train_paths)))
        train = [name for name in names if name.endswith(SUFFIXES) and pattern.match(name)]
    else:
        train = _named_as_train(names)
    if not train:
        raise MedkitError(
            f"Cannot tell which file of {REPOSITORY} is the benchmark: {', '.join(names[:40])}. "
            "Download the right one, and give its path in place of `published`."
        )
    return train


def _named_as_train(names: list[str]) -> list[str]:
    """For a card that names no file, and for an older cache, which was filled by this rule."""
    tables = [name for name in names if name.endswith(".parquet") and "sample" not in name.lower()]
    train = [name for name in tables if "train" in name.lower()] or tables
    are_shards = len({re.sub(r"\d+", "", name) for name in train}) == 1
    return train if are_shards else []
