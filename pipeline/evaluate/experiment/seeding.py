"""Seeding the random numbers that a method draws, so that a resumed run draws what a whole one does."""

import random
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from dataclasses import dataclass
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

import numpy as np
import polars as pl


@contextmanager
def seeded(*place: object) -> Iterator[None]:
    """Each place in a run has its own seed, also for a torch that is imported only there."""
    random.seed(" ".join(map(str, place)))
    hook = _SeedTorchOnImport(random.getrandbits(32))
    np.random.seed(hook.seed)
    pl.set_random_seed(hook.seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(hook.seed)
    sys.meta_path.insert(0, hook)
    try:
        yield
    finally:
        sys.meta_path.remove(hook)


@contextmanager
def forked_generators(holder: object, depth: int = 2) -> Iterator[None]:
    """Stand in for the generators that a method or its parts hold, within `seeded`.

    Answering then leaves them as they were, so it does not matter which calls a resumed run skips.
    """
    attributes = {} if isinstance(holder, type) else getattr(holder, "__dict__", {})
    with ExitStack() as stack:
        for name, part in list(attributes.items()):
            if fork := _fork(part):
                attributes[name] = fork
                stack.callback(attributes.update, {name: part})
            elif depth > 1:
                stack.enter_context(forked_generators(part, depth - 1))
        yield


def _fork(own: Any) -> object:
    """A generator of the same kind, whose seed comes from both its state and the place."""
    kind = type(own)
    if (kind.__module__.partition(".")[0], kind.__name__) == ("torch", "Generator"):
        return kind(own.device).manual_seed(own.initial_seed() ^ random.getrandbits(32))
    if kind not in (random.Random, np.random.RandomState, np.random.Generator):
        return None
    seed = int(deepcopy(own).random() * 2**32) ^ random.getrandbits(32)
    return np.random.default_rng(seed) if kind is np.random.Generator else kind(seed)


@dataclass
class _SeedTorchOnImport:
    seed: int

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == "torch" else None
        if spec and spec.loader:
            loader: Any = spec.loader
            run = loader.exec_module

            def run_and_seed(torch: Any) -> None:
                run(torch)
                torch.manual_seed(self.seed)

            loader.exec_module = run_and_seed
        return spec
