"""Keeping what a user gave out of the errors of a method or a server, which like to quote it."""

import re
from collections.abc import Iterable, Mapping

from ..base.errors import SHORTEST_SECRET


def secrets_in(given: object) -> set[str]:
    """Each text, and such parts of it as the password or a key in an address."""
    if isinstance(given, str):
        parts = (given, *re.split(r"[\s:@?&=;]", given))
        return {part for part in parts if len(part) >= SHORTEST_SECRET}
    members = list(given.values()) if isinstance(given, Mapping) else given
    return set().union(*map(secrets_in, members)) if isinstance(members, list | tuple) else set()


def quoted(error: BaseException, secrets: Iterable[str]) -> str:
    words = str(error)
    for secret in sorted(secrets, key=len, reverse=True):
        words = words.replace(secret, "<hidden>")
    return words
