// Which tasks are listed, and which one is open. All of that is in the address, so every view has a link.

const { contestants, tasks } = overview;
const part = (id) => document.getElementById(id);
const main = document.querySelector("main");
const everyone = contestants.map((_, place) => place);
const placeOf = (label) => everyone.find((place) => contestants[place].label === label) ?? null;
const NOBODY = "(none)";

const readState = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const address = (state) => `#${new URLSearchParams(Object.entries(state).filter(([, value]) => value))}`;

function link(kind, changes, isCurrent, ...content) {
  const element = set(make(kind, content), { href: address({ ...readState(), ...changes }) });
  if (isCurrent) element.setAttribute("aria-current", "true");
  return element;
}

const VIEWS = {
  lost: { name: "Lost", compares: true, holds: (own, base) => base !== null && own < base },
  won: { name: "Won", compares: true, holds: (own, base) => base !== null && own > base },
  missed: { name: "Missed", holds: (own) => own < 1 },
  all: { name: "All" },
};

function select(state) {
  const baseline = state.baseline ? placeOf(state.baseline) : overview.baseline;
  const chosen = placeOf(state.contestant);
  const others = everyone.filter((place) => place !== baseline);
  // The gate does not judge the contestants of earlier runs.
  const recent = others.filter((place) => !contestants[place].earlier);
  const judged = chosen !== null ? [chosen] : baseline === null ? everyone : recent.length ? recent : others;
  const words = (state.search ?? "").toLowerCase();
  const filtered = tasks.filter(
    (task) =>
      (!state.category || task.category === state.category) &&
      (!state.family || task.family === state.family) &&
      (!words || `${task.id} ${task.name} ${task.family} ${task.title}`.toLowerCase().includes(words)),
  );
  const views = new Map();
  for (const [key, { compares, holds }] of Object.entries(VIEWS)) {
    if (compares && (baseline === null || chosen === baseline)) continue;
    const fits = ({ scores, verdicts }, place) =>
      (!state.verdict || verdicts[place].includes(state.verdict)) &&
      (!holds || (scores[place] !== null && holds(scores[place], scores[baseline])));
    const places = compares || chosen !== null ? judged : everyone;
    views.set(key, filtered.filter((task) => !(holds || state.verdict) || places.some((place) => fits(task, place))));
  }
  const show = views.has(state.show) ? state.show : ["lost", "missed"].find((key) => views.get(key)?.length) ?? "all";
  const listed = views.get(show);
  if (show === "lost") {
    const loss = ({ scores }) => scores[baseline] - Math.min(...judged.map((place) => scores[place] ?? 1));
    listed.sort((a, b) => loss(b) - loss(a));
  }
  const places = [...new Set([baseline, ...(chosen === null ? [...recent, ...others] : [chosen])])];
  return { baseline, views, show, listed, places: places.filter((place) => place !== null) };
}

function drawSummary() {
  const score = ({ label, score, interval }) =>
    interval && make(".score", label, " ", make("b", points(score)), make("small", ` (${interval.map(points).join(" to ")})`));
  const scores = contestants.map(score).filter(Boolean);
  const gate = overview.gate;
  part("suite").append(spelled(`Suite ${overview.suite}`));
  part("summary").append(
    ...(gate ? [make(`p.gate.${{ pass: "good", inconclusive: "warn" }[gate.verdict] ?? "bad"}`, gate.sentence)] : []),
    ...(scores.length ? [make("p.scores", make("small", `${overview.allOrNothing ? "Percent of tasks solved" : "Points"}, with 95% intervals`), scores)] : []),
  );
}

function drawFilters() {
  const distinct = (values) => [...new Set(values)].filter(Boolean).sort();
  const labels = contestants.map((who) => who.label);
  const choices = {
    contestant: ["", ...labels],
    baseline: [NOBODY, ...labels],
    verdict: ["", ...distinct(tasks.flatMap((task) => task.verdicts.flat()))],
    category: ["", ...distinct(tasks.map((task) => task.category))],
    family: ["", ...distinct(tasks.map((task) => task.family))],
  };
  const changed = (name, value) => address({ ...readState(), [name]: value, task: "", trial: "" });
  for (const [name, values] of Object.entries(choices)) {
    const options = values.map((value) => set(make("option", value || "any"), { value }));
    const menu = set(make("select", options), { name, onchange: () => (location.hash = changed(name, menu.value)) });
    part("filters").append(make("label", make("", name), menu));
  }
  const box = set(make("input"), { name: "search", type: "search", placeholder: "id or title" });
  box.oninput = () => {
    history.replaceState(null, "", changed("search", box.value));
    draw();
  };
  part("filters").append(make("label", make("", "search"), box));
  part("filtering").open = !matchMedia("(max-width: 52rem)").matches;
}

