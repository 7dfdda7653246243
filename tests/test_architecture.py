"""The code follows the table of layers in docs/architecture.md."""

import ast
import graphlib
import re
from importlib.util import resolve_name

import pytest
from support import ROOT

PACKAGE = "medkit_build"
PIPELINE = ROOT / "pipeline"


def layers():
    """Each room's floor, counted from the top."""
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    table = page.partition("## Layers")[2].partition("\n## ")[0]
    floors = re.findall(r"(?m)^\| (`.*?) \|", table)
    return {
        room.removesuffix(".py").removesuffix("/"): number
        for number, floor in enumerate(floors)
        for room in re.findall(r"`(.*?)`", floor)
    }


def read_sources():
    return {
        ".".join([PACKAGE, *path.relative_to(PIPELINE).with_suffix("").parts]): path.read_bytes()
        for path in PIPELINE.rglob("*.py")
    }


def import_graph(sources):
    """The modules that each module imports. A package's own module ends in `__init__`."""

    def module(name):
        return next((found for found in (name, f"{name}.__init__") if found in sources), None)

    def imported(node, package):
        if isinstance(node, ast.Import):
            return [module(alias.name) for alias in node.names]
        if isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            return [module(f"{base}.{alias.name}") or module(base) for alias in node.names]
        return []

    return {
        name: {
            target
            for node in ast.walk(ast.parse(source))
            for target in imported(node, name.rpartition(".")[0])
            if target
        }
        for name, source in sources.items()
    }


def upward_imports(graph):
    floors = layers()

    def room(name):
        return name.split(".")[1]

    return [
        (name, target)
        for name, targets in graph.items()
        for target in targets
        if room(name) != room(target) and floors[room(target)] <= floors[room(name)]
    ]


def test_the_page_lists_every_room():
    assert set(layers()) == {name.split(".")[1] for name in read_sources()}
    assert len(list(PIPELINE.glob("*.py"))) <= 7


def test_imports_run_downward():
    assert upward_imports(import_graph(read_sources())) == []


def test_no_module_is_in_a_circle():
    graph = import_graph(read_sources())
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(graph)


def test_evaluation_reads_no_source():
    graph = import_graph(read_sources())
    used = {target for name in graph if ".evaluate." in name for target in graph[name]}
    assert not [target for target in used if target.startswith(f"{PACKAGE}.sources")]


@pytest.mark.parametrize(
    "line", ["import medkit_build.build", "from medkit_build import build", "from ..build import x"]
)
def test_every_spelling_of_an_upward_import_is_seen(line):
    graph = import_graph(read_sources() | {f"{PACKAGE}.base.stray": line})
    assert upward_imports(graph) == [(f"{PACKAGE}.base.stray", f"{PACKAGE}.build")]


def test_a_circle_inside_a_package_is_seen():
    graph = import_graph(read_sources() | {f"{PACKAGE}.base.progress": "from . import files"})
    with pytest.raises(graphlib.CycleError):
        graphlib.TopologicalSorter(graph).prepare()
