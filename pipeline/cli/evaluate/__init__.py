"""medkit-eval: one module for each command."""

from .. import console
from . import batches, compare, experiment, export, run, score

app = console.make_app("Evaluate a model on a MedKIT release.", no_args_is_help=True)
for command in (
    batches.batches,
    export.export,
    run.run,
    score.score,
    experiment.experiment,
    compare.compare,
):
    app.command()(command)


def main() -> None:
    console.run(app)
