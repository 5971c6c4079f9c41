"""A build with nothing to do, at the real corpus's size: `python benchmarks/noop.py NEW_FOLDER`."""

import argparse
import random
import statistics

from measure import build, lake_files, new_folder

from fluidlean.core.files import read_json
from fluidlean.pipeline import config as configs
from fluidlean.toolchain import bundled

MODULES, LEVELS = 2655, 100


def corpus() -> dict[str, bytes]:
    """A no-op's cost depends on the jobs, not on what Lean did in them, so modules hold only imports."""
    rng, files = random.Random(0), lake_files("Wide", bundled.STD_TOOLCHAIN)
    levels = [range(level, MODULES, LEVELS) for level in range(LEVELS)]
    for level, members in enumerate(levels):
        for index in members:
            imports = rng.sample(levels[level - 1], 3) if level else []
            text = "prelude\n" + "".join(f"import Wide.M{each}\n" for each in imports)
            files[f"Wide/M{index}.lean"] = text.encode()
    return files | {
        f"Wide/M{LEVELS - 1}.lean": f"import Wide.M{LEVELS - 2}\ntheorem top : 1 < 2 := by decide".encode()
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=new_folder)
    folder = parser.parse_args().folder
    bundled.start(folder / "corpus")
    bundled.commit(folder / "corpus", corpus(), "Add the corpus")
    jobs = configs.load(configs.locate("nse"))["jobs"]
    config = {"source": {"url": "corpus", "commit": "main"}, "libraries": ["Wide"], "jobs": jobs}
    print(
        f"cold: {build(folder, config)}, in {len(read_json(folder / 'build/work/plan.json'))} jobs",
        flush=True,
    )
    walls = [build(folder, config).wall for _ in range(3)]
    assert "Nothing to be done" in (folder / "build/logs/snakemake.log").read_text()
    print(f"no-op: {statistics.median(walls):.1f} s, the median of {walls}")
