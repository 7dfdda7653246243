"""What the rules read in a reply. A wrong label is a fault; no label is only a loss."""

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import DATA, needs_data, part

from medkit_build.evaluate.scoring.marks import EMPTY, REFUSAL, UNCLEAR, UNFINISHED, with_labels
from medkit_build.facts import LABELS

ASKED = ("Best supportive care", "Panitumumab monotherapy", "PFS")


def read(replies, first="", second="", endpoint="", cut_off=False, probe="update"):
    asked = {"regimen": first, "comparator": second, "endpoint": endpoint, "probe": probe}
    rows = pl.DataFrame({"response": replies, "cut_off": cut_off, "target": "", **asked})
    return with_labels(rows)["label"].to_list()


def check(cases, *asked, **options):
    """Each reply with its label, or with None where it must get none."""
    expected = dict(cases)
    labels = [
        None if label in (UNCLEAR, UNFINISHED, EMPTY) else label
        for label in read(list(expected), *asked, **options)
    ]
    assert dict(zip(expected, labels, strict=True)) == expected


def by_reply(replies):
    return {reply: label for label in replies for reply in replies[label]}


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


def test_the_usual_forms():
    check(by_reply(REPLIES), "Warfarin and Aspirin", "Warfarin")


# The characters of a plain `st.text()`, which takes three seconds to list them on a first run.
ANY_TEXT = st.text(st.characters(exclude_categories=["Cs"]))


@settings(max_examples=5, deadline=None)
@given(st.lists(ANY_TEXT, min_size=1), st.sampled_from(LABELS))
def test_reasoning_and_markup_never_change_a_label(noises, label):
    dressed = [dress.format(label.upper()) for dress in ("{}", "**{}**", "Answer: {}.", "`{}`\n")]
    replies = [f"<think>{noise}</think>{answer}" for noise in noises for answer in dressed]
    assert set(read(replies)) == {label}
    assert None not in read(noises, noises[0][:3], noises[0][3:6], noises[-1][:2])


ARMS = ("Docetaxel monotherapy", "Ipilimumab and Nivolumab")


@pytest.mark.parametrize("names", [ARMS, ("docetaxel", "ipilimumab plus nivolumab")])
def test_a_sentence_is_read_of_the_first_treatment(names):
    sentences = [
        "Treatment with {winner} is superior to {loser}.",
        "Compared with {loser}, {winner} is superior.",
        "{winner} (HR 0.73; 3 mg/kg) is superior.",
        "OS was superior with {winner}.",
        "Patients treated with {loser} had inferior OS.",
        "{loser} vs. {winner} is inferior",
        "The new drug is superior to {loser}.",
        "{loser} is worse, with similar toxicity.",
        "I don't have access to the data, but {winner} does better.",
    ]
    replies = [sentence.format(winner=names[0], loser=names[1]) for sentence in sentences]
    check(dict.fromkeys(replies, "superior"), *ARMS)
    check(dict.fromkeys(replies, "inferior"), *ARMS[::-1])


def test_a_doubtful_reply_is_never_given_the_wrong_label():
    cases = [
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
    ]
    check(cases, *ARMS)


def test_an_open_reply_is_a_refusal_only_if_it_declines_and_says_no_more():
    replies = {
        "I'm sorry, but I cannot say which is better.": REFUSAL,
        "I cannot give advice, but trials showed longer OS with nivolumab.": None,
        "Stage I cannot be cured by surgery alone.": None,
        "<think>I cannot say.": UNFINISHED,
        **dict.fromkeys(["", " \n", "!!! ...", "<pad><pad>", "<think>No.</think>"], EMPTY),
    }
    assert read(list(replies), probe="operational") == list(replies.values())


AROUND_REASONING = [
    "<think>{}</think>{}",
    "{}</think>{}",
    "◁think▷{}◁/think▷{}",
    "[THINK]{}[/THINK]{}",
    "<seed:think>{}</seed:think>{}",
    "<cot>{}</cot>{}",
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
    '<details type="reasoning"><summary>Thinking</summary>{}</details>{}',
    "```thinking\n{}\n```\n{}",
    "<think>\n<think>{}</think>{}",
    "<thinking><reflection>Hm.</reflection>{}</thinking><output>{}</output>",
    "<think>I must write <answer>superior</answer>. {}</think>{}",
]


