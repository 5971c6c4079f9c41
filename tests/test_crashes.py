"""Whatever stops a build, data/ is the old dataset or the new one, and the same command then finishes."""

import os
import random
import shlex
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import chain
from fluidlean.core.locks import lock
from support import CHAIN_CONFIG, build, build_arguments, command, commit, files_of, result

STUBS = "protocols.repository.stages:stubs"
AGAIN = "again, with more memory"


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
    """With SIGINT ignored, as in the background of a script."""
    words = ["sh", "-c", 'trap "" INT; exec "$@"', "sh", *command(*build_arguments(folder, CHAIN_CONFIG))]
    return subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, start_new_session=True)


def wait_for(process, word=None, program=""):
    """The first descendant of `process` that has the argument `word` and runs `program`."""
    while psutil.Process(process.pid).status() != psutil.STATUS_ZOMBIE:
        for child in psutil.Process(process.pid).children(recursive=True):
            try:
                words = child.cmdline()
                if words and word in (None, *words) and words[0].endswith(program):
                    return child
            except psutil.Error:
                pass
        time.sleep(0.02)
    raise AssertionError(f"The build ended before {word or program}.")


def test_a_killed_build_resumes(chain_copy, expected):
    next_commit(chain_copy)
    old, rng = files_of(chain_copy / "data"), random.Random(3)
    for stage in (
        "pipeline.plan:source",
        STUBS,
        "dataset.tables:tasks",
        "pipeline.steps:gate",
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
    # The job writes this just before its steps. A Lean that dies earlier has the whole job retried.
    (ready := chain_copy / "build" / "work" / "kit" / "imports.json").unlink()
    with started(chain_copy) as process:
        job, log = wait_for(process, STUBS), chain_copy / "build" / "logs" / "stubs.log"
        job.suspend()  # Or it might end meanwhile.
        second = build(chain_copy, CHAIN_CONFIG, check=False)
        job.resume()
        assert second.returncode != 0
        assert "Another build is running" in second.stderr
        while job.is_running() and not ready.exists():
            time.sleep(0.01)
        # As the kernel does when memory runs out. An idle Lean is only replaced, so it may take several.
        while (lean := wait_for(job, program="fluidlean-tool")) and AGAIN not in log.read_text():
            with suppress(psutil.NoSuchProcess):
                lean.kill()
            time.sleep(0.05)
        assert process.wait() == 0, process.stdout.read()
    assert AGAIN in log.read_text()
    assert result(chain_copy, "regrade.json")["credited"] == 8
    assert files_of(chain_copy / "data") == expected


def test_a_full_disk_loses_nothing(chain_copy, expected, tmp_path):
    next_commit(chain_copy)
    old, disk = files_of(chain_copy / "data"), tmp_path / "disk"
    words = shlex.join(command("build", "--dir", disk, "--config", disk / "config.yaml"))
    # The disk fills up once the modules have been listed anew.
    script = f"""
        mount -t tmpfs -o size=200m none disk && cp -a "my build/." disk && rm disk/build/results/project.json || exit
        {words} 2> error.txt &
        until [ -e disk/build/results/project.json ] || ! kill -0 $!; do sleep 0.02; done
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


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_stopped_build_says_one_line_and_leaves_no_job_behind(chain_copy, number):
    next_commit(chain_copy)
    with started(chain_copy) as process:
        job = wait_for(process, STUBS if number == signal.SIGTERM else "pipeline.plan:source")
        process.send_signal(number)
        assert process.stdout.read() == b"The build was stopped. The same command resumes it.\n"
        assert process.wait() == 128 + number
    assert not job.is_running()


def test_an_unusable_tmpdir_does_not_stop_a_build(chain_dir, chain_copy, tmp_path):
    words = shlex.join(command("build", "--dir", chain_copy, "--config", chain_copy / "config.yaml"))
    # Each build must stub, grade and write a workspace again.
    script = f"""
        mkdir full read-only relative && mount -t tmpfs -o ro none read-only || exit
        mount -t tmpfs -o size=4k none full && ! cat /dev/zero > full/filler || exit
        for TMPDIR in "$PWD/missing" "$PWD/full" "$PWD/read-only" relative; do
            export TMPDIR
            (cd "my build/build/work" && rm records/L.D.json grades/L.D.json kit/workspace/L/D.lean) || exit
            {words} || exit
        done
    """
    words = ["unshare", "--map-root-user", "--mount", "sh", "-c", script]
    subprocess.run(words, cwd=tmp_path, check=True, timeout=600)
    assert (chain_copy / "build" / "work" / "grades" / "L.D.json").exists()
    assert files_of(chain_copy / "data") == files_of(chain_dir / "data")
    assert not any((tmp_path / "relative").iterdir())
