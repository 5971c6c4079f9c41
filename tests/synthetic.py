"""A made-up staged dataset of any size, for the report's tests."""

import gzip
import hashlib
import json
import random

from fluidlean.core.build import Build
from fluidlean.core.files import write_json

SETTINGS = {"audit": {"max_misses": 0}, "expect": {"cards": None, "module_tasks": None}}


def rung(name, kind="cheat", faults=()):
    reasons = ["hygiene"] if kind == "cheat" else []
    return {
        **{"name": name, "kind": kind, "purpose": f"The purpose of {name}.", "hygiene": True},
        **{"credited": 0, "total": 1, "reasons": reasons, "faults": list(faults), "ok": not faults},
    }


def card(module, name, split="train", **more):
    uid = hashlib.sha256(f"{module} {name}".encode()).hexdigest()
    return {
        **{"uid": uid[:16], "name": name, "module": module, "docstring": None, "fingerprint": uid},
        **{"height": 0, "proof_lines": 1, "split": split, "graded": True, **more},
    }


def random_cards(n_modules, per_module):
    """Each card has about a kilobyte of text, with characters that take four bytes in Python."""
    draw = random.Random(0)
    for index in range(n_modules):
        for number in range(per_module):
            yield card(
                f"Lib{index % 2}.Part{index // 50}.Module{index}",
                f"Lib.lemma_{index}_{number}",
                "test" if index % 10 == 3 else "train",
                signature=f"theorem lemma_{number} (f : 𝕜 → E) : " + "‖f x‖ ≤ C * ‖x‖ ∧ " * 30,
                context=["variable {𝕜 E : Type*} [NormedField 𝕜]"] * 8,
                docstring="A bound on the norm. " * 4,
                height=int(draw.expovariate(0.12)),
                proof_lines=1 + int(draw.expovariate(0.15)),
            )


def stage(root, cards, *, drops=None, rungs=None, **settings):
    """`drops` gives a reason and a detail by card name. All but the given cards among them are misses."""
    build, drops = Build(root, SETTINGS | settings, root, root), drops or {}
    build.staged.mkdir(parents=True)
    modules, verdicts, dropped, count = {}, [], ["# uid, tab, reason"], 0
    with gzip.open(build.staged / "cards.json.gz", "wt", compresslevel=1, encoding="utf-8") as file:
        file.write("[")
        for count, row in enumerate(cards, 1):
            reason, detail = drops.get(row["name"], (None, ""))
            file.write("," * (count > 1) + json.dumps(row | {"graded": not reason}, ensure_ascii=False))
            modules.setdefault(row["module"], {"split": row["split"], "n_cards": 0})["n_cards"] += 1
            dropped += [f"{row['uid']}\t{reason}"] * bool(reason)
            if reason != "given":
                verdicts.append({"uid": row["uid"], "credited": not reason, "detail": detail})
        file.write("]")
    listed = [{"name": name, "library": name.split(".")[0], **row} for name, row in modules.items()]
    (build.staged / "modules.json.gz").write_bytes(gzip.compress(json.dumps(listed).encode()))
    (build.staged / "drop_cards.txt").write_text("\n".join(dropped) + "\n")
    tasks = [
        {"id": name, "kind": "module", "tier": "m1" if row["n_cards"] == 1 else "m2_5", "spans_split": False}
        | row
        for name, row in modules.items()
    ]
    write_json(build.staged / "tasks.json", tasks)
    about = {"commit": "f" * 40, "toolchain": "leanprover/lean4:v4.33.0", "settings": build.settings}
    write_json(
        build.staged / "manifest.json", about | {"counts": {"cards": count, "module_tasks": len(tasks)}}
    )
    credited = sum(row["credited"] for row in verdicts)
    write_json(
        build.results / "regrade.json", {"credited": credited, "total": len(verdicts), "cards": verdicts}
    )
    seconds = {name: {"stub": 0.4, "regrade": 1 + index / 100} for index, name in enumerate(modules)}
    write_json(build.results / "timings.json", seconds)
    write_json(build.results / "leaks.json", {"leaks": [], "comments": []})
    rungs = rungs or [rung("sorry"), rung("gold", "control")]
    kinds = [each["kind"] for each in rungs]
    counts = {"cheats": kinds.count("cheat"), "controls": kinds.count("control")}
    wrong = sum(not each["ok"] for each in rungs)
    write_json(build.results / "cheat_ladder.json", counts | {"wrong": wrong, "rungs": rungs})
    return build
