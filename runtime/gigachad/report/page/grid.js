// The task × run grid. Only one page of cells is in the document, so any number stays quick.

const CELLS_A_PAGE = 600;
const FILTERS = {
  All: () => true,
  Regressions: (task) => task.change === "lost",
  Failures: (task) => task.cases.some((each) => !each.ok || each.faults.length),
  Repairs: (task) => task.cases.some((each) => ["shim", "wound"].includes(each.ending)),
};
const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

/** The ids of ordinary tests differ at their ends. */
function shortId(id) {
  const name = id.split("::").at(-1);
  return name === id || name.length <= 22 ? name : `…${name.slice(-21)}`;
}

class Grid {
  constructor(suite, tasks, runs) {
    Object.assign(this, { suite, tasks, runs, filter: "All", page: 0 });
    this.pageSize = Math.max(10, Math.min(200, Math.floor(CELLS_A_PAGE / runs.length)));
    this.body = html("div", { id: "grid", keydown: (event) => this.move(event) });
    this.body.style.setProperty("--runs", runs.length);
    const label = largest(tasks.map((task) => shortId(task.id).length + (task.change ? 2 : 0)));
    this.body.style.setProperty("--label", Math.min(label, 24));
    this.pager = html("div", { class: "pager" });
    this.detail = html("section", { class: "card", id: "detail", "aria-label": "The chosen case" });
    this.search = html("input", {
      type: "search",
      placeholder: "Task, input or reason",
      "aria-label": "Search tasks",
      input: () => this.turnTo(0),
    });
    this.turnTo(0);
  }

  get element() {
    const count = (name) => whole(this.tasks.filter(FILTERS[name]).length);
    const options = Object.keys(FILTERS).map((name) => [name, `${name} ${count(name)}`]);
    this.filters = switcher("Filter", options, this.filter, (name) => {
      this.filter = name;
      this.turnTo(0);
    });
    const tools = html("div", { class: "tools" }, this.filters, this.search);
    const counts = new Map(Object.keys(ENDINGS).map((ending) => [ending, 0]));
    for (const { ending } of casesOf(this.tasks)) counts.set(ending, counts.get(ending) + 1);
    const key = [...counts]
      .filter(([, cases]) => cases)
      .map(([ending, cases]) => [ending, `${ENDINGS[ending].label} ${whole(cases)}`]);
    const help = note("A cell is one run. Click it, or move with the arrow keys.");
    const parts = [tools, legend(key), this.body, this.pager, help];
    return card("tasks", "Who solved each task", parts);
  }

  find(code) {
    this.search.value = code;
    this.filters.firstChild.click();
    this.search.focus();
  }

  matching() {
    const query = this.search.value.trim().toLowerCase();
    const has = (text) => text?.toLowerCase().includes(query);
    const found = (task) =>
      [task.id, task.route, task.input].some(has) ||
      task.cases.some((each) => has(each.organFault) || (!each.ok && has(each.code)));
    return this.tasks.filter((task) => FILTERS[this.filter](task) && (!query || found(task)));
  }

  turnTo(page) {
    const tasks = this.matching();
    const start = page * this.pageSize;
    this.shown = tasks.slice(start, start + this.pageSize);
    this.cells = new Map();
    const unpaired = this.filter === "Regressions" && !this.suite.comparison;
    const none = note(unpaired ? "There was no baseline to compare with." : "No task matches.");
    fill(this.body, tasks.length ? this.shown.map((task) => this.row(task)) : none);

    const turner = (label, target) => {
      const disabled = target < 0 || target * this.pageSize >= tasks.length ? "" : null;
      const click = () => {
        this.turnTo(target);
        this.cells.get(this.chosen).focus();
      };
      return html("button", { disabled, click }, label);
    };
    const range = `${whole(start + 1)}–${whole(start + this.shown.length)} of ${whole(tasks.length)}`;
    const turners = [turner("Previous", page - 1), range, turner("Next", page + 1)];
    fill(this.pager, tasks.length > this.pageSize && turners);

    const cases = casesOf(this.shown);
    const telling = [
      (each) => each.task.change === "lost" && !each.ok,
      (each) => each.faults.length || each.ending === "error",
      (each) => ["shim", "wound"].includes(each.ending),
      (each) => !each.ok,
    ];
    this.choose(telling.map((test) => cases.find(test)).find(Boolean) ?? cases[0]);
  }

  row(task) {
    const cases = new Map(task.cases.map((each) => [each.run, each]));
    const cells = this.runs.map((run) => (cases.has(run) ? this.cell(cases.get(run)) : html("i")));
    const arrow = { lost: "▼ ", gained: "▲ " }[task.change];
    const title = task.change ? `${task.id}: ${task.change} against the baseline` : task.id;
    return html("div", { class: "task" }, html("span", { class: task.change, title }, arrow, shortId(task.id)), cells);
  }

  cell(shown) {
    const label = describeCase(shown);
    const click = () => {
      this.choose(shown);
      this.detail.firstChild.scrollIntoView({ block: "nearest" });
    };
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
    fill(this.detail, shown ? caseDetail(shown, this.runs) : note("No case to show."));
  }

  move(event) {
    if (!ARROWS[event.key] || event.altKey || event.metaKey) return;
    event.preventDefault();
    const [down, across] = ARROWS[event.key];
    const task = this.shown[this.shown.indexOf(this.chosen.task) + down];
    const column = this.chosen.task.cases.indexOf(this.chosen) + across;
    const next = task?.cases[Math.min(column, task.cases.length - 1)];
    if (!next) return;
    this.choose(next);
    this.cells.get(next).focus();
  }
}

