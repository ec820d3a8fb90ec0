// The page: why it is red, the gates, and then one suite at a time.

function header() {
  const [status, words] = !data.judged
    ? ["not_judged", "Unfinished: no gate was judged"]
    : failedGates.length
      ? ["fail", `Red: ${plural(failedGates.length, "gate")} failed`]
      : ["pass", "Green: no gate failed"];
  document.title = `${words} · gigachad`;
  const facts = [
    `profile ${data.profile}`,
    data.model,
    suites.some(canRepair) && (data.fallback ? `fallback ${data.fallback}` : "no fallback"),
    `seed ${data.seed}`,
    `${data.time.slice(0, 16).replace("T", " ")} UTC`,
  ];
  const verdict = html("b", { class: `status ${status}`, id: "verdict" }, words);
  return html("header", {}, html("h1", {}, "gigachad report"), verdict, note(facts.filter(Boolean).join(" · ")));
}

function tile(label, value, ...lines) {
  const parts = [html("h2", {}, label), html("strong", {}, value), lines.map((line) => line && note(line))];
  return html("div", { class: "card tile" }, parts);
}

function rateTile(suite, label, name) {
  const { rate, interval: bounds, tasks } = suite[name];
  const change = suite.comparison?.rates?.[name];
  const points = (change?.difference * 100).toFixed(1).replace(/^\d/, "+$&");
  const against = change?.difference !== undefined && `${points} points against the baseline`;
  const spread = bounds && `95% interval ${interval(bounds)}, ${plural(tasks, "task")}`;
  return rate !== null && tile(label, percent(rate), spread, against);
}

function tiles(suite) {
  const { rate, tasks_rescued, tasks_attempted, by_shim, by_wound } = suite.rescue;
  const total = (name) => sum(suite.runs.map((run) => run[name]));
  const rescued = `${whole(tasks_rescued)} of ${plural(tasks_attempted, "task")}`;
  const ways = `${whole(by_shim)} by syntax repair, ${whole(by_wound)} by model repair`;
  const scope = suite.partial && `a partial run, of ${plural(suite.tasks_in_suite, "task")}`;
  const tokens = plural(total("prompt_tokens") + total("completion_tokens"), "token");
  return html("div", { class: "tiles" }, [
    rateTile(suite, { 0: "Checked", [suite.tasks]: "Right" }[suite.keyed_tasks] ?? "Passed", "pass_rate"),
    suite.keyed_tasks > 0 && rateTile(suite, "Checked", "checked_rate"),
    canRepair(suite) && !suite.recorded_answers && rateTile(suite, "Model alone", "organ_pass_rate"),
    rateTile(suite, "Shape only", "shape_rate"),
    rate !== null && tile("Rescued by repair", percent(rate), rescued, ways),
    tile(
      "Tasks × runs",
      `${whole(suite.tasks)} × ${suite.runs.length}`,
      canRepair(suite) ? `policy ${suite.policy}, ${tokens}` : tokens,
      scope,
    ),
  ]);
}

function rateCell({ rate, interval: bounds }, colour) {
  return bar(rate, colour, html("span", { title: `95% interval ${interval(bounds)}` }, percent(rate)));
}

function tables(suite) {
  const fields = Object.entries(suite.fields).map(([name, each]) => [
    name,
    rateCell(each, "organ"),
    interval(each.interval),
  ]);
  const alone = canRepair(suite) && !suite.recorded_answers;
  const routes = Object.entries(suite.routes).map(([name, each]) => [
    `${name} (${whole(each.pass_rate.tasks)})`,
    ...(alone ? [rateCell(each.organ_pass_rate, "organ")] : []),
    rateCell(each.pass_rate, "wound"),
  ]);
  const unexplained = !Object.hasOwn(data.explanations, suite.name) && suite.comparison;
  const changes = Object.entries(unexplained?.changed_values ?? {}).map(([name, sides]) => [
    name,
    ...sides.map((value) => value ?? "absent"),
  ]);
  const shown = (id, title, headers, rows) => rows.length > 0 && card(id, title, table(headers, rows));
  return html("div", { class: "charts" }, [
    shown("changes", "Changed since the baseline", ["part", "baseline", "now"], changes),
    shown("fields", "Accuracy by field", ["field", "right", "95% interval"], fields),
    routes.length > 1 && shown("routes", "By route", ["route (tasks)", ...(alone ? ["model alone"] : []), "passed"], routes),
  ]);
}

