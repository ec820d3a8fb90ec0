// The task × run grid. Only one page of cells is in the document, so any number stays quick.

const CELLS_A_PAGE = 600;
const FILTERS = {
  All: () => true,
  Regressions: (task) => task.change === "lost",
  Failures: (task) => task.cases.some((each) => !each.ok || each.faults.length),
  Repairs: (task) => task.cases.some((each) => ["shim", "wound"].includes(each.ending)),
};
const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

/** Long ids lose the folders or file that they all share. Nothing that differs is cut. */
function labeller(tasks) {
  const ids = tasks.map((task) => task.id);
  const shared = ids.reduce((start, id) => {
    while (!id.startsWith(start)) start = start.slice(0, -1);
    return start;
  }, ids[0] ?? "");
  const cut = ids.some((id) => id.length > 24) ? (shared.match(/^.*(?:\/|::)/)?.[0].length ?? 0) : 0;
  return (id) => (cut && cut < id.length ? `…${id.slice(cut)}` : id);
}

class Grid {
  constructor(suite, tasks, runs) {
    Object.assign(this, { suite, tasks, runs, label: labeller(tasks) });
    this.pageSize = Math.max(10, Math.min(200, Math.floor(CELLS_A_PAGE / runs.length)));
    this.body = html("div", { id: "grid", keydown: (event) => this.move(event) });
    this.body.style.setProperty("--runs", runs.length);
    const label = largest(tasks.map((task) => this.label(task.id).length + (task.change ? 2 : 0)));
    this.body.style.setProperty("--label", Math.min(label, 28));
    this.filters = html("div");
    this.narrowing = html("p", { class: "note", id: "narrowing" });
    this.pager = html("div", { class: "pager" });
    this.detail = html("section", { class: "card", id: "detail", "aria-label": "The chosen case" });
    this.search = html("input", {
      type: "search",
      placeholder: "Id, input, answer or reason",
      "aria-label": "Search tasks",
      input: () => go({ ...this.listed, q: this.search.value }, { replace: true }),
    });
  }

  get element() {
    const tools = html("div", { class: "tools" }, this.filters, this.search);
    const counts = new Map(Object.keys(ENDINGS).map((ending) => [ending, 0]));
    for (const { ending } of casesOf(this.tasks)) counts.set(ending, counts.get(ending) + 1);
    const key = [...counts]
      .filter(([, cases]) => cases)
      .map(([ending, cases]) => [ending, `${ENDINGS[ending].label}: ${plural(cases, "result")}`]);
    const help = note("A cell is one run. Click it, or move with the arrow keys.");
    return card("tasks", "Tasks", tools, this.narrowing, legend(key), this.body, this.pager, help);
  }

  /** Only what differs from the last place is built again, so that the focus stays. */
  show({ filter, q = "", reason, task, run, page }) {
    const listed = { suite: this.suite.name, filter: Object.hasOwn(FILTERS, filter) ? filter : "", q, reason };
    const isNewList = !this.listed || addressOf(listed) !== addressOf(this.listed);
    if (isNewList) this.list(listed);
    const index = this.matching.findIndex((each) => each.id === task);
    const last = Math.max(0, Math.ceil(this.matching.length / this.pageSize) - 1);
    const wanted = index < 0 ? Math.min(Math.abs(parseInt(page)) || 0, last) : Math.floor(index / this.pageSize);
    if (isNewList || wanted !== this.page) this.turnTo(wanted);
    const cases = this.matching[index]?.cases ?? casesOf(this.shown);
    const telling = [
      (each) => index >= 0 && String(each.run) === run,
      (each) => each.task.before?.run === each.run,
      (each) => each.task.change === "lost" && !each.ok,
      (each) => each.faults.length || each.ending === "error",
      (each) => ["shim", "wound"].includes(each.ending),
      (each) => !each.ok,
    ];
    this.choose(telling.map((test) => cases.find(test)).find(Boolean) ?? cases[0]);
  }

