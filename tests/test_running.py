"""The plugin in running.py, on small test files in a pytest of their own."""

import os
import subprocess
import sys

import psutil

from support import ROOT

SIDES = """
import pytest, support

@pytest.fixture
def shared(): pass

@pytest.fixture
def built(shared): pass

def test_plain(): pass
def test_by_fixture(built): assert False
def test_by_building(tmp_path): support.build(tmp_path, "sample")

@pytest.mark.lean
def test_by_marker(): assert False
"""
HANGS = """
import pathlib, subprocess, time, pytest

@pytest.fixture
def server():
    process = subprocess.Popen(["sleep", "600"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    pathlib.Path("pid").write_text(str(process.pid))
    yield
    process.wait()

def test_hangs(): time.sleep(600)
def test_fails_and_its_server_never_stops(server): assert False
"""


def outcome(folder, text, *options):
    (folder / "test_it.py").write_text(text)
    paths = os.pathsep.join([str(ROOT / "tests"), str(ROOT / "workflow")])
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-Wignore", "-p", "running", "-p", "pytest_timeout", *options],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": paths, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
        timeout=120,
    )
    return done.stdout.splitlines()[-1]


def test_quick_leaves_out_whatever_needs_lean(tmp_path):
    assert outcome(tmp_path, SIDES, "--quick").startswith("1 passed, 1 skipped, 2 deselected")


def test_a_hang_fails_in_a_test_or_after_it_and_leaves_no_process(tmp_path):
    assert outcome(tmp_path, HANGS, "--timeout", "1").startswith("2 failed, 1 error")
    pid = int((tmp_path / "pid").read_text())
    assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
