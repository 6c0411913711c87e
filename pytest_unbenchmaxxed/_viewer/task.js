// One task: how the answers fail, the answers side by side, and the prompt.

const overview = JSON.parse(document.getElementById("overview").textContent);
const MEANINGS = { ...overview.meanings, pass: "passed", fault: "could not be judged, which is no miss" };

const testName = (number) => `h${String(number).padStart(2, "0")}`;
const isMiss = (verdict) => verdict && verdict !== "pass" && verdict !== "fault";
const missed = (answer) => answer.verdicts.filter(isMiss).length;
const tone = (score) => (score === null ? "none" : score === 1 ? "good" : score > 0 ? "warn" : "bad");
const note = (...words) => make("p.note", words);

/** The trial that was asked for, or else the worst of those with the verdict that is looked for. */
function chosenTrial(trials, state) {
  const sought = trials.filter((answer) => answer.verdicts.includes(state.verdict));
  const [worst] = [...(sought.length ? sought : trials)].sort((a, b) => missed(b) - missed(a));
  return trials.find((answer) => String(answer.trial) === state.trial) ?? worst;
}

function missTable(miss, answer) {
  const row = (name, content) => [make("dt", name), make(`dd.${name.toLowerCase()}`, make("pre", content))];
  const verdict = answer.verdicts[miss.test - 1];
  return make(
    "div.miss",
    miss.test && make("h4", `For example, ${testName(miss.test)}`, isMiss(verdict) && `: ${MEANINGS[verdict]}`),
    make(
      "dl",
      miss.input && row("Input", highlighted(miss.input, answer.language)),
      miss.expected && row("Expected", contrasted(miss.expected, miss.got)),
      miss.got && row("Got", contrasted(miss.got, miss.expected)),
    ),
    miss.note && make("pre", miss.note),
  );
}

function whyItFails(answer, sought) {
  if (answer.cut) return note(`No test ran: ${MEANINGS[answer.cut]}.`);
  if (answer.trouble) return note(`The answer could not be run again here: ${answer.trouble}`);
  if (!answer.misses) return note("The answer is no longer saved.");
  if (!answer.misses.length) return note("Run again now, these tests pass: the answer may depend on chance.");
  const fits = (miss) => Boolean(sought) && answer.verdicts[miss.test - 1] === sought;
  const misses = [...answer.misses].sort((a, b) => fits(b) - fits(a));
  const [first, ...others] = misses.map((miss) => missTable(miss, answer));
  const more = count(others.length, "more example");
  return [first, others.length > 0 && make("details.more", make("summary", more), others)];
}

function failureCard({ who, trials, answer }, place, sought) {
  const judged = answer.verdicts.filter(Boolean).length;
  const summary = make(
    "summary",
    make("b", who.label),
    ` fails ${missed(answer).toLocaleString("en")} of ${count(judged, "hidden test")}`,
    trials.length > 1 && ` in trial ${answer.trial}`,
  );
  return set(make("details.card.failure", summary, whyItFails(answer, sought)), { open: place === 0 });
}

function strip(verdicts) {
  const kind = (verdict) => (isMiss(verdict) ? "bad" : verdict === "pass" ? "good" : "none");
  const cell = (verdict, i) =>
    set(make(`i.${kind(verdict)}`), { title: `${testName(i + 1)}: ${verdict ?? "not run"}` });
  return make(verdicts.length > 60 ? "div.strip.dense" : "div.strip", verdicts.map(cell));
}

function toolCall(call) {
  let fields = null;
  try {
    fields = JSON.parse(call.arguments);
  } catch {
    // A model's broken arguments are shown as they came.
  }
  // Commands and files are hard to read with their line breaks escaped.
  const allText = fields?.constructor === Object && Object.values(fields).every((v) => typeof v === "string");
  const lines = allText && Object.entries(fields).map(([name, text]) => [make(".comment", `${name}: `), text, "\n"]);
  return make("pre.call", make(".name", call.name), "\n", lines || highlighted(call.arguments, "json"));
}

function transcript(steps) {
  let turn = 0;
  const step = ({ role, text, calls }) => {
    if (role === "assistant") {
      return make("li.turn", make("h4", `Step ${++turn}`), text && prose(text), calls.map(toolCall));
    }
    const heading = make("summary", role === "tool" ? "Result" : "Told to the model");
    const folded = make("details", heading, role === "tool" ? code(text) : prose(text));
    return make("li", set(folded, { open: role === "tool" && text.length < 1500 }));
  };
  return make("ol.steps", steps.map(step));
}

function changes(files) {
  const file = ({ path, kind, diff: text }) => {
    const heading = make("summary", make("b", path), ` ${kind}`);
    return set(make("details.file", heading, text && diff(text, path)), { open: text.length < 20000 });
  };
  return files.length ? files.map(file) : note("No file was changed.");
}

