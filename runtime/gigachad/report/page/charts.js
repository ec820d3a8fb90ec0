// Conductance over runs, failure reasons, and quality against cost.

const PLOT = { width: 540, height: 200, left: 44, right: 16, top: 10, bottom: 24 };
const CHAIN_COLOURS = { organ_only: "organ", organ_repair: "wound", organ_7b: "fallback" };

/** Axes. Each of `across` and `up` has `low`, `high`, `ticks` and `label`. */
function plot(title, across, up) {
  const { width, height, left, right, top, bottom } = PLOT;
  const share = (axis, value) => (value - axis.low) / (axis.high - axis.low);
  const x = (value) => left + share(across, value) * (width - left - right);
  const y = (value) => height - bottom - share(up, value) * (height - top - bottom);
  const rules = up.ticks.map((tick) => [
    svg("path", { class: tick ? "rule" : "axis", d: `M${left} ${y(tick)}H${width - right}` }),
    svg("text", { x: left - 6, y: y(tick) + 4, "text-anchor": "end" }, up.label(tick)),
  ]);
  const labels = across.ticks.map((tick) =>
    svg("text", { x: x(tick), y: height - 6, "text-anchor": "middle" }, across.label(tick)),
  );
  const frame = { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title };
  return { x, y, draw: (marks) => svg("svg", { class: "plot", ...frame }, rules, labels, marks) };
}

function legend(entries) {
  const item = ([colour, text]) => html("li", {}, html("i", { class: `key ${colour}` }), text);
  return html("ul", { class: "legend" }, entries.map(item));
}

function conductanceChart(tasks, runs) {
  const series = conductanceByRun(tasks, runs);
  if (!series.length) return note("No chain was fed or poisoned.");
  const stride = Math.ceil(runs.length / 6);
  const ticks = runs.filter((_, place) => place % stride === 0);
  const { x, y, draw } = plot(
    "Conductance over runs",
    { low: runs[0] - 0.3, high: runs.at(-1) + 0.3, ticks, label: (run) => `run ${run}` },
    { low: -1, high: 1, ticks: [-1, -0.5, 0, 0.5, 1], label: String },
  );
  const lines = series.map(({ chain, points }) => {
    const path = points.map(([run, value]) => `${x(run)},${y(value)}`).join(" ");
    const dots = points.map(([run, value]) => {
      const title = svg("title", {}, `${chain} after run ${run}: ${value.toFixed(2)}`);
      return svg("circle", { cx: x(run), cy: y(value), r: 3.5 }, title);
    });
    return svg("g", { class: CHAIN_COLOURS[chain] }, svg("polyline", { points: path }), dots);
  });
  const latest = ({ chain, points }) => `${chain} ${points.at(-1)[1].toFixed(2)}`;
  return [draw(lines), legend(series.map((each) => [CHAIN_COLOURS[each.chain], latest(each)]))];
}

function failureChart(suite, tasks) {
  const sides = canRepair(suite) ? { "first answer": firstReasons } : {};
  sides["final answer"] = finalReasons;
  const counts = new Map();
  Object.values(sides).forEach((reasonsOf, side, all) => {
    for (const reason of tasks.flatMap((task) => [...new Set(reasonsOf(task))])) {
      if (!counts.has(reason)) counts.set(reason, all.map(() => 0));
      counts.get(reason)[side]++;
    }
  });
  if (!counts.size) return note("Nothing failed.");
  const rows = [...counts].sort(([, a], [, b]) => b.at(-1) - a.at(-1) || b[0] - a[0]);
  const most = largest([...counts.values()].flat()) * 1.3;
  const cells = rows.map(([reason, found]) => [
    link({ suite: suite.name, reason }, {}, reason),
    ...found.map((count, side) => {
      const colour = side === found.length - 1 ? "miss" : "out_of_reach";
      return bar(count / most, colour, plural(count, "task"));
    }),
  ]);
  return scrolling(table(["reason", ...Object.keys(sides)], cells));
}

function bar(share, colour, label) {
  const length = html("i", { class: colour });
  length.style.width = `${share * 64}%`;
  return html("span", { class: "bar" }, length, label);
}

/** The pipeline cut off after each stage. As in every rate, each task weighs the same. */
function costPoints(suite, tasks, unit) {
  const byTask = (measure) => mean(tasks.map((task) => mean(task.cases.map(measure))));
  const cost = (counts) => byTask((each) => sum(each.steps.filter(counts).map((s) => s[unit])));
  const points = [];
  if (!suite.recorded_answers) {
    const spent = cost((step) => ["organ", "call"].includes(step.stage));
    points.push({ name: "model alone", colour: "organ", spent, ...suite.organ_pass_rate });
  }
  const used = (name) => suite.runs.some((run) => run[name]);
  if (used("fallbacks") && used("repair_attempts")) {
    const rate = byTask((each) => Number(each.ok && each.ending !== "fallback"));
    const spent = cost((step) => step.stage !== "fallback");
    points.push({ name: "with repair", colour: "wound", spent, rate });
  }
  if (used("fallbacks") || used("repair_attempts") || !points.length) {
    const colour = used("fallbacks") ? "fallback" : "wound";
    points.push({ name: `with ${used("fallbacks") ? "fallback" : "repair"}`, colour });
    Object.assign(points.at(-1), { spent: cost(() => true), ...suite.pass_rate });
  }
  return points;
}

function costChart(suite, tasks, unit) {
  const points = costPoints(suite, tasks, unit);
  const most = largest(points.map((point) => point.spent)) || 1;
  const power = 10 ** Math.floor(Math.log10(most / 3));
  const tick = power * [1, 2, 2.5, 5, 10].find((factor) => power * factor * 4 >= most * 1.05);
  const { x, y, draw } = plot(
    `Pass rate against ${unit} a case`,
    { low: 0, high: tick * 4, ticks: [0, 1, 2, 3, 4].map((n) => n * tick), label: figure },
    { low: 0, high: 1, ticks: [0, 0.25, 0.5, 0.75, 1], label: (rate) => `${rate * 100}%` },
  );
  const path = points.map((point) => `${x(point.spent)},${y(point.rate)}`).join(" ");
  const marks = points.map(({ colour, spent, rate, interval: bounds }) => {
    const whisker = bounds?.map((bound) => `${x(spent)},${y(bound)}`).join(" ");
    const dot = svg("circle", { cx: x(spent), cy: y(rate), r: 5 });
    return svg("g", { class: colour }, whisker && svg("polyline", { points: whisker }), dot);
  });
  const amount = (spent) => `${figure(spent)} ${spent === 1 ? unit.slice(0, -1) : unit}`;
  const text = ({ name, rate, spent }) => `${name}: ${percent(rate)}, ${amount(spent)}`;
  return [
    draw([svg("polyline", { class: "join", points: path }), marks]),
    legend(points.map((point) => [point.colour, text(point)])),
  ];
}

function costCard(suite, tasks) {
  const units = ["tokens", "seconds", "calls"];
  const body = html("div");
  const show = (unit) => fill(body, costChart(suite, tasks, unit));
  const first = suite.runs.some((run) => run.completion_tokens) ? "tokens" : "calls";
  show(first);
  const choice = switcher("Cost", units.map((unit) => [unit, unit]), first, show);
  const about = note("Mean cost of a case, over all runs. Whiskers are 95% intervals.");
  return card("cost", "Quality against cost", choice, body, about);
}

