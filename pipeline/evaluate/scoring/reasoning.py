"""A reply without the reasoning that led to it, and without what follows the end of its turn."""

import polars as pl

_THOUGHT = (
    "think|thought|reason|analysis|scratch|reflect|monologue|deliberat|rationale|draft|details|思考"
    r"|(?-u:\b)(?:cot|plan|internal)(?-u:\b)"
)
_ANSWER = "answer|final|solution|response|output"
# Characters that no reply holds stand for the marks, so that one pattern serves all models.
_STARTS, _ENDS, _ANSWER_STARTS = "\ue000", "\ue001", "\ue002"


def _tag(words: str, closing: bool = False) -> str:
    """A token such as <think>, [THINK], ◁think▷ or <|begin_of_thought|>, or what closes it."""
    part = "[a-z0-9_|:▁-]*"
    name = rf'(?: ?(?:of|final) )?{part}(?:{words}){part}(?: answer| \w+="[^"]*")* ?'
    opens = rf"(?:begin |start )?{name}"
    closes = rf"\|?(?:/|end|stop|close) ?{name}|{name}(?:/|[_:▁-](?:end|stop|close)){part}"
    return rf"[<\[◁【](?:{closes if closing else opens})[>\]▷】]"


_TURN_ENDS = (
    r"<[|\uff5c]?(?:end[_▁]?of[_▁]?(?:text|turn|sentence)\w*|im_end|eo[stm](?:_id|_token)?"
    r"|end|return|user|assistant|separator)[|\uff5c]?>|</?s>|<turn\|>|\[(?:inst|eos)\]"
    r"|(?:<\|im_start\|>|<start_of_turn>)(?:user|assistant|model)"
)
# Some models head their reasoning and their answer in plain words.
_HEADINGS = {
    r"analysis(?-i:[A-Z])": "assistantfinal",
    r"thinking\.\.\.": r"\.\.\.done thinking\.",
    "here is my thought process:": "here is my response:",
    r"#+ thinking\s": r"#+ final (?:response|answer):?",
    "```(?:think|thought|reason)": "```",
}
# Each pattern with what replaces it, in this order.
_MARKS = {
    r"<\|end\|>\s*<\|start\|>assistant|(?:<\|im_end\|>\s*)?<\|im_start\|>answer": _ENDS,
    rf"\A(?:\s*(?:{_TURN_ENDS}))+|(?:{_TURN_ENDS}).*": "",
    "|".join(rf"\A\s*{first}.*?{second}" for first, second in _HEADINGS.items()): "",
    rf"{_tag(_THOUGHT, closing=True)}|<\|inner_suffix\|>|<unused95>|<channel\|>|assistantfinal"
    r"|<\|channel\|>final": _ENDS,
    _tag(_ANSWER, closing=True): "\n",
    rf"<think>\s*<think>|{_tag(_THOUGHT)}|<\|inner_prefix\|>|<unused94>|<\|channel\|?>(?:analysis|thought)"
    rf"|<\|im_start\|>think|\A\s*(?:{'|'.join(_HEADINGS)}|thought\n)": _STARTS,
    _tag(_ANSWER): _ANSWER_STARTS,
    # Reasoning may hold other reasoning, whose end is not its own.
    f"{_STARTS}(?:[^{_STARTS}{_ENDS}]|{_STARTS}[^{_STARTS}{_ENDS}]*{_ENDS})*{_ENDS}": "\n",
}
# Most replies have no mark, and this shows it far sooner.
_MAY_HAVE_MARK = r"(?i)[<\[◁【#`]|think|thought|analysis|assistantfinal|my response"


def without_reasoning(replies: pl.Series) -> pl.Series:
    """Null for a reply that never got beyond its reasoning, or went back to it."""
    marked = replies.str.contains(_MAY_HAVE_MARK).arg_true()
    if marked.is_empty():
        return replies.str.strip_chars()
    text = pl.first()
    for pattern, replacement in _MARKS.items():
        text = text.str.replace_all(f"(?is){pattern}", replacement)
    # Where no reasoning was opened, the prompt opened it, and all before the last mark was a draft.
    answer = pl.first().str.replace(f"(?s).*[{_ENDS}{_ANSWER_STARTS}]", "")
    finished = ~pl.first().str.contains(_STARTS, literal=True)
    answers = replies[marked].to_frame().select(text).select(pl.when(finished).then(answer))
    return replies.clone().scatter(marked, answers.to_series()).str.strip_chars()
