"""medkit-eval."""

from .. import console
from .commands import batches, experiment, export, run
from .compare import compare
from .score import score

app = console.make_app("Evaluate a model on a MedKIT release.", no_args_is_help=True)
for command in (batches, export, run, score, experiment, compare):
    app.command()(command)


def main() -> None:
    console.run(app)
