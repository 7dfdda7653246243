from .base.errors import MedkitError as MedkitError
from .build import Build as Build
from .build import build_release as build_release
from .evaluate.comparison.compare import compare_experiments as compare_experiments
from .evaluate.experiment.method import Method as Method
from .evaluate.experiment.one_step import run_model as run_model
from .evaluate.experiment.teaching import run_experiment as run_experiment
from .evaluate.exports.export import export_release as export_release
from .evaluate.scoring.score import score_responses as score_responses
from .evaluate.task.load import iter_batches as iter_batches
from .evaluate.task.selection import Selection as Selection
from .release.read import Release as Release
from .release.read import read_release as read_release
from .review.audit import audit_release as audit_release
from .review.diff import diff_releases as diff_releases
from .review.explain import explain as explain
from .review.sql import query_release as query_release
from .sources.snapshot import list_snapshots as list_snapshots
from .verify import verify_snapshot as verify_snapshot

__version__: str
