"""medkit-build."""

from pathlib import Path
from typing import Annotated

import typer

import medkit_build as api

from . import build_text as text
from .console import DIFFERENT, JsonOption, ReleaseArgument, make_app, run, show, show_json, table

app = make_app("Rebuild the MedKIT benchmark. With no command, it builds.")

Snapshot = Annotated[
    str,
    typer.Option(
        metavar="NAME|DIR", help="sample, 2026-03-12, latest, a version such as v54, or a folder."
    ),
]
Offline = Annotated[bool, typer.Option("--offline", help="Use only what is on this machine.")]
Folder = Annotated[Path, typer.Argument(metavar="RELEASE", help="A build folder.")]


def _finish(same: bool) -> None:
    if not same:
        raise typer.Exit(DIFFERENT)


@app.callback(invoke_without_command=True)
def build(
    context: typer.Context,
    snapshot: Snapshot = "sample",
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="[default: output/<snapshot>[-<rules>]]")
    ] = None,
    rules: Annotated[
        str | None,
        typer.Option(
            metavar="paper|corrected|FILE",
            help="By default corrected, but paper for the sample, for the authors' snapshot and "
            "to --match the published file.",
        ),
    ] = None,
    seed: Annotated[int, typer.Option(help="Decides directions and locality partners.")] = 42,
    templates: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Templates that override the bundled ones.")
    ] = None,
    wording: Annotated[
        str | None,
        typer.Option(metavar="FILE|published", help="Word the prompts as this release does."),
    ] = None,
    match: Annotated[
        str | None,
        typer.Option(
            metavar="FILE|published", help="Rebuild this release; exit 1 if a cell differs."
        ),
    ] = None,
    offline: Offline = False,
    allow_missing: Annotated[
        bool,
        typer.Option("--allow-missing", help="Go on without documents that cannot be fetched."),
    ] = False,
    refresh_evidence: Annotated[
        bool, typer.Option("--refresh-evidence", help="Fetch every document from PubMed anew.")
    ] = False,
    dataset_url: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Where you will publish the build, for its metadata."),
    ] = None,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    if version:
        show(api.__version__)
        raise typer.Exit
    if command := context.invoked_subcommand:
        if any(
            context.params[option.name] not in (None, option.default)
            for option in context.command.params
            if option.name in context.params
        ):
            raise api.MedkitError(
                f"Options before `{command}` are for a build. Put its own after it."
            )
        return
    built = api.build_release(
        snapshot,
        out=out,
        rules=rules,
        seed=seed,
        templates=templates,
        wording=wording,
        match=match,
        offline=offline,
        allow_missing=allow_missing,
        refresh_evidence=refresh_evidence,
        dataset_url=dataset_url,
    )
    show("\n".join(text.build_lines(built.manifest, built.folder)))
    matched = built.manifest["match"]
    _finish(matched is None or matched["identical"])


@app.command()
def snapshots(offline: Offline = False) -> None:
    """List the snapshots that are known, cached, or on Dataverse."""
    show(table(api.list_snapshots(offline=offline)))


@app.command()
def verify(
    snapshot: Snapshot = "sample",
    offline: Offline = False,
    update: Annotated[
        bool, typer.Option("--update", help="Record today's figures instead.")
    ] = False,
) -> None:
    """Rebuild a snapshot and compare it with its expected figures."""
    if update:
        from ..verify import record_figures

        show(f"Updated {record_figures(snapshot, offline)}")
        return
    lines = api.verify_snapshot(snapshot, offline=offline)
    show("\n".join(text.verify_lines(lines)))
    _finish(all(line["ok"] for line in lines))


@app.command()
def diff(
    a: Annotated[str, typer.Argument(help="The earlier release.")],
    b: Annotated[str, typer.Argument(help="The later release.")],
    json: JsonOption = False,
) -> None:
    """Say what changed between two releases; exit 1 if anything did."""
    changes = api.diff_releases(a, b)
    show_json(changes) if json else show("\n".join(text.diff_lines(changes)))
    _finish(changes["identical"])


@app.command()
def audit(release: ReleaseArgument, json: JsonOption = False) -> None:
    """List doubtful labels, names, flags, partners and evidence."""
    findings = api.audit_release(release)
    show_json(findings) if json else show("\n".join(text.audit_lines(findings)))


@app.command()
def explain(release: Folder, query: Annotated[str, typer.Argument(metavar="ID|STUDY")]) -> None:
    """Show how an update was made, or why a study has none."""
    show(api.explain(release, query))


@app.command()
def sql(release: Folder, query: str, json: JsonOption = False) -> None:
    """Query the staging area. "show tables" lists what there is."""
    rows = api.query_release(release, query)
    show_json(rows.to_dicts()) if json else show(table(rows))


def main() -> None:
    run(app)
