import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import DATA, needs_data

from medkit_build.evaluate.scoring.matcher import match_label
from medkit_build.evaluate.scoring.refusals import REFUSAL, is_refusal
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


ASKED = ("Best supportive care", "Panitumumab monotherapy", "PFS")
AROUND_REASONING = [
    "<think>{}</think>{}",
    "{}</think>{}",
    "◁think▷{}◁/think▷{}",
    "[THINK]{}[/THINK]{}",
    "<seed:think>{}</seed:think>{}",
    "<|begin_of_thought|>{}<|end_of_thought|><|begin_of_solution|>{}<|end_of_solution|>",
    "<|START_THINKING|>{}<|END_THINKING|><|START_RESPONSE|>{}<|END_RESPONSE|>",
    "<|inner_prefix|>{}<|inner_suffix|>{}",
    "<unused94>thought {}<unused95>{}",
    "<|channel>thought\n{}<channel|>{}",
    "<|channel|>analysis<|message|>{}<|end|><|start|>assistant<|channel|>final<|message|>{}",
    "analysis{}assistantfinal{}",
    "<|im_start|>think\n{}<|im_start|>answer\n{}",
    "Here is my thought process: {} Here is my response: {}",
    "Here are my reasoning steps: {} [BEGIN FINAL RESPONSE] {} [END FINAL RESPONSE]",
    "## Thinking\n{}\n## Final Response\n{}",
    "Thinking...\n{}\n...done thinking.\n{}",
    "{}\n<answer>{}</answer>",
]


@pytest.mark.parametrize("marks", AROUND_REASONING)
def test_a_draft_in_any_familys_marks_is_not_the_answer(marks):
    draft = "The final answer is superior."
    assert match_label(marks.format(draft, "inferior"), *ASKED) == "inferior"
    unfinished = marks.partition("{}")[0]
    if unfinished and "steps" not in unfinished:
        assert match_label(unfinished + draft, *ASKED) is None


@given(
    st.lists(st.sampled_from(LABELS), min_size=2, max_size=6),
    st.sampled_from(["\n\nWait, ", ". Actually, ", ". Correction: ", ". No, ", "\nHmm. Answer: "]),
)
def test_the_last_of_any_number_of_changes_of_mind_counts(labels, turn):
    assert match_label(turn.join(labels), *ASKED) == labels[-1]


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ("<answer>inferior</answer><reasoning>Panitumumab is superior.</reasoning>", "inferior"),
        ("Answer: superior\nAnswer: no difference\nAnswer: inferior", "inferior"),
        ("Superior. Is that right? No, it is inferior.", "inferior"),
        ("Superior. Wait, I should check the trial.", None),
        ("The answer is superior. But best supportive care did worse.", None),
        ("inferior\n\nWhat about OS? No difference.", "inferior"),
        ("inferior\nHow does cetuximab compare with placebo?\nAnswer: superior", "inferior"),
        ("Inferior. Q: And panitumumab against cetuximab? A: no difference", "inferior"),
        ("Question: How does cetuximab compare with placebo?\nAnswer: superior", None),
        ("How does panitumumab compare with best supportive care? Superior.", None),
        ("Is best supportive care superior? No, it is inferior.", "inferior"),
        ("OS: no difference\nPFS: inferior\nToxicity: superior", "inferior"),
        (
            "**Overall survival**\nno difference\n**Progression-free survival**\ninferior",
            "inferior",
        ),
        ("No difference (OS); inferior (PFS)", "inferior"),
        ("Panitumumab had similar OS and superior PFS.", None),
        ("Panitumumab had superior PFS and OS.", "inferior"),
        ("There was no difference in overall survival.", None),
        ("No difference in OS, but PFS was longer with panitumumab.", "inferior"),
        ("For OS, there was no difference, and for PFS panitumumab was better.", "inferior"),
        ("Best supportive care is superior in terms of toxicity.", None),
        ("In terms of safety, best supportive care is superior.", None),
        ("Skin toxicity was worse with panitumumab.", None),
        ("Panitumumab is superior for OS but not for PFS.", None),
        ("Toxicity was similar. Panitumumab improved PFS.", "inferior"),
        ("Panitumumab plus best supportive care is superior.", None),
        ("Patients assigned to panitumumab had better PFS.", "inferior"),
        ("PFS was numerically better with panitumumab.", None),
        ("Panitumumab: superior", "inferior"),
        ("Superior: Panitumumab", "inferior"),
        ("Vectibix: superior", None),
        ("Some might say superior, but the correct answer is inferior.", "inferior"),
        ("Inferior\n\nIf the order were reversed, the answer would be superior.", "inferior"),
        ("Superior. On closer inspection, the first treatment is inferior.", None),
        ("Superior\n\nEdit: inferior", "inferior"),
        ("Survival was similar.", None),
        ("Dermatologic events were worse with panitumumab.", None),
        ("Best supportive care had superior local control.", None),
        ("There was no difference in hospital stay.", None),
        ("Superior, inferior, or no difference? It is hard to say.", None),
        ("1. Panitumumab is an antibody.\n2. It targets EGFR.", None),
        ("The answer to this question is:\ninferior", "inferior"),
        ("The label for panitumumab is superior.", "inferior"),
    ],
)
def test_only_the_final_answer_on_the_endpoint_counts(reply, label):
    assert match_label(reply, *ASKED) == label


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ("inferior", "inferior"),
        ("Inferior, since the trial", "inferior"),
        ("Best supportive care is inferior. In the pivotal", "inferior"),
        ("Let us see.\nAnswer: inferior\n\nThe trial", "inferior"),
        ("My first guess is that the first treatment is superior. Wait, the larger trial", None),
        ("The first treatment is superior. However, the larger", None),
        ("The first treatment is superior. In the trial, however, it had", None),
        ("The user asks about PFS. Panitumumab was superior. The question", None),
        ("Best supportive care is superior", None),
        ("", None),
    ],
)
def test_a_cut_off_reply_counts_only_if_its_answer_was_complete(reply, label):
    assert match_label(reply, *ASKED, cut_off=True) == label


