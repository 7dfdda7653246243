"""A dataset on the Hugging Face Hub, through the Hub's own client.

That client sends the user's token, and outwaits the Hub's rate limit.
"""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx2
from huggingface_hub import constants, hf_hub_download
from huggingface_hub.errors import EntryNotFoundError
from huggingface_hub.repocard import metadata_load
from huggingface_hub.utils import build_hf_headers, hf_raise_for_status, http_backoff  # type: ignore[attr-defined]
from yaml import YAMLError

from ..base.errors import MedkitError
from ..base.http import TIMEOUT_SECONDS, by_proxy, short_line


def repository_info(repository: str) -> bytes:
    # HfApi.dataset_info would give up at the first rate limit.
    with _hub_errors(repository):
        url = f"{_server()}/api/datasets/{repository}"
        response = http_backoff("GET", url, headers=build_hf_headers(), timeout=TIMEOUT_SECONDS)
        hf_raise_for_status(response)
    return response.content


def download(repository: str, revision: str, name: str, target: Path) -> None:
    with _hub_errors(repository), tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        link = hf_hub_download(
            repository,
            name,
            repo_type="dataset",
            revision=revision,
            cache_dir=scratch,
            endpoint=_server(),
        )
        Path(link).resolve().replace(target)


def card_metadata(repository: str, revision: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch, _hub_errors(repository):
        card = Path(scratch, "README.md")
        download(repository, revision, card.name, card)
        return metadata_load(card) or {}


def _server() -> str:
    return (os.environ.get("HF_ENDPOINT") or constants.ENDPOINT).rstrip("/")


@contextmanager
def _hub_errors(repository: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, YAMLError, EntryNotFoundError, httpx2.HTTPError) as error:
        raise MedkitError(
            f"Hugging Face did not deliver {repository}{by_proxy(_server())}: "
            f"{short_line(str(error))}. Set HF_TOKEN if it asks for one. Or download the file in "
            "a browser, and give its path in place of `published`."
        ) from error
