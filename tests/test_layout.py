import ast
import re

from tests.support import ROOT

PACKAGE = ROOT / "polypc_mmdet3d"
HELPERS = ["machine", "structures", "seeding", "files", "errors"]


def imported(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for name in (f"{getattr(node, 'module', '')}.{alias.name}".strip(".") for alias in node.names):
                if name.startswith("polypc_mmdet3d.") and not name.endswith("__version__"):
                    yield name.split(".")[1]


def test_imports_point_down_the_list_in_the_docs():
    table = (ROOT / "docs/architecture.md").read_text().partition("Imports point down")[2].partition("\n## ")[0]
    order = [*re.findall(r"^\| `(\w+)(?:/|\.py)`", table, re.M), *HELPERS]
    for path in PACKAGE.rglob("*.py"):
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        if not own.startswith("__"):
            assert [name for name in imported(path) if order.index(name) < order.index(own)] == [], path
