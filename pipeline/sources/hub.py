"""A dataset on the Hugging Face Hub. The Hub's own client sends the token, and outwaits limits."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx2
import msgspec
from huggingface_hub import constants, hf_hub_download
from huggingface_hub.errors import EntryNotFoundError
from huggingface_hub.repocard import metadata_load
from huggingface_hub.utils import build_hf_headers, hf_raise_for_status, http_backoff  # type: ignore[attr-defined]
from yaml import YAMLError

from ..base.errors import MedkitError
from ..base.http import TIMEOUT_SECONDS, by_proxy, short_line


class Config(msgspec.Struct):
    config_name: str = "default"
    default: bool = False
    data_dir: str = ""
    data_files: Any = None


def repository_info(repository: str) -> bytes:
    # HfApi.dataset_info would give up at the first rate limit.
    url = f"{_server()}/api/datasets/{repository}"
    response = http_backoff("GET", url, headers=build_hf_headers(), timeout=TIMEOUT_SECONDS)
    hf_raise_for_status(response)
    return response.content


def download(repository: str, revision: str, name: str, target: Path) -> None:
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        link = hf_hub_download(
            repository,
            name,
            repo_type="dataset",
            revision=revision,
            cache_dir=scratch,
            endpoint=_server(),
        )
        Path(link).resolve().replace(target)


def train_paths(repository: str, revision: str) -> list[str]:
    """The patterns that `load_dataset(repository, split="train")` would take from the card.

    Only `datasets` resolves them, and it would bring pandas and pyarrow into every installation.
    """
    with tempfile.TemporaryDirectory() as scratch:
        card = Path(scratch, "README.md")
        download(repository, revision, card.name, card)
        configs = msgspec.convert((metadata_load(card) or {}).get("configs") or [{}], list[Config])
    defaults = [config for config in configs if config.default or config.config_name == "default"]
    config, *others = defaults or configs
    if others:
        raise ValueError("its card has several configs, and no single one is the default")
    return [Path(config.data_dir, path).as_posix() for path in _for_training(config.data_files)]


def _for_training(files: object) -> list[str]:
    match files:
        case str():
            return [files]
        case list():
            return [path for entry in files for path in _for_training(entry)]
        case {"split": "train", "path": paths} | {"train": paths}:
            return _for_training(paths)
    return []


def _server() -> str:
    return (os.environ.get("HF_ENDPOINT") or constants.ENDPOINT).rstrip("/")


@contextmanager
def hub_errors(repository: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, YAMLError, EntryNotFoundError, httpx2.HTTPError) as error:
        raise MedkitError(
            f"Hugging Face did not deliver {repository}{by_proxy(_server())}: "
            f"{short_line(str(error))}. Set HF_TOKEN if it asks for one. Or download the file in "
            "a browser, and give its path in place of `published`."
        ) from error
