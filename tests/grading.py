"""Grading an edit of one module's stub, for the grader's tests."""

import tempfile
from dataclasses import replace
from pathlib import Path

from fluidlean.audit.ladder_rung import Edit
from fluidlean.grader.kit import Kit
from fluidlean.grader.pristine import module_file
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
