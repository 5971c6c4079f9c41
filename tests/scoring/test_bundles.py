"""Bundles spare a fork server its mappings, and change nothing else."""

import gc
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from msgspec.structs import replace

import support
from fluidlean.core.build import Build
from fluidlean.grader import bundles, jobs, shared_imports, tool
from fluidlean.grader.errors import Fault
from fluidlean.grader.kit import Kit
from fluidlean.grader.module import stub_state
from fluidlean.protocols.repository import regrade
from fluidlean.protocols.repository.jobs import bring_up_to_date
from fluidlean.scoring.grade import grade_proof
from fluidlean.scoring.open import open_kit

# The first modules of `Init`, in two bundles.
FEW = 30


@pytest.fixture(autouse=True)
def small(monkeypatch):
    monkeypatch.setattr(bundles, "FEWEST_MODULES", 1)
    monkeypatch.setattr(bundles, "MODULES_IN_ONE", 2 * FEW // 3)
    yield
    tool.close()


@pytest.fixture
def few(answers_dir, tmp_path):
    """Opens a kit of which only a few modules are bundled, with a folder in front of the toolchain's."""

    def attached():
        kit = Kit.open(answers_dir)
        kit.outside, kit.settings["lean_path"] = kit.outside[:FEW], [str(tmp_path / "dependency")]
        bundles.attach(kit, tmp_path, 2)
        return kit

    (tmp_path / "dependency").mkdir()
    return attached


@pytest.fixture
def mappings(monkeypatch):
    """What the fork servers say that they use, from none."""
    tool.close()
    said = []
    monkeypatch.setattr(jobs, "require_spare_mappings", lambda used, _: said.append(used))
    return said


def test_the_environments_and_the_verdicts_are_those_without_bundles(
    answers_dir, kit, tasks, tmp_path, mappings
):
    bundled = Kit.open(answers_dir)
    bundles.attach(bundled, tmp_path, 2)
    mappings.clear()
    states = [replace(stub_state(bundled, kit.module(name), True), stub_context=None) for name in kit.imports]
    digests = [tool.call(state, "digest-imports", {})[0] for state in states]
    with_bundles = max(mappings)
    mappings.clear()
    for state, digest in zip(states, digests, strict=True):
        leans = replace(state, imports=replace(state.imports, shared=[], bundles=None))
        assert tool.call(leans, "digest-imports", {})[0] == digest, state.imports.header
    assert with_bundles < min(mappings) / 4, "Bundle.lean has fallen back"
    answers = [
        ("left_wins", "by finish", True),
        ("fifth", "by exact?", True),
        ("Count.twice_succ", "by unfold twice; omega", True),
        ("Count.twice_succ", "by rfl", False),
        ("Count.twice_zero", "by native_decide", False),
    ]
    for name, text, credited in answers:
        for sandbox in (True, False):
            verdict = grade_proof(bundled, tasks[name], text, sandbox=sandbox)
            assert verdict["credited"] == credited, verdict
            assert verdict == grade_proof(kit, tasks[name], text, sandbox=sandbox)


@pytest.mark.parametrize("damage", [Path.unlink, lambda file: os.truncate(file, 100)], ids=["lost", "cut"])
def test_a_damaged_bundle_is_written_again(few, tasks, damage):
    before = support.files_of(folder := few().bundles)
    damage(folder / "0")
    assert support.files_of((kit := few()).bundles) == before and len(before) == 2
    assert grade_proof(kit, tasks["left_wins"], "by finish")["credited"]


def test_bundles_are_kept_until_a_module_changes_and_then_until_nobody_holds_them(few, tmp_path, monkeypatch):
    monkeypatch.setattr(bundles, "KEPT_SECONDS", 0)
    core, own = few().runtime(False).prefix / "lib/lean/Init", tmp_path / "dependency" / "Init"
    shutil.copytree(core, own, copy_function=os.symlink)

    def replace_a_module():
        """With a file of the same size and the same time of modification."""
        (own / "Coe.olean").unlink()
        shutil.copy2(core / "Coe.olean", own)

    replace_a_module()
    first = few()
    written = (first.bundles / "0").stat().st_mtime_ns
    assert (few().bundles / "0").stat().st_mtime_ns == written
    replace_a_module()
    old, new = first.bundles, few().bundles
    assert old != new and old.exists()
    del first
    shared_imports._outside.cache_clear()
    gc.collect()
    assert few().bundles == new and not old.exists()


@pytest.mark.parametrize("fault", ["another environment", "a crash"])
def test_bundles_that_load_wrongly_are_not_used_and_not_written_again(
    few, kit, tasks, tmp_path, monkeypatch, fault
):
    written, run, prefix, other = [], tool.run, kit.runtime(False).prefix, tmp_path / "other"
    shutil.copytree(prefix / "lib/lean/Init", other / "Init", copy_function=os.symlink)
    for path in other.glob("Init/Core.*"):
        path.unlink()
    words = [prefix / "bin/lean", "--stdin", "-o", other / "Init/Core.olean"]
    subprocess.run(words, input=b"prelude import Init.SizeOf", check=True)

    def wrongly(runtime, command, request, **how):
        written.append(path := Path(request[0]))
        run(replace(runtime, lean_path=(other,)), command, request, **how)
        if fault == "a crash":
            os.truncate(path, 100)

    monkeypatch.setattr(tool, "run", wrongly)
    assert [*few().bundles.iterdir()] == []
    assert grade_proof(few(), tasks["left_wins"], "by finish")["credited"] and len(written) == 2


@pytest.mark.parametrize("cause", ["full", "failing", "no folder"])
def test_a_cache_that_cannot_keep_them_costs_no_verdict(few, tasks, tmp_path, monkeypatch, capsys, cause):
    def fail(runtime, command, request, **_):
        Path(request[0]).write_text("a part")
        raise Fault("Disk quota exceeded")

    if cause == "full":
        monkeypatch.setattr(bundles, "DISK_SHARE", 1e-12)
    elif cause == "failing":
        monkeypatch.setattr(tool, "run", fail)
    else:
        (tmp_path / "store").touch()
    assert grade_proof(kit := few(), tasks["left_wins"], "by finish")["credited"] and not kit.bundles
    assert "cannot keep bundles" in capsys.readouterr().err and not [*tmp_path.glob("store/bundles/*")]


def test_the_regrade_and_the_grader_load_the_same_bundles(chain_copy, monkeypatch):
    outside = Kit.outside.func
    monkeypatch.setattr(Kit, "outside", property(lambda kit: outside(kit)[:FEW]))
    build, asked, run = Build.open(chain_copy), set(), jobs.run

    def noting(server, command, request, *more):
        asked.update([request.imports.bundles] if command == "prepare" else [])
        return run(server, command, request, *more)

    monkeypatch.setattr(jobs, "run", noting)
    grades = {path.stem: regrade.read(build, path.stem) for path in (build.work / "grades").glob("*.json")}
    shutil.rmtree(build.store("grades").root)
    folder = open_kit(chain_copy).bundles
    asked.clear()
    bring_up_to_date(build, 1)
    assert asked == {str(folder)} and any(folder.iterdir())
    assert grades and all(regrade.read(build, name).refusals == old.refusals for name, old in grades.items())
