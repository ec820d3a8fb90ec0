// Classes, slices, and how each score is spread.

const WIDEST_MATRIX = 12;
const BINS = ["0", "to 0.25", "to 0.5", "to 0.75", "under 1", "1"];

function confusionCard({ confusion }) {
  const keys = Object.keys(confusion ?? {});
  const columns = [...new Set([...keys, ...Object.values(confusion ?? {}).flatMap(Object.keys)])];
  const count = (key, given) => (Object.hasOwn(confusion[key], given) ? confusion[key][given] : 0);
  const cell = (key, given) => {
    const kind = count(key, given) ? `status ${key === given ? "pass" : "fail"}` : "note";
    return html("span", { class: kind }, figure(count(key, given)));
  };
  if (!keys.length) return null;
  if (columns.length <= WIDEST_MATRIX) {
    const rows = keys.map((key) => [key, ...columns.map((given) => cell(key, given))]);
    return card("confusion", "Confusion matrix, in tasks", table(["key / answer", ...columns], rows));
  }
  const pairs = keys.flatMap((key) => Object.keys(confusion[key]).map((given) => [key, given]));
  const mistakes = pairs.filter(([key, given]) => key !== given);
  mistakes.sort((a, b) => count(...b) - count(...a));
  const rows = mistakes.map((pair) => [...pair, cell(...pair)]);
  return card("confusion", "Confusions", scrolling(table(["key", "answer", "tasks"], rows)));
}

function metricsCard(id, title, metrics) {
  const rows = metrics
    .filter(([, { tasks }]) => tasks)
    .map(([name, { value, low, high, tasks }]) => [
      `${name} (${plural(tasks, "task")})`,
      bar(value, "organ", percent(value)),
      interval([low, high]),
    ]);
  return rows.length > 0 && card(id, title, scrolling(table(["", "value", "95% interval"], rows)));
}

function distributionCards(tasks) {
  const counts = new Map();
  for (const [name, value] of casesOf(tasks).flatMap((each) => each.scores)) {
    if (!counts.has(name)) counts.set(name, BINS.map(() => 0));
    counts.get(name)[value === 1 ? BINS.length - 1 : Math.ceil(value * 4)]++;
  }
  const graded = [...counts].filter(([, bins]) => sum(bins.slice(1, -1)));
  return graded.map(([name, bins], at) => {
    const rows = bins.map((n, bin) => [BINS[bin], bar(n / largest(bins), "wound", whole(n))]);
    return card(`scores-${at}`, `Scores by ${name}`, table(["score", "answers"], rows));
  });
}

function metricCards(suite, tasks) {
  const metrics = Object.entries(suite.metrics);
  const slices = metrics.filter(([name]) => name.includes("="));
  slices.sort(([, a], [, b]) => a.value - b.value);
  return [
    metricsCard("metrics", "Metrics", metrics.filter(([name]) => !name.includes("="))),
    confusionCard(suite),
    metricsCard("slices", "Slices, worst first", slices),
    distributionCards(tasks),
  ];
}