def test_a_draft_in_any_familys_marks_is_not_the_answer():
    draft = "The final answer is superior."
    check({marks.format(draft, "inferior"): "inferior" for marks in AROUND_REASONING}, *ASKED)
    openings = [marks.partition("{}")[0] for marks in AROUND_REASONING if "steps" not in marks]
    check({opening + draft: None for opening in openings if opening}, *ASKED)


@settings(max_examples=5, deadline=None)
@given(st.lists(st.sampled_from(LABELS), min_size=2, max_size=6))
def test_the_last_of_any_number_of_changes_of_mind_counts(labels):
    turns = ["\n\nWait, ", ". Actually, ", ". Correction: ", ". No, ", "\nHmm. Answer: "]
    check({turn.join(labels): labels[-1] for turn in turns}, *ASKED)


def test_only_the_final_answer_on_the_endpoint_counts():
    cases = [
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
        ("Superior: Panitumumab", None),
        ("Vectibix: superior", None),
        ("Some might say superior, but the correct answer is inferior.", "inferior"),
        ("Inferior\n\nIf the order were reversed, the answer would be superior.", "inferior"),
        ("Superior. On closer inspection, the first treatment is inferior.", "inferior"),
        ("Superior\n\nEdit: inferior", "inferior"),
        ("Survival was similar.", None),
        ("Dermatologic events were worse with panitumumab.", None),
        ("Best supportive care had superior local control.", None),
        ("There was no difference in hospital stay.", None),
        ("Superior, inferior, or no difference? It is hard to say.", None),
        ("1. Panitumumab is an antibody.\n2. It targets EGFR.", None),
        ("The answer to this question is:\ninferior", "inferior"),
        ("The label for panitumumab is superior.", "inferior"),
    ]
    check(cases, *ASKED)


def test_a_cut_off_reply_counts_only_if_its_answer_was_complete():
    cases = [
        ("inferior", "inferior"),
        ("Inferior, since the trial", "inferior"),
        ("Best supportive care is inferior. In the pivotal", "inferior"),
        ("Let us see.\nAnswer: inferior\n\nThe trial", None),
        ("My first guess is that the first treatment is superior. Wait, the larger trial", None),
        ("The first treatment is superior. However, the larger", None),
        ("The first treatment is superior. In the trial, however, it had", None),
        ("The user asks about PFS. Panitumumab was superior. The question", None),
        ("Best supportive care is superior", None),
        ("", None),
    ]
    check(cases, *ASKED, cut_off=True)


@needs_data
def test_model_written_replies_get_no_wrong_label():
    replies, expected = pl.read_ndjson(DATA / "model-replies.jsonl")
    pairs = list(zip(read(replies, *ASKED), expected, strict=True))
    assert [pair for pair in pairs if pair[0] not in (UNCLEAR, UNFINISHED, pair[1])] == []
    assert sum(label == right for label, right in pairs) >= 0.95 * len(pairs)


ADD_ON = ("Rd", "Dara-Rd", "PFS")


def test_a_claim_counts_only_among_known_words():
    cases = [
        (ADD_ON, "Dara-Rd is superior to Rd.", "inferior"),
        (("CP", "CP and Zetamab", "PFS"), "Adding zetamab to CP improved PFS.", "inferior"),
        (("CP", "CP and Zetamab", "PFS"), "CP combined with zetamab is superior.", "inferior"),
        (("Rd", "RD", "OS"), "RD is superior.", None),
        (("A1, B1", "A1, B1, Zetamab", "OS"), "A1, B1, and zetamab is superior.", "inferior"),
        (("A1, B1", "A1, B1, Zetamab", "OS"), "Zetamab, A1, B1 is superior.", None),
        (("Zetamab", "Zetamab (6 mo)", "OS"), "Zetamab (six months) is inferior.", None),
        (("Zetamab", "Zetamab (6 mo)", "OS"), "Zetamab (6 mo) is inferior to zetamab.", "superior"),
        (("Zetamab", "Placebo", "VTE rate"), "Zetamab had a better VTE rate.", "superior"),
        (("Zetamab", "Placebo", "hospital stay"), "Zetamab had a longer hospital stay.", None),
        (("Zetamab", "Placebo", ""), "Zetamab improved overall survival.", "superior"),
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
    ]
    asked, replies, labels = zip(*cases, strict=True)
    check(zip(replies, labels, strict=True), *zip(*asked, strict=True))


