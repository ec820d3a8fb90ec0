// Why a suite is red, and the gates.

function explanationCard([suite, { worse, changed, cause, examples }], at) {
  const line = (text) => html(text[0] === "+" ? "ins" : "del", {}, text, "\n");
  const edit = ({ name, diff: lines }) => [
    html("p", {}, name),
    lines.length > 0 && html("pre", { tabindex: 0 }, lines.map(line)),
  ];
  const example = ({ task, run, input, key, old, new: now }) => [
    html("h3", {}, link({ suite, task, run }, {}, task)),
    beside([["Input", input], ["Key", key], ["Old answer", old], ["New answer", now]]),
  ];
  return card(
    `why-${at}`,
    `${suite} got worse`,
    html("h4", {}, "What got worse"),
    worse.map((text) => html("p", {}, text)),
    html("h4", {}, "What changed"),
    changed.length ? changed.map(edit) : html("p", {}, "Nothing that the baseline records."),
    html("h4", {}, "The commonest new cause"),
    html("p", {}, cause),
    html("div", { class: "examples" }, examples.map(example)),
  );
}

/** A gate's text, in which each id of its suite that stands between commas is a link. */
function withLinks({ name, detail }) {
  const suite = suites.find((each) => name.startsWith(`${each.name}.`));
  const ids = new Set(suite?.rows.map(([id]) => id));
  const linked = (task) => (ids.has(task) ? link({ suite: suite.name, task }, {}, task) : task);
  return detail.split(/(, |; |: | and | run | \()/).map(linked);
}

function gatesCard() {
  const list = (gates) =>
    gates.map((gate) => {
      const badge = html("b", { class: `status ${gate.status}` }, gate.status.replace("_", " "));
      const text = html("span", {}, withLinks(gate));
      return html("div", { class: "gate" }, badge, html("code", {}, gate.name), text);
    });
  const others = data.gates.filter((gate) => gate.status !== "fail");
  const passed = others.filter((gate) => gate.status === "pass").length;
  const summary = html("summary", {}, `${passed} passed, ${others.length - passed} not judged`);
  const open = data.gates.length <= 12 && !failedGates.length ? "" : null;
  return card("gates", "Gates", list(failedGates), html("details", { open }, summary, list(others)));
}