function driftCards(suite) {
  const measured = suite.drift.filter((each) => each.divergence);
  return measured.map(({ model, reference, divergence: found }, at) => {
    const spread = (bounds, show) => (bounds ? ` (95% interval ${bounds.map(show).join("–")})` : "");
    const quoted = (text) => html("code", {}, JSON.stringify(text));
    const tasks = found.worst_tasks.map((row) => [row.task, figure(row.kl), percent(row.top_token_agreement)]);
    const tokens = found.worst_tokens.map((row) => [
      row.task,
      quoted(row.after),
      quoted(row.token),
      `${percent(row.reference_probability)} → ${percent(row.candidate_probability)}`,
      quoted(row.candidate_top_token),
    ]);
    const agreement = percent(found.top_token_agreement) + spread(found.top_token_agreement_interval, percent);
    return card(
      `drift-${at}`,
      `Drift of ${model} from ${reference}`,
      html("p", {}, `KL ${figure(found.kl)} nats a token${spread(found.kl_interval, figure)}`),
      html("p", {}, `Top-token agreement ${agreement}, on ${plural(found.tokens, "token")}`),
      html("h4", {}, "Tasks that moved most"),
      table(["task", "KL", "top-token agreement"], tasks),
      html("h4", {}, "Tokens that moved most"),
      table(["task", "after", "token", "its probability", "candidate's top token"], tokens),
    );
  });
}

function suiteView(suite, grid) {
  const { tasks, runs } = grid;
  const failures = card("failures", "Failure reasons", failureChart(suite, tasks));
  const cases = html("div", { class: "cases" }, grid.element, grid.detail, failures);
  const about = note("The mean after each run, over the tasks that have tried the chain.");
  const charts = html("div", { class: "charts" }, [
    metricCards(suite, tasks),
    canRepair(suite) && card("conductance", "Conductance over runs", conductanceChart(tasks, runs), about),
    costCard(suite, tasks),
  ]);
  const parts = table(["part", "value"], Object.entries(suite.fingerprint));
  const fingerprint = html("details", { class: "card" }, html("summary", {}, "Fingerprint"), parts);
  return [tiles(suite), driftCards(suite), cases, charts, tables(suite), fingerprint];
}

const isRed = (suite) => failedGates.some((gate) => gate.name.startsWith(`${suite.name}.`));
const view = html("div", { class: "stack" }, note("No task was run."));
let grid = null;

function show(reveal) {
  const place = currentPlace();
  const suite = suites.find((each) => each.name === place.suite) ?? suites.find(isRed) ?? suites[0];
  if (!suite) return;
  if (grid?.suite !== suite) {
    grid = new Grid(suite, tasksOf(suite), suite.runs.map((each) => each.run));
    const options = suites.map((each) => [each, each.name + (isRed(each) ? " (red)" : "")]);
    const tabs = switcher("Suite", options, suite, ({ name }) => go({ suite: name, q: currentPlace().q }));
    fill(view, html("nav", {}, tabs), suiteView(suite, grid));
  }
  grid.show(place);
  if (reveal && place.task) grid.reveal();
}

const explanations = Object.entries(data.explanations).map(explanationCard);
document.body.append(html("main", { class: "stack" }, header(), explanations, gatesCard(), view));
addEventListener("popstate", () => show(true));
show(true);
