"""The sample here and through a real Slurm, byte for byte: `python benchmarks/cluster.py FOLDER`."""

import argparse
import sys
from pathlib import Path

from measure import fluidlean, measure

from fluidlean.core.files import sha256_of
from fluidlean.core.shipped import HOME


def digests(folder: Path) -> dict[str, str]:
    paths = [*(folder / "data").iterdir(), folder / "build" / "results" / "cheat_ladder.txt"]
    return {path.name: sha256_of(path) for path in paths}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder.resolve()
    here, there = folder / "local", folder / "slurm"
    if there.exists():
        sys.exit(f"{there} exists. The build under Slurm starts from nothing.")
    folder.mkdir(parents=True, exist_ok=True)
    # The local build comes first: it installs the toolchain, and Slurm's namespace has no network.
    measure(fluidlean("build", "--dir", here), folder / "local.log")
    # This Slurm keeps no accounts, so only squeue knows of its jobs.
    options = ["--profile", str(HOME / "config" / "profiles" / "slurm"), "--slurm-status-command", "squeue"]
    command = fluidlean("build", "--dir", there, "--", *options, "--slurm-no-account")
    cost = measure([Path(__file__).with_name("with_slurm.sh"), *command], folder / "slurm.log")

    jobs = (there / "build" / "logs" / "snakemake.log").read_text().count("submitted with SLURM jobid")
    expected, found = digests(here), digests(there)
    if differing := sorted({name for name, _ in expected.items() ^ found.items()}):
        sys.exit(f"These files differ: {', '.join(differing)}")
    if not jobs:
        sys.exit("No job went through Slurm.")
    print(f"{jobs} Slurm jobs in {cost.wall:.0f} s. All {len(found)} files have the local build's bytes.")
