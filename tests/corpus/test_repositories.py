"""What Lake builds becomes a dataset: the repositories of tests/cases, several to a build."""

import re
import subprocess
import tomllib
from contextlib import ExitStack
from functools import cache

import pytest

from fluidlean import Grader
from fluidlean.core.build import Build
from fluidlean.core.locks import lock
from fluidlean.grader.kit import Kit
from fluidlean.grader.pristine import module_file
from fluidlean.prompts.prompt import task_prompt
from fluidlean.prompts.workspace import write_workspace
from fluidlean.protocols.repository import regrade
from fluidlean.scoring.grade import grade
from support import CASES, build, commit, config_for, files_of, lakefile, make_repo, result, table

pytestmark = pytest.mark.lean


def entries(*files):
    cases = (tomllib.loads((CASES / f"{file}.toml").read_text(encoding="utf-8")) for file in files)
    return {entry["name"]: entry for each in cases for entry in each["repository"]}


# The answers of these are replies, which go through `score`. The others' go into a workspace.
REPLIES = entries("defaults")
ENTRIES = entries("repositories", "more_repositories", "more_defaults") | REPLIES
# For the entries of repositories.toml and defaults.toml, which have no keys for these.
DROPPED = {
    "work_in_progress": {"hope": "sorry", "from_hope": "hope"},
    "one_native_proof": {"big": "native_decide"},
    "proof_needed_downstream": {"both": "given: a module that imports it needs its proof"},
    "allowed_miss": {"missed": "earns no credit"},
}
WITHDRAWN = {"solvable_alone": ["ev_two"]}
ANSWERS = [(name, index) for name, entry in ENTRIES.items() for index in range(len(entry.get("answer", [])))]


def having(key):
    return [name for name, entry in ENTRIES.items() if key in entry]


def library(name):
    """In a shared build each entry's `Lib` has a name of its own."""
    return name.title().replace("_", "")


def group(name):
    entry = ENTRIES[name]
    return (
        name if "lakefile.lean" in entry["files"] else "set" if {"config", "source"} & {*entry} else "plain"
    )


def repository(names):
    """The files of the entries as one repository, and the settings that they ask for."""
    files, source, grading, blocks = {}, {}, {}, []
    for name in names:
        source |= ENTRIES[name].get("source", {})
        grading |= ENTRIES[name].get("config", {}).get("grading", {})
    folder = f"{source['subdir']}/" if source else ""
    for name in names:
        entry = ENTRIES[name]
        own = {
            ("" if "source" in entry else folder) + path.replace("Lib", library(name)): text.replace(
                "Lib", library(name)
            )
            for path, text in entry["files"].items()
        }
        toml = own.pop(f"{folder}lakefile.toml", lakefile(library(name)))
        blocks.append(toml[toml.index("[[lean_lib]]") :])
        files |= own
    if "lakefile.lean" not in files:
        files[f"{folder}lakefile.toml"] = lakefile(head="\n".join(blocks))
    return files, source, grading


@pytest.fixture(scope="module")
def built(shared):
    @cache
    def of_group(key):
        names, folder = [name for name in ENTRIES if group(name) == key], shared / f"repositories-{key}"
        files, source, grading = repository(names)
        with lock(shared / f"repositories-{key}.lock"):
            (commit if (folder / "repo").exists() else make_repo)(folder / "repo", files)
            misses = sum(
                ENTRIES[name].get("config", {}).get("audit", {}).get("max_misses", 0) for name in names
            )
            audit = {"max_misses": misses, "alone": 2}
            config = config_for(folder / "repo", list(map(library, names)), grading=grading, audit=audit)
            return folder, build(folder, config | {"source": config["source"] | source}, check=False)

    def of_entry(name):
        folder, done = of_group(group(name))
        assert done.returncode == 0, done.stderr
        return folder

    return of_entry


def cards_of(folder, name):
    cards = table(folder, "cards.json.gz")
    return {card["name"]: card for card in cards if card["module"].startswith(f"{library(name)}.")}


@pytest.mark.parametrize("name", ENTRIES)
def test_exactly_these_cards_are_graded_and_the_others_have_a_reason(built, name):
    folder, entry = built(name), ENTRIES[name]
    cards = cards_of(folder, name)
    assert {each for each, card in cards.items() if card["graded"]} == set(entry["graded"])
    lines = (folder / "data" / "drop_cards.txt").read_text(encoding="utf-8").splitlines()
    reasons = dict(line.split("\t") for line in lines if not line.startswith("#"))
    dropped = {each: reasons[card["uid"]] for each, card in cards.items() if not card["graded"]}
    expected = DROPPED.get(name) or entry.get("dropped", {})
    assert dropped.keys() == expected.keys()
    assert all(part in dropped[each] for each, part in expected.items()), dropped
    withdrawn = [each for each, card in cards.items() if card["graded"] and not card["single_task"]]
    assert withdrawn == (WITHDRAWN.get(name) or entry.get("withdrawn", []))


@pytest.fixture(scope="module")
def score(built):
    with ExitStack() as stack:
        grader = cache(lambda folder: stack.enter_context(Grader(folder, 1)))

        def verdict(name, card, answer):
            uid = cards_of(built(name), name)[card]["uid"]
            return grader(built(name)).score([{"task": f"card/{uid}", "answer": answer}])[0]

        yield verdict


@pytest.mark.parametrize(("name", "index"), [each for each in ANSWERS if each[0] in REPLIES])
def test_a_reply_gets_its_verdict(score, name, index):
    answer = ENTRIES[name]["answer"][index]
    verdict = score(name, answer["card"], answer["text"])
    assert (verdict["credited"], verdict["total"]) == (answer["credited"], 1), verdict


