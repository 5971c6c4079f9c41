"""The stage that writes the next data/ for a blueprint, the re-grade's results, and the kit."""

import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from fluidlean.core.build import Build
from fluidlean.core.errors import InputError
from fluidlean.core.files import write_json
from fluidlean.grader.blueprint.corpus import slug_of
from fluidlean.grader.verdict import card_row
from fluidlean.protocols.blueprint import graph, kit, tasks
from fluidlean.protocols.blueprint.rows import Mission
from fluidlean.protocols.blueprint.sources import Sources
from fluidlean.protocols.blueprint.survey import Survey, survey
from fluidlean.protocols.graph import Closures
from fluidlean.release import files

RULE = (
    "A draw is the first 6 bytes of the SHA-256 of salt, kind and key, joined by zero bytes, over 2^48. "
    "A mission is test if its draw (mission, its id) is below mission_fraction, "
    "and so is every card of its tree. "
    "A card that is a task by itself is test if its draw (card, its name) is below single_fraction."
)


def _side(found: Survey, module: str, plan: tasks.Plan) -> str:
    return "test" if found.nodes[module].is_card and found.rows[module].name in plan.test else "train"


def _card_rows(found: Survey, plan: tasks.Plan) -> Iterator[dict[str, Any]]:
    for module in found.cards():
        row, card = found.rows[module], found.record(module)["card"]
        yield {
            "uid": found.uid(module),
            "name": row.name,
            "module": f"{found.name}/{module}",
            **{
                key: card[key] for key in ("kind", "line", "signature", "docstring", "fingerprint", "meaning")
            },
            "context": "\n".join(card["context"]),
            "height": found.graph.heights[module],
            "cites": sorted(map(found.uid, found.graph.cites[module])),
            "proof_lines": found.proof_lines(module),
            "split": _side(found, module, plan),
            "graded": module not in found.drops,
            "corpus": found.name,
            "source_id": row.id,
            **{key: getattr(row, key) for key in ("title", "description", "source", "contributor", "solver")},
            "tags": row.tags,
            "audits": row.audits,
        }


def _module_rows(found: Survey, plan: tasks.Plan) -> Iterator[dict[str, Any]]:
    imports = {module: graph.in_corpus(found.nodes[module].imports) for module in found.graph.order}
    closures = Closures(imports)
    for module, row in found.rows.items():
        node = found.nodes[module]
        yield {
            "name": f"{found.name}/{module}",
            "library": found.name,
            "family": module,
            "split": _side(found, module, plan),
            "imports": [f"{found.name}/{each}" for each in imports[module]],
            "external_imports": [each for each in node.imports if each not in imports[module]],
            "closure": [f"{found.name}/{each}" for each in closures.of(module)],
            "options": found.kit.settings["options"],
            "stub": found.record(module)["stub"],
            "cards": [found.uid(module)] if node.is_card else [],
            "description": row.description,
            "contributor": row.contributor,
        }


def task_rows(
    plan: tasks.Plan, corpora: Sequence[tasks.Corpus], missions: Sequence[Mission]
) -> Iterator[dict[str, Any]]:
    """One at a time, since all closures together may list millions of modules."""
    by_name = {corpus.name: corpus for corpus in corpora}
    goals = {mission.goal: mission.id for mission in reversed(missions)}
    for task in plan.tasks:
        corpus = by_name[task.corpus]
        yield {
            "id": f"{task.corpus}/{slug_of(task.root)}",
            "kind": "blueprint",
            "tier": task.tier,
            "split": task.split,
            "modules": [
                f"{task.corpus}/{each}" for each in corpus.graph.members(corpus.graph.closures[task.root])
            ],
            "n_cards": task.n_cards,
            "spans_split": task.spans_split,
            "corpus": task.corpus,
            "root": f"{task.corpus}/{task.root}",
            "mission": goals.get(corpus.cards[task.root].name),
        }


def _write_results(build: Build, surveys: Sequence[Survey]) -> tuple[int, int]:
    """Returns how many references were credited, and how many were graded."""
    verdicts = [
        card_row(found.uid(module), found.rows[module].name, f"{found.name}/{module}", findings.refusal)
        for found in surveys
        for module, findings in found.findings.items()
    ]
    credited = sum(row["credited"] for row in verdicts)
    write_json(
        build.results / "regrade.json", {"credited": credited, "total": len(verdicts), "cards": verdicts}
    )
    timings = {
        f"{found.name}/{module}": {
            "stub": found.record(module)["seconds"],
            "regrade": found.seconds.get(module, 0.0),
        }
        for found in surveys
        for module in found.rows
    }
    write_json(build.results / "timings.json", timings)
    return credited, len(verdicts)


def _split(
    surveys: Sequence[Survey], plan: tasks.Plan, rule: tasks.SplitRule, missions: Sequence[Mission]
) -> Any:
    sides = {
        f"{found.name}/{module}": _side(found, module, plan) for found in surveys for module in found.rows
    }
    return {
        "rule": RULE,
        **asdict(rule),
        "missions": [
            {
                "id": each.id,
                "name": each.name,
                "goal": each.goal,
                "split": "test" if rule.holds_mission(each) else "train",
            }
            for each in missions
        ],
        **{side: sorted(name for name in sides if sides[name] == side) for side in ("train", "test")},
    }


def run(build: Build) -> None:
    sources, config, staged = Sources.load(build), build.settings["blueprint"], build.staged
    surveys = [survey(build, corpus, rows) for corpus, rows in sources.rows.items()]
    left_out = sorted([*sources.left_out, *(row for found in surveys for row in found.left_out)])
    if not any(found.cards() for found in surveys):
        reasons = "".join(
            f"\n  {row.corpus}, row {row.id}: {row.reason}: {row.detail}" for row in left_out[:3]
        )
        raise InputError(f"No row of the sources became a card.{reasons}")
    rule = tasks.SplitRule(
        build.settings["split"]["salt"], config["mission_fraction"], config["single_fraction"]
    )
    corpora = [found.measured(config["exercise_prefixes"]) for found in surveys]
    plan = tasks.plan(corpora, sources.missions, rule)
    credited, regraded = _write_results(build, surveys)
    kit.assemble(build, surveys, plan)

    shutil.rmtree(staged, ignore_errors=True)
    staged.mkdir(parents=True)
    drops = {found.uid(module): reason for found in surveys for module, reason in found.drops.items()}
    files.write_rows(staged / "cards.json.gz", (row for found in surveys for row in _card_rows(found, plan)))
    files.write_rows(
        staged / "modules.json.gz", (row for found in surveys for row in _module_rows(found, plan))
    )
    files.write_rows(staged / "tasks.json", task_rows(plan, corpora, sources.missions))
    files.write_drops(staged / "drop_cards.txt", drops)
    write_json(staged / "split.json", _split(surveys, plan, rule, sources.missions), indent=1)
    by_reason = dict(sorted(Counter(row.reason for row in left_out).items()))
    write_json(staged / "left_out.json", {"counts": by_reason, "rows": [*map(asdict, left_out)]}, indent=1)
    counts = {
        "modules": sum(len(found.rows) for found in surveys),
        "cards": sum(len(corpus.cards) for corpus in corpora),
        "regraded": regraded,
        "credited": credited,
        "dropped": len(drops),
        "tasks": len(plan.tasks),
        "left_out": len(left_out),
        "too_large_for_a_task": len(plan.too_large),
    }
    toolchains = ", ".join(dict.fromkeys(each.toolchain for each in sources.corpora))
    files.write_manifest(build, sources.digest(), toolchains, counts)
