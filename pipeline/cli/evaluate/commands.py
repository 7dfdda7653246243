"""medkit-eval batches, export, run and experiment."""

from pathlib import Path
from typing import Annotated

import typer

import medkit_build as api

from ...evaluate.asking import CONTEXTS
from ...evaluate.experiment import METHODS
from ...evaluate.exports import FORMATS
from ...evaluate.scoring.cells import percent
from ..console import JsonOption, ReleaseArgument, one_of, show, show_json, table
from .compare import comparison_text
from .options import By, Concurrency, Probes, with_selection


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


@with_selection
def export(
    release: ReleaseArgument,
    selection: "api.Selection",
    to: Annotated[str, typer.Option(metavar=one_of(FORMATS), help="The format.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write to.")],
    by: By = "weekly",
    probes: Probes = None,
) -> None:
    """Write the probes in another tool's format."""
    for path in api.export_release(
        release, to, out, selection=selection, probes=probes or (), by=by
    ):
        show(f"Wrote {path}")


@with_selection
def run(
    release: ReleaseArgument,
    selection: "api.Selection",
    base_url: Annotated[str, typer.Option(metavar="URL", help="Such as http://127.0.0.1:8000/v1.")],
    model: Annotated[str, typer.Option(metavar="NAME", help="The model's name on that server.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="JSONL to write, or to resume.")],
    context: Annotated[
        str, typer.Option(metavar=one_of(CONTEXTS), help="Evidence to show first.")
    ] = "none",
    top_k: Annotated[int, typer.Option(min=1, help="Evidence texts that bm25 shows.")] = 3,
    max_tokens: Annotated[int, typer.Option(min=1, help="Longest answer.")] = 512,
    concurrency: Concurrency = 4,
    probes: Probes = None,
) -> None:
    """Ask an OpenAI-compatible server. The key, if any, is OPENAI_API_KEY."""
    counts = api.run_model(
        release,
        base_url=base_url,
        model=model,
        out=out,
        context=context,
        selection=selection,
        probes=probes or (),
        concurrency=concurrency,
        max_tokens=max_tokens,
        top_k=top_k,
    )
    show(f"{out}: {counts['asked']} new answers, {counts['kept']} from before")
    if "cut_off" in counts:
        show(
            f"{counts['cut_off']} replies were cut off by the token limit. "
            "Run again with a higher --max-tokens to ask for them again."
        )
    if "prompt_cut" in counts:
        show(
            f"The server seems to have cut {counts['prompt_cut']} prompts. Give it a longer context "
            "(for Ollama, OLLAMA_CONTEXT_LENGTH) or lower --top-k, and ask again into a new file."
        )
    if "recall" in counts:
        show(
            f"Recall: the update's own evidence was retrieved for {percent(counts['recall'])} "
            "of its probes."
        )


@with_selection
def experiment(
    release: ReleaseArgument,
    selection: "api.Selection",
    method: Annotated[
        str, typer.Option(metavar=one_of([*METHODS, "module:Class"]), help="How to teach.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write, or to resume.")],
    model: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A name on the Hub or on the server, or a folder."),
    ] = None,
    base_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Ask this server, and not a local model.")
    ] = None,
    option: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="A setting of the method. Repeat for more."),
    ] = None,
    by: By = "weekly",
    seed: Annotated[
        int, typer.Option(help="Decides the controls, the pool and any training.")
    ] = 42,
    pre: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Reuse this experiment's answers of the untouched model."),
    ] = None,
    retention_every: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="Ask the retention pool after every Nth batch, or 0 for never."
        ),
    ] = None,
    probes: Probes = None,
) -> None:
    """Teach a method each batch in time order, and ask the probes as it goes."""
    folder = api.run_experiment(
        release,
        method,
        out,
        model=model,
        base_url=base_url,
        options=option or (),
        selection=selection,
        probes=probes or (),
        by=by,
        seed=seed,
        pre=pre,
        retention_every=retention_every,
    )
    show(comparison_text(api.compare_experiments([folder]), "table"))
    show(f"\nThe replies are in {folder}. `medkit-eval compare` sets runs side by side.")
