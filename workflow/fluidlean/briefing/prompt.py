"""What an agent is told: SCOPE.md for a workspace, and the prompt of a single card."""

from fluidlean.briefing import blueprint as brief
from fluidlean.briefing import excerpt
from fluidlean.briefing.markdown import code, fenced
from fluidlean.grader.kit import CARD_TASK, Kit, Task
from fluidlean.grader.pristine import AXIOM_PREFIX, module_file

PLACEHOLDER = f"`:= by nse_card_axiom {AXIOM_PREFIX}.<uid>`"
BANNED = (
    "`sorry`, `admit`, `axiom`, `unsafe`, `native_decide`, `implemented_by`, `extern`, `set_option`, macros, "
    "`syntax`, `elab`, `run_tac`, `by_elab`, `include_str`, `#eval`, `#print` or `#exit`"
)


def scope(kit: Kit, task: Task) -> str:
    roots = ", ".join(kit.settings["extra_imports"]) or "no other library"
    lines = [
        f"# Task {code(task.id)}",
        "",
        f"Prove the {len(task.uids)} cards listed below. Replace each placeholder, {PLACEHOLDER},",
        "with a proof, in place. Your score is the fraction of these cards that the grader credits.",
        "Check a file with `lake lean FILE`, which uses its library's options.",
        "",
        "- Only the files listed here are read. Each is graded against the pristine stubs of its imports.",
        "- A proof may cite any theorem of an imported module, and any earlier theorem of its own file,",
        "  proved or not. It may not cite a later one.",
        "- You may add helper lemmas, definitions and notation. Change no statement or definition.",
        f"- Keep the imports. You may add modules that the file depends on, and those of {roots}.",
        f"- A file to which you add {BANNED} earns nothing.",
        "  Leave the placeholder on a card that you cannot prove.",
        "- A proof that fails costs only its own card.",
    ]
    for name in task.modules:
        if cards := [card for card in kit.module(name).cards if card.uid in task.uids]:
            lines += ["", f"## {code(name)} ({code(str(module_file(name)))})", ""]
            lines += [f"- {code(card.name)} ({card.uid})" for card in cards]
    return "\n".join(lines) + "\n"


def card_prompt(kit: Kit, uid: str) -> str:
    """A prompt that needs no file system: the card's module, up to the card, and what that rests on."""
    if kit.protocol == "blueprint":
        kit = kit.part(CARD_TASK + uid)
        return brief.prompt(kit, kit.scope(CARD_TASK + uid))
    pristine = excerpt.module(kit, kit.task(CARD_TASK + uid).modules[0])
    card = next(card for card in pristine.cards if card.uid == uid)
    if background := excerpt.imported(kit, pristine.name, card):
        background = (
            f"From those modules, without their namespaces and variables:\n\n{fenced(background)}\n\n"
        )
    return (
        f"Prove {code(card.name)} in Lean 4 ({kit.settings['toolchain']}).\n\n"
        f"{fenced(card.signature)}\n\n"
        f"This is its module, {code(pristine.name)}, up to that theorem. {PLACEHOLDER} stands for a proof "
        "that is not shown. You may cite the theorems above it and those of the imported modules.\n\n"
        f"{fenced(excerpt.own_module(pristine, card))}\n\n{background}"
        "Answer with the proof alone: the text that replaces the theorem's placeholder, from `:=` on. "
        f"It may not use {BANNED}.\n"
    )
