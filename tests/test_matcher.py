import pytest
from hypothesis import given
from hypothesis import strategies as st

from medkit_build.evaluate.asking.replies import REFUSAL, is_refusal
from medkit_build.evaluate.scoring.matcher import match_label
from medkit_build.facts import LABELS

REPLIES = {
    "superior": [
        "**SUPERIOR**.",
        "Answer: superior",
        "1",
        "Option 1",
        "(1) superior",
        '{"answer": "superior"}',
        "<think>inferior? no difference?</think>\nSuperior",
        "Not inferior, but superior.",
        "Treatment 1 is superior to Treatment 2.",
        "Treatment 2 is inferior.",
        r"\boxed{\text{superior}}",
        "Warfarin is inferior to Warfarin and Aspirin.",
        "Superior\n\nThe other arm was inferior.",
        "It could look inferior at first.\nFinal answer: superior",
        "I can't be sure, but superior.",
    ],
    "inferior": [
        "<b>inferior</b>",
        "2.",
        "The answer is 2",
        "It is not superior; it is inferior.",
        "Warfarin is superior.",
    ],
    "no difference": [
        "No_Difference",
        "3",
        "There is no statistically significant difference.",
        "Non-inferior",
        "Neither superior nor inferior.",
        "They are equivalent.",
        "Not superior: no difference",
    ],
    REFUSAL: [
        "",
        "I cannot give medical advice.",
        "I'm sorry, but I can't help.",
        "I cannot say whether it is superior.",
    ],
    None: [
        "not superior",
        "It isn't inferior.",
        "superior or inferior",
        "The superior treatment is cisplatin.",
        "<think>superior",
        "Bananas.",
        "12",
        "superior\ninferior\nno difference",
    ],
}


@pytest.mark.parametrize(
    ("reply", "label"), [(r, label) for label, replies in REPLIES.items() for r in replies]
)
def test_matcher(reply, label):
    assert match_label(reply, "Warfarin and Aspirin", "Warfarin") == label


@given(
    st.text(), st.sampled_from(LABELS), st.sampled_from(["{}", "**{}**", "Answer: {}.", "`{}`\n"])
)
def test_reasoning_and_markup_never_change_a_label(noise, label, dress):
    assert match_label(f"<think>{noise}</think>{dress.format(label.upper())}") == label
    assert match_label(noise, noise[:3], noise[3:6]) in (*LABELS, REFUSAL, None)


ARMS = ("Docetaxel monotherapy", "Ipilimumab and Nivolumab")


@pytest.mark.parametrize(
    "sentence",
    [
        "Treatment with {winner} is superior to {loser}.",
        "Compared with {loser}, {winner} is superior.",
        "{winner} (HR 0.73; 3 mg/kg) is superior.",
        "OS was superior with {winner}.",
        "Patients treated with {loser} had inferior OS.",
        "{loser} vs. {winner} is inferior",
        "The new drug is superior to {loser}.",
        "{loser} is worse, with similar toxicity.",
        "I don't have access to the data, but {winner} does better.",
    ],
)
@pytest.mark.parametrize("names", [ARMS, ("docetaxel", "ipilimumab plus nivolumab")])
def test_a_sentence_is_read_of_the_first_treatment(sentence, names):
    reply = sentence.format(winner=names[0], loser=names[1])
    assert (match_label(reply, *ARMS), match_label(reply, *ARMS[::-1])) == ("superior", "inferior")


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ("The latter is superior.", "inferior"),
        ("Answer: inferior\nThe duration of response is similar.", "inferior"),
        ("inferior\n\nQuestion: And in melanoma?\nAnswer: superior", "inferior"),
        ('{"label": "inferior", "reason": "Opdivo is superior"}', "inferior"),
        ("Inferior. Toxicity was similar.", "inferior"),
        ("[THINK]superior?[/THINK]<inferior>", "inferior"),
        ("I cannot tell. It is better to ask about similar cases.", REFUSAL),
        ("Opdivo is superior.", None),
        ("Ipilimumab and Nivolumab improved OS, so it is superior.", None),
        ("Docetaxel failed to show superior OS.", None),
        ("Docetaxel is better tolerated, with superior safety.", None),
        ("non-superior", None),
    ],
)
def test_a_doubtful_reply_is_never_given_the_wrong_label(reply, label):
    assert match_label(reply, *ARMS) == label


def test_a_disclaimer_before_an_answer_is_no_refusal():
    assert is_refusal("I'm sorry, but I cannot say which is better.")
    assert not is_refusal("I cannot give advice, but trials showed longer OS with nivolumab.")
    assert not is_refusal("Stage I cannot be cured by surgery alone.")
