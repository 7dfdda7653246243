"""The published benchmark: which files of its Hugging Face repository hold it, and their cache."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from fsspec.utils import glob_translate

from ..base.cache import cache_path, load_entry, save_entry
from ..base.download import Download, ensure
from ..base.errors import MedkitError
from ..base.files import locked

REPOSITORY = "bethgelab/MedKIT"
SUFFIXES = (".parquet", ".csv", ".jsonl", ".csv.gz")


class Sibling(msgspec.Struct):
    rfilename: str


class Listing(msgspec.Struct):
    siblings: list[Sibling]
    sha: str = "main"
    # The paths that the card gives for the train split. Older caches have none.
    train_paths: list[str] = []


class Split(msgspec.Struct):
    split: str
    path: str | list[str]


class Config(msgspec.Struct):
    config_name: str = "default"
    default: bool = False
    data_dir: str = ""
    data_files: str | list[str | Split] | dict[str, str | list[str]] = []


def fetch_published(check: Callable[[Path], object], offline: bool) -> list[Path]:
    """The files of the train split, as of the commit that was first downloaded."""
    folder = cache_path("published")
    entry = folder / "files.json.gz"
    with locked(folder):
        cached = load_entry(entry, Listing)
        if cached is None and offline:
            raise MedkitError("The published file is not in the cache. Run once without --offline.")
        listing, paths = cached or _list_repository(), []
        for number, name in enumerate(_train_files(listing)):
            # Numbered here, so that no name from the server becomes a path.
            target = folder / f"train-{number}{next(s for s in SUFFIXES if name.endswith(s))}"
            save = partial(_download, listing.sha, name)
            paths.append(
                ensure(Download(f"{REPOSITORY}/{name}", target, check, save=save), offline)
            )
        if cached is None:
            save_entry(entry, listing)
    return paths


def _download(revision: str, name: str, target: Path) -> None:
    from . import hub  # Slow to import, and a full cache never needs it.

    hub.download(REPOSITORY, revision, name, target)


def _list_repository() -> Listing:
    from . import hub

    try:
        listing = msgspec.json.decode(hub.repository_info(REPOSITORY), type=Listing)
        if Sibling("README.md") in listing.siblings:
            listing.train_paths = _train_paths(hub.card_metadata(REPOSITORY, listing.sha))
    except msgspec.DecodeError as error:
        raise MedkitError(
            f"The listing or the card of {REPOSITORY} cannot be read: {error}. Download the file "
            "in a browser, and give its path in place of `published`."
        ) from error
    return listing


def _train_paths(card: dict[str, Any]) -> list[str]:
    """The patterns that `load_dataset(REPOSITORY, split="train")` would read.

    Only `datasets` resolves them, and it would bring pandas and pyarrow into every installation.
    """
    configs = msgspec.convert(card.get("configs") or [], list[Config])
    if not configs:
        return []
    config = max(configs, key=lambda config: (config.default, config.config_name == "default"))
    files = config.data_files
    entries = files.get("train", []) if isinstance(files, dict) else files
    paths: list[str] = []
    for entry in [entries] if isinstance(entries, str) else entries:
        if isinstance(entry, str):
            paths.append(entry)
        elif entry.split == "train":
            paths += [entry.path] if isinstance(entry.path, str) else entry.path
    return [Path(config.data_dir, path).as_posix() for path in paths]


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
