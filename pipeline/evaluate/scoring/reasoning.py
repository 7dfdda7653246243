"""A reply without the reasoning that led to it, whatever marks a model puts around that."""

import re

_THOUGHT = (
    r"think|thought|reason|analysis|scratchpad|reflection|monologue|inner_(?:pre|suf)fix|draft|思考"
)
_ANSWER = r"answer|final|solution|response|output"
_ENDING = r"(?=[^<>\[\]◁▷【】]{0,30}?(?:/|(?<![a-z])(?:end|stop|close)|suffix))"


def _tag(words: str, condition: str = "") -> str:
    """A token such as <think>, [THINK], ◁think▷ or <|begin_of_thought|>."""
    name = rf"(?:(?:begin|end) (?:final )?)?[\w|/:]{{0,20}}?(?:{words})[\w|/]{{0,20}}"
    return rf"[<\[◁【]{condition}{name}(?: answer)?[>\]▷】]"


# Where several fit, the earlier one counts.
_MARKS = {
    "ends": (
        _tag(_THOUGHT, _ENDING),
        r"(?<!\A)<unused(?!94)\d+>|<channel\|>|assistantfinal|<\|channel\|>final|<\|im_start\|>answer",
        r"\.\.\.done thinking\.|here is my response:|^#+ final response\b",
    ),
    "passed_over": (_tag(_ANSWER, _ENDING),),
    "answer_starts": (_tag(_ANSWER),),
    "starts": (
        _tag(_THOUGHT),
        r"<unused94>|<\|channel\|?>(?:analysis|thought)|<\|im_start\|>think",
        # A server that strips the special tokens leaves only the channel's name.
        r"\A\s*(?:analysis(?-i:(?=[A-Z]))|thinking\.\.\.|here is my thought process:|#+ thinking\b)",
    ),
}
_MARK = re.compile(
    "|".join(f"(?P<{kind}>{'|'.join(patterns)})" for kind, patterns in _MARKS.items()),
    re.IGNORECASE | re.MULTILINE,
)
# Most replies have no mark, and this shows it far sooner.
_MAY_HAVE_MARK = re.compile(r"[<\[◁【#]|(?i:think|thought|analysis|assistantfinal|my response)")


def visible(reply: str) -> str | None:
    """A reply without its reasoning, or None if it never got beyond that."""
    if not _MAY_HAVE_MARK.search(reply):
        return reply.strip()
    said: list[str] = []
    position, reasoning = 0, False
    for mark in _MARK.finditer(reply):
        if not reasoning:
            said.append(reply[position : mark.start()])
        position = mark.end()
        if mark["starts"]:
            reasoning = True
        elif not mark["passed_over"]:
            # Where no reasoning was opened, the prompt opened it, and all so far was a draft.
            if not reasoning and reply[position:].strip():
                said.clear()
            reasoning = False
    if reasoning:
        # An answer that further reasoning follows is not the final one.
        return None
    return "\n".join([*said, reply[position:]]).strip()
