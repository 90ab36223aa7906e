"""Imports run one way."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import exactbayes

PACKAGE = Path(exactbayes.__file__).parent
LAYERS = """
    lazy limits errors rationals files settings solving workers algebra formula families tables numerics calculus
    distributions results formats spec learning model inference queries working render statement marking classifying
    batch answer problem cli __main__
""".split()  # noqa: SIM905


def name_of(path):
    return ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__")


MODULES = {name_of(path): path for path in PACKAGE.rglob("*.py") if path != PACKAGE / "__init__.py"}


def imports_of(path, walk):
    """The package's modules that a file imports."""
    found = set()
    for node in walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("exactbayes"):
            module = node.module.removeprefix("exactbayes").removeprefix(".")
            members = [f"{module}.{alias.name}".removeprefix(".") for alias in node.names]
            found |= {member if member in MODULES else module for member in members}
    return found - {""}


def test_a_layer_imports_only_from_those_before_it():
    def layer(module):
        return LAYERS.index(module.partition(".")[0])

    backwards = [
        (name, used)
        for name, path in MODULES.items()
        for used in imports_of(path, ast.walk)
        if layer(used) > layer(name)
    ]
    assert backwards == []


def test_no_modules_import_each_other():
    graph = {name: imports_of(path, ast.iter_child_nodes) for name, path in MODULES.items()}
    assert set(TopologicalSorter(graph).static_order()) == set(MODULES)
