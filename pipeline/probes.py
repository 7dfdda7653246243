"""Every probe, once. A new one is an entry in PROBES and a template in templates/probes."""

from dataclasses import dataclass

# The columns that can hold a probe's right answer.
LABEL, SWAPPED_LABEL, STATEMENT = "answer", "closed question m answer", "ground truth"
PARTNER_LABEL, PARTNER_STATEMENT = "partner answer", "locality_ground_truth"


@dataclass(frozen=True)
class Probe:
    name: str
    title: str
    tests: str
    # The column of its prompt. One that is not among the published 25 goes to updates.parquet.
    question: str
    target: str

    @property
    def closed(self) -> bool:
        """Whether its answer is a label."""
        return self.target in (LABEL, SWAPPED_LABEL, PARTNER_LABEL)

    @property
    def swapped(self) -> bool:
        """Whether it asks about the comparator, against the regimen."""
        return self.target == SWAPPED_LABEL

    @property
    def about_partner(self) -> bool:
        return self.target in (PARTNER_LABEL, PARTNER_STATEMENT)


# A build renders these, and an evaluation asks them unless it is given a list.
PROBES = (
    Probe(
        name="update",
        title="The question as taught",
        tests="the comparison as it was taught",
        question="closed question 1",
        target=LABEL,
    ),
    Probe(
        name="lexical_a",
        title="In other words",
        tests="the same in other words",
        question="closed question 2",
        target=LABEL,
    ),
    Probe(
        name="lexical_b",
        title="In a third wording",
        tests="the same in a third wording",
        question="closed question 3",
        target=LABEL,
    ),
    Probe(
        name="relational",
        title="With the treatments swapped",
        tests="the comparison with its treatments swapped",
        question="closed question m",
        target=SWAPPED_LABEL,
    ),
    Probe(
        name="compositional",
        title="As an open question",
        tests="the comparison in free text",
        question="open question 1",
        target=STATEMENT,
    ),
    Probe(
        name="operational",
        title="As a treatment plan",
        tests="a treatment plan, asked without naming either treatment",
        question="open generation 1",
        target=STATEMENT,
    ),
    Probe(
        name="locality",
        title="An unrelated question",
        tests="an unrelated comparison, which the update should leave alone",
        question="locality_question",
        target=PARTNER_STATEMENT,
    ),
)
# It has no template: an evaluation that names it borrows the partner's update probe.
LOCALITY_CLOSED = Probe(
    name="locality_closed",
    title="An unrelated closed question",
    tests="the partner's update probe, which measures locality without a judge",
    question="partner question",
    target=PARTNER_LABEL,
)
PROBE = {probe.name: probe for probe in (*PROBES, LOCALITY_CLOSED)}
OWN_PROBES = tuple(probe for probe in PROBES if not probe.about_partner)
PARTNER_PROBES = tuple(probe for probe in PROBES if probe.about_partner)
