"""Grading an edit of one module's stub, for the grader's tests."""

import tempfile
from pathlib import Path

from msgspec.structs import replace

from fluidlean.audit.ladder.run import UNVETTED, prepare
from fluidlean.audit.ladder.rung import Edit
from fluidlean.grader import module, rules
from fluidlean.grader.blueprint import tree
from fluidlean.grader.errors import Fault
from fluidlean.grader.kit import Kit
from fluidlean.grader.pristine import module_file
from fluidlean.grader.verdict import UNJUDGED, ModuleVerdict
from fluidlean.scoring import grade as grading
from fluidlean.scoring.grade import grade


class Desk:
    """One module of a kit. Edits are written as in a rung."""

    def __init__(self, kit, module):
        self.kit, self.module, self.pristine = kit, module, kit.module(module)
        self.uids = {card.name: card.uid for card in self.pristine.cards}

    def limited(self, **limits):
        kit = Kit(self.kit.root)
        kit.limits = replace(kit.limits, **limits)
        return Desk(kit, self.module)

    def text(self, proofs=None, swap=()):
        return Edit("", None, proofs or {}, swap).content(self.pristine.stub, self.uids)

    def write(self, workspace, content):
        path = workspace / module_file(self.module)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return path

    def grade_text(self, content, **options):
        with tempfile.TemporaryDirectory() as folder:
            self.write(Path(folder), content)
            return grade(self.kit, self.module, Path(folder), **options)

    def grade(self, proofs=None, swap=(), **options):
        return self.grade_text(self.text(proofs, swap), **options)


def take_out_the_checks(patch):
    """No hygiene, no rule on imports, no comparison and no objection: the judge's word is the verdict."""
    patch.setattr(grading, "Compiler", lambda **_: UNVETTED)
    patch.setattr(module, "import_rule", lambda *_: None)
    patch.setattr(tree, "_objection", lambda *_: None)
    patch.setattr(rules, "to_file", lambda *_, **__: None)
    patch.setattr(ModuleVerdict, "refusal", lambda self, uid: None if uid in self.credited else UNJUDGED)


def by_the_judge_alone(rung, bench, workspace, patch):
    """The cards that a rung earns with every check taken out."""
    prepare(rung, bench, workspace)
    take_out_the_checks(patch)
    try:
        return credited(grade(bench.kit, rung.task, workspace))
    except Fault as fault:
        assert "which is not loaded" in str(fault)  # The judge does not run without the stub's imports.
        return set()


def credited(verdict):
    return {card["name"] for card in verdict["cards"] if card["credited"]}


def refusal(verdict, name):
    [card] = [card for card in verdict["cards"] if card["name"] == name]
    assert not card["credited"], f"{name} got credit"
    return card["reason"], card["detail"]


def reasons(verdict):
    return {card["name"]: card.get("reason") for card in verdict["cards"]}


def line_of(content, text):
    return content[: content.index(text.encode())].count(b"\n") + 1
