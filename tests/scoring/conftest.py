"""One small dataset for all the tests of scoring: that of cases/answers.toml, with two more modules."""

import tomllib
from pathlib import Path

import pytest

import support
from fluidlean.core.locks import lock
from fluidlean.scoring.grade import grade_proof
from fluidlean.scoring.open import open_kit


@pytest.fixture(scope="session")
def answers_dir(shared):
    [case] = tomllib.loads((support.CASES / "answers.toml").read_text(encoding="utf-8"))["repository"]
    more = tomllib.loads(Path(__file__).with_name("replies.toml").read_text(encoding="utf-8"))["files"]
    folder = shared / "answers"
    with lock(shared / "answers.lock"):
        if not (folder / "repo").exists():
            support.make_repo(
                folder / "repo", case["files"] | more | {"lakefile.toml": support.lakefile("Lib")}
            )
        support.build(folder, support.config_for("repo", ["Lib"]))
    return folder


@pytest.fixture(scope="session")
def kit(answers_dir):
    return open_kit(answers_dir)


@pytest.fixture(scope="session")
def tasks(answers_dir):
    """Each graded card's task, by the card's name."""
    cards = support.table(answers_dir, "cards.json.gz")
    return {card["name"]: f"card/{card['uid']}" for card in cards if card["graded"]}


@pytest.fixture
def answered(kit, tasks):
    """The card's row in the verdict on an answer."""
    return lambda text, name="Count.twice_succ": grade_proof(kit, tasks[name], text)["cards"][0]
