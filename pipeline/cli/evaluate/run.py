"""medkit-eval run."""

from pathlib import Path
from typing import Annotated

import typer

import medkit_build as api

from ...evaluate.asking import CONTEXTS
from ...evaluate.scoring.cells import percent
from ..console import ReleaseArgument, one_of, show
from .options import Concurrency, Probes, with_selection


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
