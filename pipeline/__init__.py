"""Rebuild the MedKIT benchmark from HemOnc and PubMed, review it, and evaluate models on it.

The names in `__all__` are the whole public API. They load on first use, so `--help` stays quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from .base.about import VERSION as __version__
from .base.errors import MedkitError

if TYPE_CHECKING:
    from .build import Build, build_release
    from .evaluate.comparison.compare import compare_experiments
    from .evaluate.experiment.method import Method
    from .evaluate.experiment.one_step import run_model
    from .evaluate.experiment.teaching import run_experiment
    from .evaluate.exports.export import export_release
    from .evaluate.scoring.score import score_responses
    from .evaluate.task.batches import iter_batches
    from .evaluate.task.selection import Selection
    from .release.read import Release, read_release
    from .review.audit import audit_release
    from .review.diff import diff_releases
    from .review.explain import explain
    from .review.sql import query_release
    from .sources.catalogue import list_snapshots
    from .verify import verify_snapshot

_HOMES = {
    "Build": "build",
    "Method": "evaluate.experiment.method",
    "Release": "release.read",
    "Selection": "evaluate.task.selection",
    "audit_release": "review.audit",
    "build_release": "build",
    "compare_experiments": "evaluate.comparison.compare",
    "diff_releases": "review.diff",
    "explain": "review.explain",
    "export_release": "evaluate.exports.export",
    "iter_batches": "evaluate.task.batches",
    "list_snapshots": "sources.catalogue",
    "query_release": "review.sql",
    "read_release": "release.read",
    "run_experiment": "evaluate.experiment.teaching",
    "run_model": "evaluate.experiment.one_step",
    "score_responses": "evaluate.scoring.score",
    "verify_snapshot": "verify",
}
__all__ = [
    "Build",
    "MedkitError",
    "Method",
    "Release",
    "Selection",
    "__version__",
    "audit_release",
    "build_release",
    "compare_experiments",
    "diff_releases",
    "explain",
    "export_release",
    "iter_batches",
    "list_snapshots",
    "query_release",
    "read_release",
    "run_experiment",
    "run_model",
    "score_responses",
    "verify_snapshot",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f".{_HOMES[name]}", __name__), name)
