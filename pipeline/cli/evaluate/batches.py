"""medkit-eval batches."""

import medkit_build as api

from ..console import JsonOption, ReleaseArgument, show, show_json, table
from .options import By, with_selection


@with_selection
def batches(
    release: ReleaseArgument,
    selection: "api.Selection",
    by: By = "weekly",
    json: JsonOption = False,
) -> None:
    """List the batches in time order."""
    found = api.iter_batches(release, by, selection=selection)
    if json:
        show_json(
            [
                {"batch": label, "updates": rows.height, "ids": rows["id"].to_list()}
                for label, rows in found
            ]
        )
    else:
        show(table({"batch": label, "updates": rows.height} for label, rows in found))
