"""Seeding the random numbers that a method draws, also those of a library that it imports late."""

import random
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.machinery import ModuleSpec, PathFinder
from operator import attrgetter
from types import ModuleType
from typing import Any

# Each library's function that seeds it.
_SEEDERS = {
    "numpy": attrgetter("random.seed"),
    "polars": attrgetter("set_random_seed"),
    "torch": attrgetter("manual_seed"),
}


@contextmanager
def seeded(*place: object) -> Iterator[None]:
    """Each place in a run has its own seed, so a resumed run draws what a whole one does."""
    random.seed(" ".join(map(str, place)))
    hook = _SeedOnImport(random.getrandbits(32))
    for name, seeder in _SEEDERS.items():
        if library := sys.modules.get(name):
            seeder(library)(hook.seed)
    sys.meta_path.insert(0, hook)
    try:
        yield
    finally:
        sys.meta_path.remove(hook)


@dataclass
class _SeedOnImport:
    seed: int

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in _SEEDERS else None
        if spec and spec.loader:
            loader: Any = spec.loader
            run = loader.exec_module

            def run_and_seed(library: ModuleType) -> None:
                run(library)
                _SEEDERS[name](library)(self.seed)

            loader.exec_module = run_and_seed
        return spec
