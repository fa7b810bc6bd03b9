"""The package's modules import each other in one direction only."""

import ast
import graphlib
import importlib.util
from pathlib import Path

import pytest

import shoal


def import_graph(package):
    """For each module, those of the package that its import statements name, in functions too."""
    paths = {
        ".".join(path.relative_to(package.parent).with_suffix("").parts): path
        for path in package.rglob("*.py")
    }
    paths = {name.removesuffix(".__init__"): path for name, path in paths.items()}
    graph = {name: set() for name in paths}
    for name, path in paths.items():
        parent = name if path.stem == "__init__" else name.rpartition(".")[0]
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                graph[name] |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                source = importlib.util.resolve_name("." * node.level + (node.module or ""), parent)
                members = [f"{source}.{alias.name}" for alias in node.names]
                graph[name] |= {member if member in paths else source for member in members}
    return {name: imported & paths.keys() for name, imported in graph.items()}


def test_the_package_has_no_import_cycle():
    graph = import_graph(Path(shoal.__file__).parent)
    assert "shoal.jax._arrays" in graph["shoal._frameworks"]
    graphlib.TopologicalSorter(graph).prepare()  # its error lists the modules of a cycle


@pytest.mark.parametrize(
    "back", ["import top.a", "from top import a", "from top.a import name", "from . import a"]
)
def test_a_cycle_through_a_function_is_found(tmp_path, back):
    (package := tmp_path / "top").mkdir()
    (package / "a.py").write_text("from top import b")
    (package / "b.py").write_text(f"def f():\n    {back}")
    with pytest.raises(graphlib.CycleError):
        graphlib.TopologicalSorter(import_graph(package)).prepare()