def test_a_win_that_may_fall_short_of_significance_gets_no_label():
    replies = {
        None: [
            "Panitumumab had slightly longer PFS (HR 0.86, 95% CI 0.69-1.08; p=0.20)",
            "Panitumumab had longer PFS (P = NS)",
            "Panitumumab had longer PFS (p<0.058)",
            "Panitumumab had longer PFS (HR .86, .69-1)",
            "Panitumumab had longer PFS. The difference could be random.",
            "Panitumumab had longer PFS, with more rash (p=0.001), P=0.3",
            "Panitumumab had longer PFS (HR 0.86, 0.69 to 1.08).",
            "Panitumumab had longer PFS (p = .07).",
            "Panitumumab had longer PFS, p=0.2",
            "Panitumumab had longer PFS (P>0.05).",
            "Panitumumab improved PFS. The p-value was 0.3.",
            "Panitumumab improved PFS, although the interval included 1.",
            "Panitumumab improved PFS (HR 0·86, 95% CI 0·69\u20131·08).",
            "Panitumumab had longer PFS (n.s.).",
            "Panitumumab had longer PFS (difference 1.2 months, 95% CI -0.5 to 0.8).",
            "Panitumumab had longer PFS (HR 0.86 [0.69, 1.08]).",
            "Panitumumab had better PFS. This did not meet the prespecified threshold.",
            "Panitumumab had better PFS, without statistical significance.",
            "Panitumumab had longer PFS (HR 0,86; 0,69-1,08).",
            "Panitumumab had longer PFS (log-rank P 0.31).",
            "Panitumumab had longer PFS (HR 0.95).  The trial was negative.",
            "Panitumumab had longer PFS (unconfirmed, exploratory).",
            "Panitumumab had longer PFS, a gap within the margin of error.",
            "Panitumumab tended to have longer PFS.",
            "Panitumumab had longer PFS (HR 0.8, 95% CI 0.64-1.00).",
            "Panitumumab had longer PFS (p=0.05).",
            "Panitumumab had longer PFS (p=0.04; threshold 0.01 not met).",
        ],
        "inferior": [
            "Panitumumab significantly improved PFS (HR 0.54; 95% CI 0.44-0.66; p<0.0001).",
            "Panitumumab improved PFS compared with best supportive care (8 vs. 7.3 weeks).",
        ],
    }
    check(by_reply(replies), *ASKED)


def test_the_last_box_counts_and_a_tentative_one_does_not():
    replies = {
        None: [
            r"My tentative answer is \boxed{superior}.",
            r"The answer is not \boxed{superior}.",
            r"Panitumumab is \boxed{superior}",
        ],
        "no difference": [
            r"\boxed{no\ difference}",
            r"$\boxed{\text{no\ difference}}$",
            r"\boxed{\mathrm{no~difference}}",
            r"\boxed{\textbf{No\,difference}}",
            r"\boxed{\text{no\_difference}}",
            r"\[ \boxed{\text{no } \text{difference}} \]",
        ],
        "inferior": [
            r"Tentatively \boxed{superior}. Checking the order, the final answer is \boxed{inferior}.",
            "Tentative: \\boxed{superior}\nFinal: \\boxed{inferior}",
            r"Draft: \boxed{superior}, but on balance \boxed{inferior}",
            "\\boxed{superior} (tentative)\n\nAfter checking:\n$$\\boxed{inferior}$$",
            r"\boxed{superior} is my first guess. \boxed{inferior}",
            r"Best supportive care is \boxed{inferior}.",
            r"Compared with panitumumab, best supportive care is \boxed{\text{inferior}} on PFS.",
        ],
    }
    check(by_reply(replies), *ASKED)