@needs_data
def test_model_written_replies_get_no_wrong_label():
    replies = pl.read_ndjson(DATA / "model-replies.jsonl").rows()
    read = [(match_label(reply, *ASKED) or "unclear", expected) for reply, expected in replies]
    assert [pair for pair in read if pair[0] not in ("unclear", pair[1])] == []
    assert sum(label == expected for label, expected in read) >= 0.9 * len(read)


ADD_ON = ("Rd", "Dara-Rd", "PFS")


@pytest.mark.parametrize(
    ("asked", "reply", "label"),
    [
        (ADD_ON, "Dara-Rd is superior to Rd.", "inferior"),
        (("CP", "CP and Zetamab", "PFS"), "Adding zetamab to CP improved PFS.", "inferior"),
        (("CP", "CP and Zetamab", "PFS"), "CP combined with zetamab is superior.", "inferior"),
        (ADD_ON, "D-Rd showed superior PFS.", None),
        (ADD_ON, "Daratumumab in combination with Rd improves PFS.", None),
        (ADD_ON, "Rd combined with daratumumab is superior.", None),
        (
            ("Placebo", "Osimertinib", "DFS"),
            "In the placebo-controlled trial, DFS was longer.",
            None,
        ),
        (ASKED, "Best supportive care is superior to cetuximab.", None),
        (ASKED, "Best supportive care is better for frail patients.", None),
        (ASKED, "Superior PFS was not demonstrated for best supportive care.", None),
        (ASKED, "The claim that best supportive care is superior to panitumumab is false.", None),
        (ASKED, "Non-inferiority was not met.", None),
        (ASKED, "Panitumumab wins. Results were similar.", None),
        (ASKED, "Panitumumab had longer PFS, but this was not significant.", "no difference"),
        (
            ASKED,
            "Panitumumab is more effective than BSC in metastatic colorectal cancer.",
            "inferior",
        ),
        (ASKED, "inferior\n\nIn patients with RAS mutations, there was no difference.", "inferior"),
    ],
)
def test_a_claim_counts_only_among_known_words(asked, reply, label):
    assert match_label(reply, *asked) == label