  list(listed) {
    const { filter, q, reason } = (this.listed = listed);
    const hasReason = (task) => !reason || [...firstReasons(task), ...finalReasons(task)].includes(reason);
    const found = search(this.tasks, q).filter(hasReason);
    this.matching = found.filter(FILTERS[filter || "All"]);
    this.search.value = q;

    const names = Object.keys(FILTERS).filter((name) => name !== "Repairs" || canRepair(this.suite));
    const options = names.map((name) => [name, `${name} ${whole(found.filter(FILTERS[name]).length)}`]);
    const hadFocus = this.filters.contains(document.activeElement);
    fill(this.filters, switcher("Filter", options, filter || "All", (name) => go({ ...listed, filter: name })));
    if (hadFocus) this.filters.querySelector("[aria-pressed=true]").focus();

    const elsewhere = suites.map((suite) => {
      const count = q && suite !== this.suite ? search(tasksOf(suite), q).length : 0;
      return count > 0 && link({ suite: suite.name, q }, {}, `${plural(count, "task")} in ${suite.name}`);
    });
    const widen = reason && [`With the reason ${reason}. `, link({ ...listed, reason: "" }, {}, "Show all")];
    fill(this.narrowing, `${plural(this.matching.length, "task")}. `, widen, elsewhere);
  }

  turnTo(page) {
    const tasks = this.matching;
    const start = (this.page = page) * this.pageSize;
    this.shown = tasks.slice(start, start + this.pageSize);
    this.cells = new Map();
    const unpaired = this.listed.filter === "Regressions" && !this.suite.comparison;
    const none = note(unpaired ? "There was no baseline to compare with." : "No task matches.");
    fill(this.body, tasks.length ? this.shown.map((task) => this.row(task)) : none);

    const turner = (label, target) => {
      const disabled = target < 0 || target * this.pageSize >= tasks.length ? "" : null;
      const click = () => {
        go({ ...this.listed, page: target });
        this.cells.get(this.chosen).focus();
      };
      return html("button", { disabled, click }, label);
    };
    const range = `${whole(start + 1)}–${whole(start + this.shown.length)} of ${whole(tasks.length)}`;
    const turners = [turner("Previous", page - 1), range, turner("Next", page + 1)];
    fill(this.pager, tasks.length > this.pageSize && turners);
  }

  placeOf({ task, run }) {
    return { ...this.listed, task: task.id, run };
  }

  row(task) {
    const cases = new Map(task.cases.map((each) => [each.run, each]));
    const cells = this.runs.map((run) => (cases.has(run) ? this.cell(cases.get(run)) : html("i")));
    const arrow = { lost: "▼ ", gained: "▲ " }[task.change];
    const title = task.change ? `${task.id}: ${task.change} against the baseline` : task.id;
    const attributes = { class: task.change, title, tabindex: -1 };
    const name = link(this.placeOf({ task }), attributes, arrow, this.label(task.id));
    return html("div", { class: "task" }, name, cells);
  }

  cell(shown) {
    const label = describeCase(shown);
    const click = () => go(this.placeOf(shown), { reveal: true });
    const kind = `cell ${shown.ending}${shown.faults.length ? " faulty" : ""}`;
    const attributes = { class: kind, tabindex: -1, title: label, "aria-label": label, click };
    this.cells.set(shown, html("button", attributes, ENDINGS[shown.ending].mark));
    return this.cells.get(shown);
  }

  /** The chosen cell is the grid's one tab stop. */
  choose(shown) {
    Object.assign(this.cells.get(this.chosen) ?? {}, { tabIndex: -1, ariaCurrent: null });
    Object.assign(this.cells.get(shown) ?? {}, { tabIndex: 0, ariaCurrent: "true" });
    this.chosen = shown;
    fill(this.detail, shown ? caseDetail(this.suite, shown, this.runs) : note("No case to show."));
  }

  reveal() {
    const { top } = this.detail.firstChild.getBoundingClientRect();
    if (top < 0 || top > innerHeight * 0.6) this.detail.firstChild.scrollIntoView();
  }

  move(event) {
    if (!ARROWS[event.key] || event.altKey || event.metaKey) return;
    event.preventDefault();
    const [down, across] = ARROWS[event.key];
    const task = this.shown[this.shown.indexOf(this.chosen.task) + down];
    const column = this.chosen.task.cases.indexOf(this.chosen) + across;
    const next = task?.cases[Math.min(column, task.cases.length - 1)];
    if (!next) return;
    go(this.placeOf(next), { replace: true });
    this.cells.get(next).focus();
  }
}

