"""The Jinja environment: bundled templates, any of which a user's folder can override."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

import jinja2

from ..base.errors import MedkitError
from ..base.files import sha256
from ..base.progress import log

BUNDLED = Path(str(files("medkit_build.templates")))
# A build renders no other templates, so it can take no others from a user.
_BUILD_FOLDERS = ("probes", "card", "report")
PROBE_PARTS = {path.stem for path in BUNDLED.glob("probes/_*.j2")}
_BUNDLED_LOADER = jinja2.FileSystemLoader(BUNDLED)
# Builds share it, and so compile each template once.
_BUNDLED_ENVIRONMENT = jinja2.Environment(
    loader=_BUNDLED_LOADER,
    undefined=jinja2.StrictUndefined,
    autoescape=jinja2.select_autoescape(["html.j2", "svg.j2"]),
    optimized=False,  # Folding constants would double the time that compiling takes.
)


class Templates:
    def __init__(self, folder: Path | None = None) -> None:
        self.overrides = _overrides(folder) if folder else {}
        self.environment = _BUNDLED_ENVIRONMENT
        if folder:
            own = jinja2.FileSystemLoader(folder, encoding="utf-8-sig")
            # Probe templates may also lie directly in the folder.
            loaders = [own, jinja2.PrefixLoader({"probes": own}), _BUNDLED_LOADER]
            self.environment = self.environment.overlay(loader=jinja2.ChoiceLoader(loaders))

    def render(self, name: str, /, **values: object) -> str:
        with template_errors(name):
            return self.environment.get_template(name).render(values)

    def source(self, name: str) -> str:
        """A file that is no Jinja template, such as a script."""
        assert self.environment.loader
        with template_errors(name):
            return self.environment.loader.get_source(self.environment, name)[0]


@contextmanager
def template_errors(name: str) -> Iterator[None]:
    try:
        yield
    except jinja2.TemplateSyntaxError as error:
        raise MedkitError(
            f"{error.filename or name}, line {error.lineno}: {error.message} Correct the template."
        ) from error
    except jinja2.TemplateNotFound as error:
        raise MedkitError(f"Template {name} needs {error.name}. Add it to the folder.") from error
    except Exception as error:  # A user's template can call methods, which raise anything.
        raise MedkitError(f"Template {name}: {error}. Correct the template.") from error


def _template_files(folder: Path) -> dict[str, Path]:
    paths = [*folder.glob("*.j2"), *folder.glob("*/*.j2"), *folder.glob("report/*.js")]
    return {path.relative_to(folder).as_posix(): path for path in sorted(paths)}


def _overrides(folder: Path) -> dict[str, str]:
    """The hash of each template in a user's folder."""
    every = _template_files(BUNDLED).keys()
    bundled = {name for name in every if name.startswith(_BUILD_FOLDERS)}
    valid = {*bundled, *(name.removeprefix("probes/") for name in bundled)}
    own = {name: sha256(path) for name, path in _template_files(folder).items()}
    for name in sorted(own.keys() & (every - bundled)):
        # An unchanged copy loses nothing, and comes with copying the whole bundled folder.
        if own.pop(name) != sha256(BUNDLED / name):
            raise MedkitError(
                f"{name} is a template of medkit-eval, which a build never uses. "
                f"Take it out of {folder}."
            )
    for name in own:
        # Earlier versions had the report's script in templates, which their page included.
        if name.startswith("report/") and (
            name not in bundled or b"report.js.j2" in (folder / name).read_bytes()
        ):
            raise MedkitError(
                f"{folder / name} does not fit this version's report. Take it out, and make "
                f"your changes on a copy of a file in {BUNDLED / 'report'}."
            )
    if not valid & own.keys():
        raise MedkitError(
            f"{folder} overrides no template. Put one of these there: {', '.join(sorted(bundled))}."
        )
    for name in sorted(own.keys() - valid):
        log.warning("%s overrides no template, so it counts only where one includes it.", name)
    return own
