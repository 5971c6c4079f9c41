"""Compares each module's imports, added to the shared and bundled ones, with Lean's own import of them.

It also compares the state at each stub's end, with the statements restored and with them elaborated.
`python benchmarks/same_imports.py DIR [MOST]`, where DIR is a dataset of a repository.
"""

import random
import sys
from collections import Counter

from msgspec.structs import replace

from fluidlean.grader import tool
from fluidlean.grader.kit import Kit
from fluidlean.grader.module import stub_state
from fluidlean.scoring.open import open_kit


def differences(kit: Kit, module: str, counts: Counter[str]) -> list[str]:
    """The parts of the environment that differ."""
    state = stub_state(kit, kit.module(module), True)
    assert state.imports
    (ours, restored), (leans, elaborated) = (tool.call(state, "digest-stub", how)[0] for how in (True, False))
    counts.update({"heartbeats, restored": restored, "heartbeats, elaborated": elaborated})
    if state.imports.shared:
        counts["modules that share imports"] += 1
        whole = replace(state, imports=replace(state.imports, shared=[], bundles=None))
        ours, leans = (
            found + tool.call(each, "digest-imports", {})[0]
            for found, each in ((ours, state), (leans, whole))
        )
        tool.close(imports=whole.imports)
    return [one[0] for one, other in zip(ours, leans, strict=True) if one != other]


if __name__ == "__main__":
    opened, counts = open_kit(sys.argv[1]), Counter[str]()
    most = min(len(opened.imports), int(sys.argv[2]) if sys.argv[2:] else sys.maxsize)
    drawn = random.Random(0).sample(sorted(opened.imports), most)
    differing = {name: parts for name in drawn if (parts := differences(opened, name, counts))}
    print(f"{most - len(differing)} are the same, and {len(differing)} differ. {dict(counts)}")
    sys.exit(str(differing) if differing else 0)