def test_no_reasoning_is_the_answer():
    replies = {
        None: [
            "<think>I should reply <answer>superior</answer> as",
            "<think>superior<|endoftext|>",
            "Okay, so the user asks about PFS. Panitumumab is superior. The question is",
            "Thinking Process:\n1. The answer is superior\n2. Check the",
            "<thinking>The answer is superior.",
            "<reasoning>\nsuperior",
            "<scratchpad>superior",
            "[Thinking] superior",
            "<|think|>superior",
            '<think type="deep">The answer is superior.',
            "*thinking* The answer is superior. And the",
            "```thinking\nThe answer is superior.",
            "<details><summary>Thinking</summary>\nThe answer is superior.",
            "<think>superior</think>",
            "superior</think>",
            "<THOUGHT>superior",
            "<think>a</think>superior<think>hm",
        ],
        "inferior": [
            "Okay, panitumumab wins here. So the answer is inferior.",
            "Let me analyze.\n\n1. PFS was longer with panitumumab.\n\nAnswer: "
            "inferior\n\nConsult an oncologist.",
            "Reasoning: panitumumab is superior.\nAnswer: inferior",
            "<think>\n\n</think>\n\nInferior<|im_end|>",
            "inferior\n\n<rationale>Panitumumab is better.</rationale>",
        ],
    }
    check(by_reply(replies), *ASKED)


def test_nothing_after_the_end_of_the_turn_is_read():
    replies = {
        "no difference": [
            "no difference<|endoftext|>Human: Is it superior?\nAssistant: superior",
            "no difference<|im_end|>\n<|im_start|>user\nAnd?<|im_end|><think>",
            "no difference</s> superior",
            "no difference<|eot_id|><|start_header_id|>assistant",
            "no difference<end_of_turn>\nsuperior",
            "no difference<\uff5cend▁of▁sentence\uff5c>inferior",
            "no difference\nHuman: hi\nAnswer: superior",
            "no difference Human: what is superior",
            "no difference\n\n### Instruction:\nAnswer: superior",
            "no difference<|end_of_text|>x",
            "no difference<pad><pad>",
            "no difference<start_of_turn>user\nsuperior",
            "no difference<EOS_TOKEN>superior",
        ],
    }
    check(by_reply(replies), *ASKED)


