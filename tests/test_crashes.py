"""Whatever stops a build, data/ is the old dataset or the new one, and the same command then finishes."""

import os
import random
import shlex
import shutil
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest

import chain
from fluidlean.core.locks import lock
from support import CHAIN_CONFIG, build, build_arguments, command, commit, files_of, result


@pytest.fixture(scope="module")
def expected(shared, chain_dir):
    """The data of the next commit, from a build that nothing disturbed."""
    with lock(shared / "next.lock"):
        if not (shared / "next").exists():
            next_commit(shutil.copytree(chain_dir, shared / "next", symlinks=True))
        build(shared / "next", CHAIN_CONFIG)
    return files_of(shared / "next" / "data")


def next_commit(folder):
    parts = chain.start()
    parts["B"].bound = 1
    commit(folder / "repo", chain.files(parts))


def started(folder):
    words = command(*build_arguments(folder, CHAIN_CONFIG))
    return subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, start_new_session=True)


def wait_for(process, word, program=""):
    """The first descendant of `process` that has the argument `word` and runs `program`."""
    while process.poll() is None:
        for child in psutil.Process(process.pid).children(recursive=True):
            try:
                words = child.cmdline()
                if word in words and words[0].endswith(program):
                    return child
            except psutil.Error:
                pass
        time.sleep(0.02)
    raise AssertionError(f"The build ended before {word}: {process.stdout.read().decode()}")


def test_a_killed_build_resumes(chain_copy, expected):
    next_commit(chain_copy)
    old, rng = files_of(chain_copy / "data"), random.Random(3)
    for stage in (
        "toolchain.source:run",
        "protocols.modules.jobs:stub",
        "protocols.modules.tables:run",
        "release.gate:run",
    ):
        with started(chain_copy) as process:
            wait_for(process, stage)
            time.sleep(rng.uniform(0, 0.3))
            os.killpg(process.pid, signal.SIGKILL)
        assert files_of(chain_copy / "data") in (old, expected)
    build(chain_copy, CHAIN_CONFIG)
    assert files_of(chain_copy / "data") == expected


def test_a_second_build_is_turned_away_and_a_killed_lean_is_retried_with_more_memory(chain_copy, expected):
    next_commit(chain_copy)
    with started(chain_copy) as process:
        wait_for(process, "snakemake")
        second = build(chain_copy, CHAIN_CONFIG, check=False)
        assert second.returncode != 0
        assert "Another build is running" in second.stderr
        wait_for(process, "protocols.modules.jobs:regrade")
        # As the kernel does when memory runs out: Lean itself, not the sandbox around it.
        wait_for(process, "compile", program="fluidlean-tool").kill()
        assert process.wait() == 0, process.stdout.read()
    log = (chain_copy / "build" / "logs" / "snakemake.log").read_text()
    asked = [block.split("mem_mb=")[1].split(",")[0] for block in log.split("localrule regrade:")[1:]]
    assert list(map(int, asked)) == [6000, 12000]
    assert result(chain_copy, "regrade.json")["credited"] == 8
    assert files_of(chain_copy / "data") == expected


def test_a_full_disk_loses_nothing(chain_copy, expected, tmp_path):
    next_commit(chain_copy)
    old, disk = files_of(chain_copy / "data"), tmp_path / "disk"
    words = shlex.join(command("build", "--dir", disk, "--config", disk / "config.yaml"))
    # The disk fills up once the plan has been made anew.
    script = f"""
        mount -t tmpfs -o size=200m none disk && cp -a "my build/." disk && rm disk/build/work/plan.json || exit
        {words} 2> error.txt &
        until [ -e disk/build/work/plan.json ] || ! kill -0 $!; do sleep 0.02; done
        cat /dev/zero > disk/filler
        wait $! && exit 1
        cp -a disk/data after-failure && rm disk/filler && {words} && cp -a disk/data after-resume
    """
    disk.mkdir()
    subprocess.run(["unshare", "--map-root-user", "--mount", "sh", "-c", script], cwd=tmp_path, check=True)
    error = Path(tmp_path / "error.txt").read_text()
    assert "No space is left" in error
    assert "Traceback" not in error
    assert files_of(tmp_path / "after-failure") == old
    assert files_of(tmp_path / "after-resume") == expected
