// One task in one run: its steps as a graph, the chosen step whole, and the repair as a diff.

const BOX = { width: 116, height: 40, across: 134, down: 48 };

function labelled(label, ...children) {
  return [html("h4", {}, label), html("pre", { tabindex: 0 }, children)];
}

function verdictLine({ ok, code, reason }, judge = "") {
  const status = html("b", { class: `status ${ok ? "pass" : "fail"}` }, code);
  return html("p", { class: "verdict" }, judge, status, " ", reason);
}

/** [label, text] pairs side by side. One with no text at all is left out. */
function beside(pairs) {
  const given = pairs.filter(([, text]) => typeof text === "string");
  return html("div", { class: "beside" }, given.map((pair) => html("div", {}, labelled(...pair))));
}

function answers({ task, ok, final, by, steps }) {
  const words = task.key === null ? ["failed", "checked"] : ["wrong", "right"];
  const from = by ? `, from the ${ENDINGS[by].label}` : "";
  const { outcome, answer, first } = task.before ?? {};
  const was = ENDINGS[outcome]?.ok ? `solved by the ${ENDINGS[outcome].label}` : "missed";
  return beside([
    [`Final answer${from}: ${words[Number(ok)]}`, final],
    ["First answer, from the model", first ? steps[0]?.output : null],
    [`Baseline: ${was}`, answer],
  ]);
}

function caseDetail(suite, shown, runs) {
  const { task, steps } = shown;
  const body = html("div", { id: "step" });
  const showStep = (step) => fill(body, stepDetail(step, shown));
  const repaired = steps.findLast((step) => ["shim", "wound"].includes(step.stage));
  const history = [html("summary", {}, "This task's conductance"), conductanceChart([task], runs)];
  const change = task.change && `${task.change} against the baseline`;
  const scores = shown.scores.map(([name, value]) => `${name} ${figure(value)}`);
  const facts = [`route ${task.route}`, canRepair(suite) && shown.chain, ...scores, change];
  return [
    html("h3", {}, html("i", { class: `key ${shown.ending}` }), describeCase(shown)),
    note(facts.filter(Boolean).join(" · ")),
    verdictLine(shown),
    shown.faults.map((fault) => labelled("Failed", fault)),
    html("div", { id: "answers" }, answers(shown)),
    labelled("Input", task.input),
    task.key !== null && labelled("Answer key (scores only)", task.key),
    steps.length > 0 && [html("h4", {}, "Steps"), stepGraph(shown, showStep)],
    repaired && repairDiff(steps[0], repaired),
    body,
    canRepair(suite) && html("details", {}, history),
  ];
}

/** In a case that ended wrong, a step that passed its check must not look right. */
function stepStatus(step, shown) {
  if (step.code === null) return ["not_judged", step.stage === "call" ? plural(step.tokens, "token") : "advice"];
  if (step.ok && !shown.ok) return ["not_judged", "check only"];
  return [step.ok ? "pass" : "fail", step.code];
}

function repairDiff(original, repaired) {
  const pieces = diff(original.output, repaired.output).map(([tag, text]) => html(tag, {}, text));
  const label = `${repaired.ok ? "Repair" : "Failed repair"}: the ${stageName(repaired)}'s changes`;
  return html("div", { id: "diff" }, labelled(label, pieces));
}

function stepGraph(shown, choose) {
  const { steps } = shown;
  const columns = [];
  const places = [];
  for (const step of steps) {
    const column = largest(step.parents.map((parent) => (places[parent]?.column ?? 0) + 1));
    const row = (columns[column] = (columns[column] ?? -1) + 1);
    places.push({ column, x: column * BOX.across + 2, y: row * BOX.down + 2 });
  }
  const edges = steps.map((step, index) =>
    step.parents.map((parent) => {
      const [from, to] = [places[parent], places[index]];
      const [x, y, end] = [from.x + BOX.width, from.y + BOX.height / 2, to.y + BOX.height / 2];
      return svg("path", { d: `M${x} ${y}C${to.x} ${y} ${x} ${end} ${to.x} ${end}` });
    }),
  );
  const width = columns.length * BOX.across - 12;
  const height = (largest(columns) + 1) * BOX.down;
  const across = (length) => `${(length / width) * 100}%`;
  const press = (index) => {
    boxes.forEach((box, other) => box.setAttribute("aria-pressed", other === index));
    choose(steps[index]);
  };
  const boxes = steps.map((step, index) => {
    const [status, words] = stepStatus(step, shown);
    const code = html("small", {}, words);
    const click = () => press(index);
    const box = html("button", { class: `status ${status}`, title: step.code, click }, stageName(step), code);
    const { x, y } = places[index];
    box.style.cssText = `left:${across(x)};top:${y}px;width:${across(BOX.width)};height:${BOX.height}px`;
    return box;
  });
  press(0);
  const frame = { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: "none", height };
  const graph = html("div", {}, svg("svg", { ...frame, "aria-hidden": true }, edges), boxes);
  // A long repair is squeezed to fit, and scrolls only where that would make it unreadable.
  graph.style.cssText = `max-width:${width}px;min-width:${width * 0.5}px`;
  return html("div", { id: "dag" }, graph);
}

function stepDetail(step, shown) {
  const turns = [];
  for (let place = 0; place < step.prompt.length; place += 2) {
    turns.push(labelled(textAt(step.prompt[place]), textAt(step.prompt[place + 1])));
  }
  const facts = [
    step.model,
    step.tokens > 0 && plural(step.tokens, "token"),
    step.model && `${figure(step.seconds)} s`,
    step.reused && "reused",
    shown.chain !== "organ_only" && step.settles && `${step.settles} conductance now ${step.conductance.toFixed(2)}`,
  ];
  const prompt = html("summary", {}, `Prompt, ${plural(turns.length, "message")}`);
  return [
    labelled(`Output of the ${stageName(step)}`, step.output),
    step.ok > 0 && !shown.ok
      ? note("It passed the check, which does not see the key.")
      : step.code !== null && verdictLine(step, "Its check, without the key: "),
    note(facts.filter(Boolean).join(" · ")),
    turns.length > 0 && html("details", { id: "prompt" }, prompt, turns),
  ];
}