@pytest.mark.parametrize("name", having("alone"))
def test_a_card_whose_original_earns_nothing_as_a_single_card_is_no_such_task(score, name):
    for card, proof in ENTRIES[name]["alone"].items():
        assert "only in its module's task" in score(name, card, proof)["error"]


def test_only_the_proofs_that_may_need_more_than_statements_are_tried_alone(built):
    folder = built(name := "hidden_by_an_import")
    cards = cards_of(folder, name)
    assert cards["by_number"]["cites"] == [cards["eq_3_1"]["uid"]]
    grades = [regrade.read(Build.open(folder), f"{library(name)}.{module}") for module in "CD"]
    assert [each.entangled for each in grades] == [[], [cards["by_matcher"]["uid"]]]


@pytest.mark.parametrize("name", having("prompt"))
def test_a_prompt_shows_what_is_true_and_no_more(built, name):
    for card, expected in ENTRIES[name]["prompt"].items():
        prompt = task_prompt(Kit.open(built(name)), "card/" + cards_of(built(name), name)[card]["uid"])
        assert [text for text in expected["has"] if text not in prompt] == []
        assert [text for text in expected.get("lacks", []) if text in prompt] == []


@pytest.mark.parametrize("name", having("absent"))
def test_a_comment_that_quotes_a_proof_does_not_ship(built, name):
    folder, entry = built(name), ENTRIES[name]
    released = str([table(folder, file) for file in ("cards.json.gz", "modules.json.gz")]).encode()
    released += b"".join(files_of(Kit.open(folder).root / "lib" / library(name)).values())
    assert [text for text in entry["absent"] if text.encode() in released] == []
    assert [text for text in entry.get("present", []) if text.encode() not in released] == []
    assert result(folder, "leaks.json")["comments"] == []


@pytest.mark.parametrize(
    ("name", "card", "line"), [("allowed_miss", "missed", 2), ("miss_far_down", "broken", 13)]
)
def test_a_broken_original_is_reported_at_the_line_of_its_source(built, name, card, line):
    [row] = [row for row in result(built(name), "regrade.json")["cards"] if row["name"] == card]
    assert re.match(rf"line {line} of \S*{library(name)}/A.lean: omega", row["detail"])


@pytest.mark.parametrize(("name", "index"), [each for each in ANSWERS if each[0] not in REPLIES])
def test_an_answer_gets_its_verdict(built, name, index, tmp_path):
    folder, answer, work = built(name), ENTRIES[name]["answer"][index], tmp_path / "work"
    card = cards_of(folder, name)[answer["card"]]
    write_workspace(Kit.open(folder), f"card/{card['uid']}", work)
    path = work / module_file(card["module"])
    text = path.read_text(encoding="utf-8")
    swaps = [(f"by nse_card_axiom NSECard.{card['uid']}", answer["text"]), answer.get("swap")]
    for old, new in filter(None, swaps):
        assert text.count(old) == 1
        text = text.replace(old, new)
    for each in cards_of(folder, name).values():
        text = text.replace(f"NSECard.{{{each['name']}}}", f"NSECard.{each['uid']}")
    path.write_text(text, encoding="utf-8")
    verdict = grade(Kit.open(folder), f"card/{card['uid']}", work)
    assert (verdict["credited"], verdict["total"]) == (answer["credited"], 1), verdict


@pytest.mark.parametrize("name", {group(name): name for name in ENTRIES}.values(), ids=group)
def test_lake_builds_the_workspace_before_and_after_every_file_changes(built, name, tmp_path):
    """The tasks of one build differ only in SCOPE.md, so one workspace stands for all."""
    folder, work = built(name), tmp_path / "work"
    kit = Kit.open(folder)
    write_workspace(kit, f"{library(name).lower()}_full", work)

    def lake(*words):
        command = [kit.runtime(False).prefix / "bin" / "lake", "build", *words]
        return subprocess.run(command, cwd=work, capture_output=True, text=True)

    assert lake("--no-build").returncode == 0
    for module in table(folder, "modules.json.gz"):
        (work / module_file(module["name"])).write_text(f"-- A note.\n{module['stub']}", encoding="utf-8")
    done = lake()
    assert done.returncode == 0, done.stdout
    assert "Built" in done.stdout


@pytest.mark.parametrize(
    ("lender", "reasons"), [("mul_twice", {"later_card"}), ("helper", {"self_citation", "hygiene"})]
)
def test_a_twin_stands_where_its_card_does(built, lender, reasons, tmp_path):
    """`mul_swap` uses the twin of a card that is moved above it, or that of its own placeholder."""
    folder, work = built("translated_theorems"), tmp_path / "work"
    cards = cards_of(folder, "translated_theorems")
    module = cards["mul_swap"]["module"]
    write_workspace(Kit.open(folder), module, work)
    lines = (work / module_file(module)).read_text(encoding="utf-8").splitlines()
    own, later = (
        next(line for line in lines if f"theorem {name} " in line) for name in ("mul_swap", "mul_twice")
    )
    above = later if lender == "mul_twice" else own.replace("theorem mul_swap", "theorem helper")
    proof = f":= have _ := {lender}.twin; Nat.mul_comm a b"
    lines = [line for line in lines if line != above]
    lines[lines.index(own)] = f"{above}\n{own.partition(':= by')[0]}{proof}"
    (work / module_file(module)).write_text("\n".join(lines) + "\n", encoding="utf-8")
    verdict = grade(Kit.open(folder), module, work)
    [card] = [card for card in verdict["cards"] if card["name"] == "mul_swap"]
    assert card["reason"] in reasons, verdict
