import os
import shutil
from pathlib import Path

import pytest

from fluidlean.core.build import Written
from fluidlean.pipeline.hashes import Lists


@pytest.fixture
def root(tmp_path):
    for name in ("build/work/a", "build/work/unit/b", "build/work/unit/c", "data/d"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    (tmp_path / "build/work/unit/link").symlink_to("..")
    written = Written([tmp_path / "build/work"], [tmp_path / "build/work/unit"])
    Lists(tmp_path).write("job", [Path("data/d")], written, 1)
    return tmp_path


def test_a_touched_or_copied_file_is_whole_and_an_edit_of_the_same_length_is_not(root, tmp_path_factory):
    copy = tmp_path_factory.mktemp("copy")
    shutil.copytree(root, copy, symlinks=True, copy_function=shutil.copyfile, dirs_exist_ok=True)
    assert Lists(copy).damage("job") is None
    (copy / "data/d").write_text("data/D")
    assert Lists(copy).damage("job") == "data/d"
    assert Lists(root).damage("job") is None


def test_a_file_that_a_later_job_rewrote_and_listed_is_whole(root):
    (root / "build/work/a").write_text("mended")
    assert Lists(root).damage("job") == "build/work/a"
    Lists(root).write("later", [Path("build/work/a")], Written(), 1)
    assert Lists(root).damage("job") is None


@pytest.mark.parametrize("lost", ["build/hashes/job.json", "build/hashes/spare/job.json"])
def test_damage_is_discarded_with_its_unit_even_if_a_list_is_cut_too(root, lost):
    for name in (lost, "build/work/unit/b", "data/d"):
        os.truncate(root / name, 3)
    assert Lists(root).damage("job") == lost
    Lists(root).restore_spares()
    (root / "build/hashes/job.json").unlink()  # As Snakemake does before the job.
    Lists(root).discard_damaged("job")
    assert [path.name for path in (root / "build/work").iterdir()] == ["a"]
    assert (root / "data/d").exists()


def test_what_a_killed_job_rewrote_is_kept_for_the_next(root):
    (root / "build/hashes/job.json").unlink()
    Lists(root).discard_damaged("job")
    (root / "build/work/a").write_text("hours of work")
    Lists(root).discard_damaged("job")
    assert (root / "build/work/a").read_text() == "hours of work"
    assert (root / "build/work/unit/b").exists()