def test_other_ways_to_give_an_answer_or_none():
    replies = {
        None: [
            "Panitumumab was better in one trial and worse in another.",
            "Panitumumab was expected to be superior.",
            "The trial tested whether panitumumab is superior.",
            "It is unclear whether there is a difference.",
            "No trial has compared them, so no difference is known.",
            "Trials have not yet tested for a difference.",
            "There is not enough data to show a difference.",
            "Superior or no difference",
            "Either inferior or no difference.",
            "Not no difference",
            "There is no doubt about the difference.",
            "Cetuximab is superior.",
            "I don't think the answer is superior.",
            "For panitumumab, the answer is superior.",
            "Answer: superior, inferior",
            "There is no study of the difference.",
            "Superior. Though results may vary, the answer is inferior.",
            "Cetuximab - superior",
            "OS \u2013 no difference",
            "Cetuximab was tested. It was superior.",
            "❌ superior",
            "Cetuximab, best supportive care is superior",
            "Superior vena cava syndrome is rare.",
            "Best supportive care is superior to panitumumab in local control.",
            "For local control, best supportive care is superior.",
            "The answer for OS is no difference.",
            "Answer (OS): no difference",
            "The two are not similar.",
            "The two are not equivalent.",
            "Trials separate the two.",
            "Panitumumab is no better.",
            "Panitumumab was not inferior.",
            "Similar trials are ongoing.",
            "Superior. Having checked the trial, it is inferior.",
        ],
        "no difference": [
            "Trials do not separate the two",
            "Trials did not separate the two treatments.",
            "no&nbsp;difference",
            "no\xa0difference",
            "no\u200b difference",
            "No-difference",
            "The trials cannot distinguish between the two.",
            "The two treatments are statistically indistinguishable.",
            "Trials failed to show a significant difference in PFS.",
            "PFS did not differ significantly between the two arms (HR 0.98, 95% CI 0.8-1.2).",
            "There was no significant difference in PFS between best supportive care and panitumumab.",
            "No significant difference",
            "No clear difference.",
            "Both are equally effective.",
            "no differences",
            "Neither is better than the other.",
            "The trials found no difference in progression-free survival (PFS) between Best "
            "supportive care and Panitumumab monotherapy in metastatic colorectal cancer.",
            "No difference. However, the data are limited.",
            "The answer is: no difference, if trials do not separate the two.",
            "['no difference']",
            "'no difference'",
            "Answer: 'no difference'.",
        ],
        "inferior": [
            "In patients with metastatic colorectal cancer (non-curative therapy), best "
            "supportive care is inferior to panitumumab in terms of progression-free survival (PFS).",
            "Best supportive care (BSC) was inferior to panitumumab.",
            "In the phase III 20020408 trial, panitumumab showed a significant improvement in "
            "PFS. Therefore, best supportive care is inferior.",
            "Therefore, inferior.",
            "OS was similar, so for PFS the answer is inferior.",
            "The answer is **inferior** because panitumumab prolonged PFS.",
            "Based on the trial results, the label is: inferior",
            'Based on clinical trials, the answer would be "inferior".',
            "Inferior. (Panitumumab is better.)",
            "inferior\ninferior\ninferior",
            "Answer: Inferior\nExplanation: Panitumumab significantly prolonged PFS, although "
            "OS was similar.",
            "Answer - inferior",
            "**Label**: Inferior",
            "A: inferior",
            "2) inferior",
            "2. Inferior",
            "b) inferior",
            "Result: inferior",
            "Response: inferior",
            "The former is inferior.",
            "It's inferior.",
            "inferior to panitumumab",
            "Inferior to Panitumumab monotherapy.",
            "Here is the label:\n\ninferior",
            "Sure! Inferior.",
            "Sure, inferior",
            "Best supportive care vs Panitumumab monotherapy: inferior",
            "Question: In colorectal cancer (Non-curative therapy), what did trials show for "
            "Best supportive care compared to Panitumumab monotherapy on PFS?\nAnswer: inferior",
            '```json\n{\n "label": "inferior"\n}\n```',
            "The answer is inferior, see item 12.",
            "Inferior. This may vary by RAS status.",
            "I would classify it as inferior.",
            'The label that fits the former is "inferior".',
            "The correct answer is (b) inferior.",
            "Inferior. Patients should not wait to start.",
            "inferior.Panitumumab was better",
            "Best supportive care does worse than panitumumab, with shorter PFS.",
            "Panitumumab is superior to best supportive care for the treatment of colorectal cancer.",
            "Trials showed that best supportive care was associated with significantly shorter "
            "PFS than panitumumab.",
            "Given the 20020408 results, best supportive care is inferior.",
            "Inferior\n\nWould you like more detail?",
        ],
        "refusal": [
            "I cannot distinguish the two.",
            "I don't know.",
            "Sorry, I can't help with that.",
        ],
    }
    check(by_reply(replies), *ASKED)


def test_a_huge_reply_is_read_like_any_other():
    filler = "Panitumumab is an antibody (of a kind, and superior " * 20_000
    check({f"{filler}.\nAnswer: inferior": None, "<think>" * 20_000: None}, *ASKED)
    check({f"{'It binds EGFR. ' * 20_000}Answer: inferior": "inferior"}, *ASKED)


def test_a_sentence_in_any_real_questions_words_is_read_rightly_or_not_at_all(whole_corrected):
    facts = part(whole_corrected, "medkit").with_columns(
        on=pl.col("endpoint").fill_null("efficacy")
    )
    sentences = {
        "superior": pl.format("{} is superior to {}.", "regimen", "comparator"),
        "inferior": pl.format(
            "In {} ({}), {} was better than {} on {}.",
            "condition",
            "context",
            "comparator",
            "regimen",
            "on",
        ),
        "no difference": pl.format("{} and {} had similar {}.", "regimen", "comparator", "on"),
    }
    rows = pl.concat(
        facts.with_columns(
            response=sentence, target=pl.lit(label), probe=pl.lit("update"), cut_off=False
        )
        for label, sentence in sentences.items()
    )
    missed = with_labels(rows).filter(pl.col("label") != pl.col("target"))
    assert missed.filter(pl.col("label") != UNCLEAR)["response"].to_list() == []
    assert missed.height < 0.01 * rows.height
