// How many updates are newer than a model's knowledge cutoff.

// An empty value would vanish from the address, and the field would go back to its default.
const NO_CUTOFF = "none";
const cutoffField = byId("cutoff");

function dayAfter(day) {
  const date = new Date(day);
  date.setUTCDate(date.getUTCDate() + 1);
  return date.toISOString().slice(0, 10);
}

function cutoffSentence(cutoff) {
  if (!cutoff) return "Enter a date to count the updates that came after it.";
  const newer = updates.filter((update) => update.date > cutoff).length;
  const followed = updates.filter(
    (update) => update.date <= cutoff && update.latest_evidence_date > cutoff,
  ).length;
  return [
    `${count(newer)} of ${count(updates.length)} updates are dated after it. `,
    `Another ${count(followed)} are dated on or before it but have later evidence. `,
    newer > 0 && listLink({ since: dayAfter(cutoff), cutoff }, "Browse the newer ones"),
  ];
}

function showCutoff(state) {
  const wanted = state.cutoff === NO_CUTOFF ? "" : state.cutoff ?? cutoffField.defaultValue;
  if (cutoffField.value !== wanted) cutoffField.value = wanted;
  show("remaining", cutoffSentence(cutoffField.value));
}

cutoffField.oninput = () => {
  changeAddress({ place: "knowledge", cutoff: cutoffField.value || NO_CUTOFF }, "cutoff");
};
