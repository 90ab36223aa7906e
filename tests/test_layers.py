"""Imports run one way, those inside functions too, a file's name means one thing, and the steps compute nothing."""

import ast
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import exactbayes

PACKAGE = Path(exactbayes.__file__).parent
ROOMS = """
    limits errors files runtime timeouts algebra numerics language model inference queries report workflows
    answer problem workbench cli __main__
""".split()  # noqa: SIM905
SUB_PACKAGES = {
    "numerics": ["evaluators", "quadrature", "optimise", "random_variables"],
    "language": ["formula", "data", "spec", "networks"],
    "model": ["families", "pools", "learning", "build"],
    "inference": [
        "factors",
        "discrete",
        "symbolic",
        "lowering",
        "derivation",
        "generating",
        "multilevel",
        "chains",
        "arms",
    ],
    "queries": ["distributions"],
    "report": ["notation", "explain", "plots", "writers"],
    "workflows": ["parallel", "cases", "check", "classify", "exchange"],
}
"""As among the rooms, each may import only from those before it."""


def name_of(path):
    return ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__")


MODULES = {name_of(path): path for path in PACKAGE.rglob("*.py") if path != PACKAGE / "__init__.py"}
TREES = {name: ast.parse(path.read_text(encoding="utf-8")) for name, path in MODULES.items()}


def imports_in(tree):
    """The package's modules that a syntax tree imports, at any depth."""
    found = []
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("exactbayes"):
            module = node.module.removeprefix("exactbayes").removeprefix(".")
            members = [f"{module}.{alias.name}".removeprefix(".") for alias in node.names]
            found += [member if member in MODULES else module for member in members]
    return set(found) - {""}


def is_for_annotations(statement):
    return isinstance(statement, ast.If) and ast.unparse(statement.test) == "TYPE_CHECKING"


IMPORTS = [(name, used) for name, tree in TREES.items() for used in sorted(imports_in(tree))]


def test_a_room_imports_only_from_those_before_it():
    def rank(module):
        return ROOMS.index(module.partition(".")[0])

    assert [(name, used) for name, used in IMPORTS if rank(used) > rank(name)] == []


def test_a_sub_package_imports_only_from_those_before_it():
    order = [f"{room}.{part}" for room, parts in SUB_PACKAGES.items() for part in parts]
    assert set(order) == {name_of(path) for path in PACKAGE.glob("*/*/__init__.py")}
    ranks = {name: rank for rank, part in enumerate(order) for name in MODULES if f"{name}.".startswith(f"{part}.")}
    assert [(name, used) for name, used in IMPORTS if name in ranks and ranks.get(used, -1) > ranks[name]] == []


def test_no_modules_import_each_other():
    """Types may refer to each other, so imports that never run are left out."""
    graph = {
        name: {used for statement in tree.body if not is_for_annotations(statement) for used in imports_in(statement)}
        for name, tree in TREES.items()
    }
    assert set(TopologicalSorter(graph).static_order()) == set(MODULES)


def test_no_two_source_files_share_a_name():
    counts = Counter(path.name for path in MODULES.values() if path.name != "__init__.py")
    assert [name for name, count in counts.items() if count > 1] == []


REWRITERS = {"report.explain.number_format", "report.explain.kernel_notation"}
"""These round a number or complete a square, and so show a recorded value in another form."""
FORMATTERS = [name for name in MODULES if name.startswith("report.explain.") and name not in REWRITERS]
READERS = """
    as_rational as_scalar infinite_sign is_exact is_nonnegative is_random is_whole sign
    cell_count reported_number table_of
""".split()  # noqa: SIM905
"""The functions that only test a value, count rows or give a value the form of an answer."""


def test_the_formatters_import_records_and_nothing_that_computes():
    solving = tuple(f"exactbayes.{room}" for room in ("algebra", "numerics", "inference", "queries"))
    imported = [
        (name, alias.name)
        for name in FORMATTERS
        for node in ast.walk(TREES[name])
        if isinstance(node, ast.ImportFrom) and node.module.startswith(solving)
        for alias in node.names
    ]
    assert [(name, used) for name, used in imported if used.islower() and used not in READERS] == []


def test_the_formatters_multiply_and_divide_nothing_but_lengths():
    arithmetic = [
        (name, ast.unparse(node))
        for name in FORMATTERS
        for node in ast.walk(TREES[name])
        if isinstance(node, ast.BinOp | ast.AugAssign) and isinstance(node.op, ast.Mult | ast.Div | ast.Pow)
    ]
    assert [(name, text) for name, text in arithmetic if "len(" not in text] == []
