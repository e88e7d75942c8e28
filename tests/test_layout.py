"""The package's imports run one way."""

import ast
import re
from graphlib import TopologicalSorter
from importlib.util import resolve_name

from tests.small_runs import ROOT

SOURCES = {
    ".".join(path.relative_to(ROOT / "projects").with_suffix("").parts): path
    for path in ROOT.glob("projects/vote2cap_detr/**/*.py")
}


def imported(module):
    """Also within functions, and for type checkers."""
    package = module.rpartition(".")[0]
    for node in ast.walk(ast.parse(SOURCES[module].read_bytes())):
        if isinstance(node, ast.ImportFrom) and node.level:
            source = resolve_name("." * node.level + (node.module or ""), package)
            for target in (f"{source}.{name.name}" for name in node.names):
                candidates = (target, f"{target}.__init__", source, f"{source}.__init__")
                yield next(each for each in candidates if each in SOURCES)


def test_no_modules_import_each_other():
    graph = {module: {*imported(module)} for module in SOURCES}
    assert {*TopologicalSorter(graph).static_order()} == SOURCES.keys()


def test_each_folder_imports_only_from_those_above_it_in_the_manual():
    manual = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    order = [*re.findall(r"^\| `(\w+)(?:/|\.py)` \|", manual, re.MULTILINE), "__init__"]
    for module in SOURCES:
        for target in imported(module):
            assert order.index(target.split(".")[1]) <= order.index(module.split(".")[1]), module