const TABS = {
  read: {
    name: "What was graded",
    has: (answer) => answer.read !== undefined,
    draw: ({ read, language, reply }, rivals) => {
      if (!read) return [note(reply ? "No answer was found in this reply:" : "The reply is empty."), prose(reply)];
      if (!language) return make("div.prose", read);
      for (const { who, answer } of rivals) {
        const marked = answer?.read && compared(read, language, answer.read, who.label);
        if (marked) return marked;
      }
      return code(read, language);
    },
  },
  changes: { name: "Diff", has: (answer) => answer.changes, draw: (answer) => changes(answer.changes) },
  steps: { name: "Transcript", has: (answer) => answer.steps?.length, draw: (answer) => transcript(answer.steps) },
  reply: { name: "Raw reply", has: (answer) => answer.reply, draw: (answer) => prose(answer.reply) },
};

function answerBody(answer, tab, rivals) {
  if (!answer) return note("Not asked: the run ended, or left this task out.");
  if (answer.fault && answer.reply === undefined) return note(`No answer arrived: ${answer.fault}`);
  const shown = [tab, ...Object.values(TABS)].find((each) => each?.has(answer));
  if (answer.reply === undefined) return note("The answer is no longer saved.");
  if (!shown) return note("Nothing was said, and no file was changed.");
  return [shown !== tab && note(`${shown.name}, since this answer has nothing under "${tab.name}".`), shown.draw(answer, rivals)];
}

function answerCard({ who, score, isBaseline, trials, answer }, tab, link, rivals) {
  const tally = new Map();
  for (const verdict of answer?.verdicts ?? []) if (verdict) tally.set(verdict, (tally.get(verdict) ?? 0) + 1);
  const facts = [...[...tally].map(([verdict, n]) => `${n} ${verdict}`), ...(answer?.facts ?? []), ...who.notes];
  const trial = (each) =>
    link(`a.chip.${missed(each) ? "bad" : each.fault ? "none" : "good"}`, { trial: each.trial }, each === answer, `${each.trial}`);
  const unit = overview.allOrNothing ? "% solved" : ` points${trials.length > 1 ? " on average" : ""}`;
  const head = make(
    "div.head",
    make(
      "h3",
      who.label,
      isBaseline && make("small", "baseline"),
      make(`.chip.${tone(score)}`, score === null ? "no score" : `${points(score)}${unit}`),
    ),
    trials.length > 1 && make("div.trials", "Trial", trials.map(trial)),
    answer && strip(answer.verdicts),
    make("small", facts.join(" \u00b7 ")),
    answer?.fault && answer.reply !== undefined && make("small", `Not judged: ${answer.fault}`),
  );
  return make("article.card", head, set(make("div.body", answerBody(answer, tab, rivals)), { tabIndex: 0 }));
}

/** `places` are the contestants to show. `link(kind, changes, isCurrent, text)` makes a link to another view. */
function drawTask(entry, page, places, baseline, state, link) {
  const columns = places.map((place) => {
    const who = overview.contestants[place];
    // A page stays as it is when someone joins who has not answered its task.
    const trials = page.answers[who.id] ?? [];
    const answer = chosenTrial(trials, state);
    return { who, trials, answer, score: entry.scores[place], isBaseline: place === baseline };
  });
  const fits = ({ answer }) => answer.verdicts.includes(state.verdict);
  const failing = columns
    .filter(({ answer }) => answer && missed(answer))
    .sort((a, b) => a.isBaseline - b.isBaseline || a.who.earlier - b.who.earlier || a.score - b.score)
    .sort((a, b) => fits(b) - fits(a));
  const tabs = Object.keys(TABS).filter((key) => columns.some(({ answer }) => answer && TABS[key].has(answer)));
  const tab = tabs.includes(state.tab) ? state.tab : tabs[0];
  const tabLinks = tabs.map((key) => link("a", { tab: key }, key === tab, TABS[key].name));
  // Each answer is set against the first column, which is the baseline if there is one, and that against the worst.
  const rivals = (column) => (column === columns[0] ? failing.filter((each) => each !== column) : [columns[0]]);
  return [
    failing.map((column, place) => failureCard(column, place, state.verdict)),
    make("div.bar", make("h2", "Answers"), make("nav.tabs", tabLinks)),
    columns.length
      ? make("div.answers", columns.map((column) => answerCard(column, TABS[tab], link, rivals(column))))
      : note("Nobody has been graded on this suite yet."),
    set(make("div.bar", make("h2", "Prompt")), { id: "prompt" }),
    make("div.card.prompt", prose(page.prompt)),
  ];
}