function drawList({ baseline, views, show, listed, places }, state) {
  for (const field of part("filters").querySelectorAll("[name]")) {
    field.value = field.name === "baseline" ? contestants[baseline]?.label ?? NOBODY : state[field.name] ?? "";
  }
  const view = ([key, found]) =>
    link("a", { show: key, task: "", trial: "" }, key === show, VIEWS[key].name, " ", make("small", `${found.length}`));
  part("views").replaceChildren(...[...views].map(view));
  const row = (task) => {
    const chip = (place) =>
      set(make(`.chip.${tone(task.scores[place])}`, points(task.scores[place])), { title: contestants[place].label });
    const name = make(".what", make("b", task.id), " ", task.name || task.family || task.category);
    const element = make("a", name, make(".chips", places.map(chip)), make("small", task.title));
    return set(element, { id: `row-${task.id}`, href: address({ ...state, task: task.id, trial: "" }) });
  };
  const order = places.map((place) => contestants[place].label).join(", ");
  part("list").replaceChildren(make("div", order && make("p.legend", `Points of ${order}`), listed.map(row)));
}

const pages = new Map();
let selection, listedFor, opened;

/** A task's script calls this. */
function receive(page) {
  pages.set(page.number, page);
  if (opened?.number === page.number) draw();
}

function load(entry) {
  const script = set(document.createElement("script"), { src: entry.page, onload: () => script.remove() });
  script.onerror = () => {
    if (opened === entry) main.append(note("This task's file is gone. Reload the page, or run --ubx-view again."));
  };
  document.head.append(script);
}

const showPrompt = () => part("prompt")?.scrollIntoView();
const neighbour = (step) => selection.listed[selection.listed.indexOf(opened) + step];

function heading(entry) {
  const place = selection.listed.indexOf(entry);
  const turn = (step, text) =>
    neighbour(step) ? link("a", { task: neighbour(step).id, trial: "" }, false, text) : make(".off", text);
  const tags = [entry.name, entry.category, entry.family, entry.difficulty].filter(Boolean);
  const position = place >= 0 && make(".off", `${place + 1} of ${selection.listed.length}`);
  const toPrompt = set(make("button", "Prompt \u2193"), { onclick: showPrompt });
  return make(
    "div.bar",
    make("h1", entry.id, tags.map((tag) => make(".tag", tag))),
    make("nav.tabs", toPrompt, turn(-1, "Previous"), position, turn(1, "Next")),
  );
}

function draw() {
  const state = readState();
  const filters = address({ ...state, task: "", trial: "" });
  if (filters !== listedFor) {
    listedFor = filters;
    drawList((selection = select(state)), state);
  }
  const before = opened;
  opened = tasks.find((task) => task.id === state.task) ?? selection.listed[0];
  document.title = `Private - ${opened?.id ?? "no task"} - ${overview.suite}`;
  part("list").querySelector("[aria-current]")?.removeAttribute("aria-current");
  if (!opened) return main.replaceChildren(note("No task fits these filters. ", set(make("a", "Clear them"), { href: "#show=all" })));
  const row = part(`row-${opened.id}`);
  if (row) {
    row.setAttribute("aria-current", "true");
    const [list, box] = [part("list"), row].map((each) => each.getBoundingClientRect());
    part("list").scrollTop += Math.min(0, box.top - list.top) + Math.max(0, box.bottom - list.bottom);
  }
  const page = pages.get(opened.number);
  const within = (kind, changes, ...rest) => link(kind, { task: opened.id, ...changes }, ...rest);
  const content = page && drawTask(opened, page, selection.places, selection.baseline, state, within);
  main.replaceChildren(make("div.task", heading(opened), content));
  if (opened !== before) main.scrollTop = 0;
  if (!page) load(opened);
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input, select")) {
    if (event.key === "Enter" || event.key === "Escape") event.target.blur();
    return;
  }
  // In an answer, the arrows scroll.
  const arrows = event.target.closest(".body") ? {} : { ArrowRight: 1, ArrowLeft: -1 };
  const step = { j: 1, k: -1, ...arrows }[event.key];
  if (step) {
    if (neighbour(step)) location.hash = address({ ...readState(), task: neighbour(step).id, trial: "" });
    draw(); // Now, so that a held key loses no step.
  } else if (event.key === "p") showPrompt();
  else if (event.key === "/") {
    part("filtering").open = true;
    part("filters").querySelector("input").focus();
  } else return;
  event.preventDefault();
});
addEventListener("hashchange", draw);
drawSummary();
drawFilters();
draw();
