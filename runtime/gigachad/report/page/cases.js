// The data, with the arrays that data.py packed given their names back.

const data = JSON.parse(document.getElementById("data").textContent);

// A letter as well as a colour, for those who cannot tell the colours apart.
const ENDINGS = {
  organ: { mark: "o", label: "model", ok: true },
  shim: { mark: "s", label: "syntax repair", ok: true },
  wound: { mark: "w", label: "model repair", ok: true },
  fallback: { mark: "f", label: "fallback", ok: true },
  miss: { mark: "×", label: "missed", ok: false },
  out_of_reach: { mark: "–", label: "out of reach", ok: false },
  error: { mark: "!", label: "error", ok: false },
};

const stageName = ({ stage }) => ENDINGS[stage]?.label ?? stage;
const textAt = (place) => data.texts[place];

const suites = data.suites;
const failedGates = data.gates.filter((gate) => gate.status === "fail");
const canRepair = (suite) => suite.policy !== "organ_only";
const FAILED_TEST = "failed assert or leak";

function tasksOf(suite) {
  return (suite.unpacked ??= unpackTasks(suite));
}

function unpackTasks(suite) {
  const before = new Map(Object.entries(suite.comparison?.regressions ?? {}));
  const lost = new Set(suite.comparison?.lost);
  const gained = new Set(suite.comparison?.gained);
  return suite.rows.map(([id, route, input, key, cases]) => {
    const task = { id, route: textAt(route), input: textAt(input), key: textAt(key) };
    task.change = lost.has(id) ? "lost" : gained.has(id) ? "gained" : null;
    task.before = before.get(id);
    task.cases = cases.map((packed) => unpackCase(task, packed));
    return task;
  });
}

function unpackCase(task, packed) {
  const [run, ending, code, reason, final, organFault, chain, faults, steps, by, scores] = packed;
  return {
    task,
    run,
    ending: textAt(ending),
    ok: ENDINGS[textAt(ending)].ok,
    code: textAt(code),
    reason: textAt(reason),
    final: textAt(final),
    organFault: textAt(organFault),
    chain: textAt(chain),
    faults,
    steps: steps.map(unpackStep),
    by: textAt(by),
    scores: scores.map(([name, value]) => [textAt(name), value]),
  };
}

function unpackStep(packed) {
  const [stage, parents, model, prompt, output, ok, code, reason, ...rest] = packed;
  const [tokens, milliseconds, reused, settles, thousandths] = rest;
  return {
    stage: textAt(stage),
    parents,
    model: textAt(model),
    prompt,
    output: textAt(output),
    ok,
    code: textAt(code),
    reason: textAt(reason),
    tokens,
    seconds: milliseconds / 1000,
    calls: textAt(model) ? 1 : 0,
    reused,
    settles: textAt(settles),
    conductance: thousandths / 1000,
  };
}

const casesOf = (tasks) => tasks.flatMap((task) => task.cases);

const firstReasons = (task) => task.cases.map((each) => each.organFault).filter(Boolean);
const finalReasons = (task) =>
  task.cases.flatMap((each) => [!each.ok && each.code, each.faults.length && FAILED_TEST]).filter(Boolean);

/** A task's id finds that task alone. Other words find the tasks that hold them all. */
function search(tasks, query) {
  const wanted = query.trim().toLowerCase();
  const named = tasks.filter((task) => task.id.toLowerCase() === wanted);
  if (!wanted || named.length) return wanted ? named : tasks;
  const said = ({ code, reason, final, faults, steps }) =>
    [code, reason, final, faults, steps.map((step) => [step.code, step.reason, step.output])];
  return tasks.filter((task) => {
    const texts = [task.id, task.route, task.input, task.key, task.cases.map(said)].flat(4);
    task.text ??= [...new Set(texts)].join("\n").toLowerCase();
    return wanted.split(/\s+/).every((word) => task.text.includes(word));
  });
}

function describeCase({ task, run, ending, ok, code, faults }) {
  const how = ok ? `solved by the ${ENDINGS[ending].label}` : `${ENDINGS[ending].label}: ${code}`;
  return `${task.id}, run ${run}: ${how}${faults.length ? "; its test failed" : ""}`;
}

/** By chain, [run, mean conductance] over the tasks that have tried it so far. */
function conductanceByRun(tasks, runs) {
  const totals = new Map();
  for (const task of tasks) {
    const cases = new Map(task.cases.map((each) => [each.run, each]));
    const latest = new Map();
    for (const run of runs) {
      for (const step of cases.get(run)?.steps ?? []) {
        if (step.settles) latest.set(step.settles, step.conductance);
      }
      for (const [chain, conductance] of latest) {
        if (!totals.has(chain)) totals.set(chain, new Map(runs.map((each) => [each, []])));
        totals.get(chain).get(run).push(conductance);
      }
    }
  }
  return [...totals].map(([chain, byRun]) => ({
    chain,
    points: [...byRun].filter(([, all]) => all.length).map(([run, all]) => [run, mean(all)]),
  }));
}

