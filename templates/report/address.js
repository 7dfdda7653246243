// The address holds all of the page's state, as #PLACE?KEY=VALUE&KEY=VALUE. A place is an update's
// id or a section of the page. The controls only change the address, and the page follows it.

function readAddress() {
  const [, place, query] = location.hash.match(/^#?([^?]*)\??(.*)$/);
  return { ...Object.fromEntries(new URLSearchParams(query)), place: place.toLowerCase() };
}

function addressOf({ place, ...values }) {
  const query = String(new URLSearchParams(Object.entries(values).filter(([, value]) => value)));
  return `#${place}${query && "?"}${query}`;
}

// A link to a place that keeps the search, the filters and the page.
function placeLink(place, ...children) {
  return element("a", { href: addressOf({ ...readAddress(), from: "", place }) }, children);
}

// A link to an update from a section other than the list, to which the update then leads back.
function linkFrom(from, id, ...children) {
  return element("a", { href: addressOf({ place: id, from }) }, children);
}

// A link to the list, with these filters alone.
function listLink(filters, ...children) {
  return element("a", { href: addressOf({ place: "browse", ...filters }) }, children);
}

// Each change is a step for the Back button, but all the keystrokes in one field are one step.
function changeAddress(changes, typedIn = null) {
  const address = addressOf({ ...readAddress(), ...changes });
  if (typedIn && history.state?.typedIn === typedIn) history.replaceState({ typedIn }, "", address);
  else if (address !== location.hash) history.pushState({ typedIn }, "", address);
  render();
}
