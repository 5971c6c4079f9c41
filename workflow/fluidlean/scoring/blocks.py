"""The parts of a reply that may hold its answer. This reads Markdown; Lean's parser reads the parts."""

import re
from dataclasses import dataclass

Span = tuple[int, int]

# The last ones count. Each costs a parse.
MOST = 64
_REASONING_END = re.compile(rb"</(think|thinking|reasoning|thought)>", re.IGNORECASE)
_ANSWER_TAG = re.compile(rb"<answer>", re.IGNORECASE)
_ANSWER_END = re.compile(rb"</answer>", re.IGNORECASE)
# A fence and its language. The first branch finds a comment that starts a line: a docstring may hold fences.
_MARK = re.compile(
    rb"^[ ]*(?P<comment>/-)|(?:`{3,}|^[ ]*~{3,}(?=[\w ]*$))"
    rb"(?:[ ]*(?P<lean>lean(?:[ ]?[34])?\b)(?:[ ]*(?:\{|title=).*)?|[ ]?(?P<other>(?!by\b)[\w+#-]+)[ ]*$)?",
    re.MULTILINE | re.IGNORECASE,
)
_PLAIN_LANGUAGES = (b"", b"text", b"txt", b"plaintext", b"tactic", b"tactics")
_PROSE_LINE = re.compile(rb"^(?:[A-Z][A-Za-z']*(?:[ ,:!]|\.?$|\. )|#+ |\*\*|---+$).*\n?", re.MULTILINE)
_INLINE = re.compile(rb"(?<!`)`([^`\n]+)`(?!`)")
_AFTER_SENTENCE = re.compile(rb"(?<=[.:!] )(?:theorem|lemma|by) ")
_IMPORT_LINE = re.compile(rb"^import ", re.MULTILINE)


@dataclass(frozen=True)
class Blocks:
    """Byte ranges, the last first. The `spare` ones count only if the `main` ones hold no Lean."""

    main: list[Span]
    spare: list[Span]
    fenced: bool


def _reply(text: bytes) -> Span:
    """What follows the reasoning, and of that what is tagged as the answer."""
    start = max((found.end() for found in _REASONING_END.finditer(text)), default=0)
    tagged = max((found.end() for found in _ANSWER_TAG.finditer(text, start)), default=0)
    end = tagged and _ANSWER_END.search(text, tagged)
    return max(start, tagged), end.start() if end else len(text)


def _fences(text: bytes, at: int, stop: int) -> list[tuple[Span, bytes]]:
    """Each block and its language. One that is not closed ends where the next opens, or with the text."""
    found: list[tuple[Span, bytes]] = []
    opened: tuple[int, bytes] | None = None
    last_comment_end = text.rfind(b"-/", at, stop)
    while mark := _MARK.search(text, at, stop):
        at = mark.end()
        if mark["comment"]:
            at = text.find(b"-/", at, stop) if at <= last_comment_end else at
            continue
        language = b"" if mark["lean"] else (mark["other"] or b"").lower()
        first = mark.start() == 0 or text[mark.start() - 1] == ord("\n")
        if opened:
            found.append(((opened[0], mark.start()), opened[1]))
        opened = (at, language) if not opened or mark["lean"] or (language and first) else None
    return [*found, ((opened[0], stop), opened[1])] if opened else found


def _between_prose(text: bytes, start: int, stop: int) -> list[Span]:
    lines = [found.span() for found in _PROSE_LINE.finditer(text, start, stop)]
    return list(zip([start, *(end for _, end in lines)], [*(at for at, _ in lines), stop], strict=True))


def split(text: bytes) -> Blocks:
    def last_first(spans: list[Span]) -> list[Span]:
        return [span for span in spans[: -MOST - 1 : -1] if text[slice(*span)].strip()]

    start, stop = _reply(text)
    if fences := _fences(text, start, stop):
        main = last_first([span for span, language in fences if language in _PLAIN_LANGUAGES])
        others = last_first([span for span, language in fences if language not in _PLAIN_LANGUAGES])
        # A completion closes the fence that its prompt opened.
        before = (start, max(start, text.rfind(b"```", start, fences[0][0][0])))
        return Blocks(main or others, [*(others if main else ()), *last_first([before])], fenced=True)
    runs = _between_prose(text, start, stop)
    if (header := _IMPORT_LINE.search(text, start, stop)) and runs[0][1] < header.start():
        start = header.start()
    inline = [found.span(1) for found in _INLINE.finditer(text, start, stop)]
    tails = [(found.start(), stop) for found in _AFTER_SENTENCE.finditer(text, start, stop)]
    spare = last_first(runs if len(runs) > 1 else []) + last_first(inline) + last_first(tails)
    return Blocks(last_first([(start, stop)]), spare, fenced=False)
