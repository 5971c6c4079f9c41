"""The code that must be believed stays small enough to read, and stands alone."""

import ast
import re

import pytest

from fluidlean.core.shipped import PACKAGE

JUDGE = PACKAGE / "judge"
CONFINING = [*(JUDGE / "confine").glob("*.py"), *(JUDGE / "lean" / "Confine").iterdir()]
SOURCES = [path for path in JUDGE.rglob("*") if path.suffix in (".py", ".lean", ".c")]
# These hand the judge its request and its imports.
CALLERS = [
    PACKAGE / "lean" / name for name in ("Main.lean", "Grader/Share/Server.lean", "Grader/Share/Bundle.lean")
]
CREDITING = [*(path for path in SOURCES if path not in CONFINING), *CALLERS]


@pytest.mark.parametrize(("files", "most"), [(CREDITING, 900), (CONFINING, 600)], ids=["credit", "confine"])
def test_the_count_of_lines(files, most):
    assert 0 < sum(len(path.read_text(encoding="utf-8").splitlines()) for path in files) <= most


def imports(path):
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".lean":
        return set(re.findall(r"^(?:public )?(?:meta )?import (?:all )?(\S+)", text, re.MULTILINE))
    nodes = list(ast.walk(ast.parse(text))) if path.suffix == ".py" else []
    plain = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    return plain | {
        "." * node.level + (node.module or "") for node in nodes if isinstance(node, ast.ImportFrom)
    }


def test_it_imports_nothing_else_of_ours():
    found = {name for path in SOURCES for name in imports(path)}
    assert {"Judge.Walk", "fluidlean.judge.records"} <= found
    ours = {name for name in found if name.startswith(("fluidlean", ".", "Grader", "Tool", "NSE", "Main"))}
    assert [name for name in ours if not name.startswith("fluidlean.judge.")] == []


@pytest.mark.parametrize("file", ["credit.py", "confine/__init__.py"])
def test_each_guarantee_points_at_code_that_exists(file):
    guarantees = ast.get_docstring(ast.parse((JUDGE / file).read_text(encoding="utf-8"))).partition("\n1. ")[
        2
    ]
    code = "\n".join(path.read_text(encoding="utf-8") for path in SOURCES).replace(guarantees, "")
    names = [name.rpartition(".")[2] for name in re.findall(r"`([\w.?]+)`", guarantees)]
    assert len(names) >= 5 and [name for name in names if name not in code] == []
