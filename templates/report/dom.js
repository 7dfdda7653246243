// Making elements and small pieces of text.

const byId = (id) => document.getElementById(id);
const count = (number) => number.toLocaleString("en");
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

// Strings become text nodes, so source text is never read as markup. A child that is null, false
// or empty is skipped, so that `value && element(...)` shows a part only where it applies.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

const paragraph = (...children) => element("p", {}, children);
const bold = (text) => element("b", {}, text);
const aside = (...children) => element("div", { className: "aside" }, children);
const button = (text, onclick) => element("button", { type: "button", onclick }, text);
const option = (value, text = value) => element("option", { value }, text);
const bullets = (items) => element("ul", {}, items.map((item) => element("li", {}, item)));

const notice = (...children) => element("div", { className: "notice" }, children);
const show = (id, ...children) => byId(id).replaceChildren(element("div", {}, children));

function part(title, ...children) {
  return element("section", {}, element("h3", {}, title), children);
}

// Terms and their descriptions, without the terms that have none.
function definitions(descriptions) {
  const given = Object.entries(descriptions).filter(([, description]) => description);
  return element("dl", {}, given.map(([term, description]) => [
    element("dt", {}, term),
    element("dd", {}, description),
  ]));
}

function download(name, text) {
  element("a", { href: URL.createObjectURL(new Blob([text])), download: name }).click();
}

// Moves the keyboard's focus along with the view.
function bringIntoView(node) {
  node.tabIndex = -1;
  node.focus({ preventScroll: true });
  node.scrollIntoView();
}
