// Showing what the address names, and following links, Back and reload.

const PAGE_TITLE = document.title;
let openUpdate;

function render() {
  const state = readAddress();
  syncReview();
  showLists(state);
  showCutoff(state);
  openUpdate = updateById.get(state.place);
  for (const section of document.querySelectorAll("main > section")) {
    section.hidden = Boolean(openUpdate);
  }
  byId("story").hidden = !openUpdate;
  show("story", openUpdate && story(openUpdate));
  document.title = openUpdate ? `${openUpdate.study} · ${PAGE_TITLE}` : PAGE_TITLE;
  if (state.place && !openUpdate && !byId(state.place)) {
    byId("found").prepend(notice(
      `This build has no update with the id ${state.place}. The link may come from a build with `
      + "another input or other rules, so try searching for the study."));
  }
  for (const link of document.querySelectorAll("header nav a[href^='#']")) {
    link.href = addressOf({ ...state, from: "", place: link.hash.slice(1).split("?")[0] });
  }
}

// After a move to another place. A reader who leaves an update gets back to the link that led to it.
function arrive() {
  const left = openUpdate;
  render();
  const section = byId(readAddress().place) ?? byId("browse");
  const links = left ? [...section.querySelectorAll(`a[href^="#${left.id}"]`)] : [];
  const link = links.find((candidate) => !candidate.closest("details:not([open])")) ?? links[0];
  link?.closest("details")?.setAttribute("open", "");
  if (openUpdate) bringIntoView(byId("story"));
  else if (link) link.focus();
  else if (location.hash) bringIntoView(section);
}

// The browser would look for an element whose id is the whole address, filters included.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  // Back returns to the section that was on the screen, also if the reader had only scrolled to it.
  const section = link.closest("main > section:not(#browse)");
  if (section) history.replaceState(null, "", addressOf({ ...readAddress(), place: section.id }));
  if (link.hash !== location.hash) history.pushState(null, "", link.hash);
  arrive();
});
addEventListener("hashchange", arrive);
addEventListener("storage", render); // The review has changed in another tab.
// On Back, a browser may put its own remembered values into the controls after the script has run.
addEventListener("pageshow", () => showFilters(readAddress()));
arrive();
