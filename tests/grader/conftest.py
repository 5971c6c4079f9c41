import shutil
from pathlib import Path

import pytest

import support
from fluidlean.audit import ladder
from fluidlean.core.build import Build
from fluidlean.core.files import key_of, key_of_files
from fluidlean.core.locks import lock
from fluidlean.grader import tool
from fluidlean.grader.kit import Kit
from fluidlean.protocols.repository.inline import small_kit
from fluidlean.toolchain.toolchain import Toolchain
from grading import Desk

PROJECT = Path(__file__).with_name("project")


@pytest.fixture(scope="session")
def once(shared, cases_dir):
    """The kit that `make(build, root)` makes of a project, made once for all workers."""
    build = Build.open(cases_dir)

    def kit_of(project, make):
        sources = key_of_files(project.rglob("*.lean"))
        root = shared / "kits" / key_of(Toolchain.load(build).key, sources)[:12]
        with lock(shared / f"{root.name}.lock"):
            if not (root / "whole").exists():
                shutil.rmtree(root, ignore_errors=True)
                made = make(build, root)
                (root / "whole").write_text(str(made.root))
        return Kit(Path((root / "whole").read_text()))

    return kit_of


@pytest.fixture(scope="session")
def ladder_kit(once):
    return once(ladder.FIXTURE, lambda build, root: ladder.fixtures(build)[0].make(root))


@pytest.fixture(scope="session")
def bench_kit(once):
    return once(PROJECT, lambda build, root: small_kit(build, PROJECT, ["Bench"], root))


@pytest.fixture(scope="session")
def game(cases_dir):
    return Desk(Kit.open(cases_dir), "Flow.Game")


@pytest.fixture(scope="session")
def cards(bench_kit):
    """Five easy cards, and tactics that misbehave."""
    return Desk(bench_kit, "Bench.Cards")


@pytest.fixture(scope="session")
def shapes(bench_kit):
    return Desk(bench_kit, "Bench.Shapes")


@pytest.fixture
def runs(monkeypatch):
    """The commands of the Lean tool that have run, but for those that only read a header."""
    commands, call = [], tool.call

    def counted(scene, command, *args, **options):
        commands.extend([command] * (command != "header"))
        return call(scene, command, *args, **options)

    monkeypatch.setattr(tool, "call", counted)
    return commands


@pytest.fixture(scope="session")
def many(once, tmp_path_factory):
    """A module of 1,001 cards."""
    project = tmp_path_factory.mktemp("many")
    (project / "Many").mkdir()
    (project / "lakefile.toml").write_text(support.lakefile("Many"))
    theorems = "".join(f"theorem card{i} : n ≤ n + {i} := by omega\n\n" for i in range(1001))
    (project / "Many" / "Cards.lean").write_text(f"section\nvariable (n : Nat)\n\n{theorems}end\n")
    return Desk(once(project, lambda build, root: small_kit(build, project, ["Many"], root)), "Many.Cards")
