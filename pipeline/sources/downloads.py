"""Tables that are downloaded once, and enter the cache only whole."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..base.cache import Entry, load_entry, save_entry
from ..base.errors import MedkitError
from ..base.files import locked, replacing, sha256
from ..base.progress import log
from ..base.tables import MAX_TABLE_BYTES

LISTING = "files.json.gz"


def is_whole(target: Path, pin: str | None = None) -> bool:
    """Whether the file still has its pinned hash, or else the one recorded at download."""
    receipt = Path(f"{target}.sha256")
    if not (target.is_file() and receipt.is_file()):
        return False
    return sha256(target).encode() == (
        pin.lower().encode() if pin else receipt.read_bytes().strip()
    )


def download(
    url: str,
    target: Path,
    check: Callable[[Path], object],
    offline: bool,
    pin: str | None = None,
    save: Callable[[Path], None] | None = None,
) -> None:
    """`check` raises MedkitError for a wrong file, such as an error page. `save` is another client."""
    with locked(target):
        if is_whole(target, pin):
            return
        if offline:
            state = "damaged" if target.exists() else "not in the cache"
            raise MedkitError(f"{target} is {state}. Run once without --offline to download it.")
        if target.exists():
            log.warning("%s does not match its checksum; downloading it again.", target)

        from ..base import http  # Slow to import, and a full cache never needs it.

        with replacing(target) as scratch:
            if save:
                save(scratch)
            else:
                http.download(url, scratch, target.name, MAX_TABLE_BYTES)
            digest = sha256(scratch)
            try:
                if pin and digest != pin.lower():
                    raise MedkitError(f"Its SHA-256 is {digest}, not the pinned {pin}.")
                check(scratch)
            except MedkitError as error:
                raise MedkitError(
                    f"{http.address(url)} did not deliver {target.name}, so nothing was cached. "
                    + str(error).replace(str(scratch), target.name)
                ) from error
            Path(f"{target}.sha256").write_bytes(f"{digest}\n".encode())


@contextmanager
def listed(
    folder: Path, kind: type[Entry], ask: Callable[[], Entry], offline: bool
) -> Iterator[Entry]:
    """A server's list of files for `folder`. It is kept once the block has downloaded them."""
    with locked(folder):
        cached = load_entry(folder / LISTING, kind)
        if cached is None and offline:
            raise MedkitError(f"{folder} is not whole in the cache. Run once without --offline.")
        listing = cached or ask()
        yield listing
        if cached is None:
            save_entry(folder / LISTING, listing)
