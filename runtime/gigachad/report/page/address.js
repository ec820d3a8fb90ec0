// What is on view lives in the address, so that it can be copied and Back works.

function currentPlace() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

function addressOf(place) {
  const given = Object.entries(place).filter(([, value]) => value || value === 0);
  return `#${new URLSearchParams(given)}`;
}

/** Typing and the arrow keys `replace`, so that Back does not retrace each stroke. */
function go(place, { replace = false, reveal = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", addressOf(place));
  show(reveal);
}

function link(place, attributes, ...children) {
  const click = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(place, { reveal: Boolean(place.task) });
  };
  return html("a", { href: addressOf(place), click, ...attributes }, children);
}
