"""The published benchmark, from its Hugging Face repository."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote

import msgspec

from ..base import http
from ..base.cache import cache_path, load_entry, save_entry
from ..base.download import Download, ensure
from ..base.errors import MedkitError
from ..base.files import locked

REPOSITORY = "bethgelab/MedKIT"


class Sibling(msgspec.Struct):
    rfilename: str


class Listing(msgspec.Struct):
    siblings: list[Sibling]
    sha: str = "main"


def fetch_published(check: Callable[[Path], object], offline: bool) -> list[Path]:
    """The Parquet files of the train split, as of the commit that was first downloaded."""
    server = (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")
    folder = cache_path("published")
    entry = folder / "files.json.gz"
    with locked(folder):
        listing = load_entry(entry, Listing)
        if listing is None and offline:
            raise MedkitError("The published file is not in the cache. Run once without --offline.")
        try:
            listing = listing or http.Client().fetch(
                "GET", f"{server}/api/datasets/{REPOSITORY}", http.json_as(Listing)
            )
            base = f"{server}/datasets/{REPOSITORY}/resolve/{quote(listing.sha, safe='')}"
            # Numbered here, so that no name from the server becomes a path.
            paths = [
                ensure(
                    Download(f"{base}/{quote(name)}", folder / f"train-{n}.parquet", check), offline
                )
                for n, name in enumerate(_train_files(listing))
            ]
        except (http.Refused, http.Outage) as error:
            raise MedkitError(
                f"{error} Download the Parquet file of {REPOSITORY} from Hugging Face in a "
                "browser, and give its path in place of `published`."
            ) from error
        save_entry(entry, listing)
    return paths


def _train_files(listing: Listing) -> list[str]:
    names = sorted(sibling.rfilename for sibling in listing.siblings)
    tables = [name for name in names if name.endswith(".parquet") and "sample" not in name.lower()]
    train = [name for name in tables if "train" in name.lower()] or tables
    if len({re.sub(r"\d+", "", name) for name in train}) != 1:  # Shards differ only in digits.
        raise MedkitError(
            f"Cannot tell which file of {REPOSITORY} is the benchmark: {', '.join(names[:40])}. "
            "Download the right one, and give its path in place of `published`."
        )
    return train
