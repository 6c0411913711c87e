"use strict";
// Text to elements. Nothing here, or elsewhere in the page, parses text as HTML.

// Control and direction characters would hide or reorder what a model wrote.
const UNSEEN = /\r(?!\n)|[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069\ufeff]/g;
const spelled = (text) => text.replace(UNSEEN, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** `kind` is a tag and its classes, as in "p.note". Children that are empty or false are left out. */
function make(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const element = document.createElement(tag || "span");
  if (classes.length) element.className = classes.join(" ");
  for (const child of children.flat(Infinity)) {
    if (child) element.append(typeof child === "string" ? spelled(child) : child);
  }
  return element;
}

const set = Object.assign;
const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** Only a perfect score shows as 100, and only nothing as 0. */
function points(score) {
  if (score === null) return "-";
  return String(score > 0 && score < 1 ? Math.min(99, Math.max(1, Math.round(score * 100))) : score * 100);
}

const QUOTED = /"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?/.source;
const grammar = (comment, string, keywords, definers) =>
  new RegExp(
    `(?<comment>${comment.source})|(?<string>${string.source}|${QUOTED})` +
      `|\\b(?<keyword>${keywords.replaceAll(" ", "|")})\\b` +
      `|(?<=\\b(?:${definers}) )(?<name>\\w+)|\\b(?<number>\\d[\\w.]*)`,
    "g",
  );
const GRAMMARS = {
  python: grammar(
    /#.*/,
    /"""[^]*?(?:"""|$)|'''[^]*?(?:'''|$)/,
    "False None True and as assert async await break class continue def del elif else except finally for " +
      "from global if import in is lambda nonlocal not or pass raise return try while with yield",
    "def|class",
  ),
  javascript: grammar(
    /\/\/.*|\/\*[^]*?(?:\*\/|$)/,
    /`(?:\\[^]|[^`\\])*`?/,
    "async await break case catch class const continue default delete do else export extends false finally " +
      "for function if import in instanceof let new null of return switch this throw true try typeof " +
      "undefined var while yield",
    "function|class",
  ),
};
const ALIASES = new Map([["py", "python"], ["js", "javascript"], ["json", "javascript"]]);

function highlighted(text, language) {
  language = ALIASES.get(language) ?? language;
  if (!Object.hasOwn(GRAMMARS, language)) return [text];
  const parts = [];
  let end = 0;
  for (const match of text.matchAll(GRAMMARS[language])) {
    const kind = Object.keys(match.groups).find((name) => match.groups[name] !== undefined);
    parts.push(text.slice(end, match.index), make(`.${kind}`, match[0]));
    end = match.index + match[0].length;
  }
  return [...parts, text.slice(end)];
}

const code = (text, language) => make("pre", highlighted(text, language));

/** Character for character as it was written, with fenced and inline code set off. */
function prose(text) {
  const parts = [];
  const inline = (words) => words.split(/(`[^`\n]+`)/).map((part, i) => (i % 2 ? make("code", part) : part));
  let end = 0;
  for (const match of text.matchAll(/^(`{3,})(\w*)[ \r]*\n([^]*?)(^\1[ \r]*$\n?|(?![^]))/gm)) {
    const [whole, fence, language, body, closing] = match;
    const inside = [make(".comment", fence, language, "\n"), highlighted(body, language), make(".comment", closing)];
    parts.push(inline(text.slice(end, match.index)), make("pre", inside));
    end = match.index + whole.length;
  }
  return make("div.prose", parts, inline(text.slice(end)));
}

/** `text`, with a mark on the part in which it differs from `other`, if they have much in common. */
function contrasted(text, other) {
  const [lines, others] = [text, other].map((each) => each.split("\n"));
  if (lines.length > 1 || others.length > 1) {
    const shared = new Set(others);
    return lines.map((line, i) => [i > 0 && "\n", shared.has(line) ? line : contrasted(line, others[i] ?? "")]);
  }
  const [ours, theirs] = [text, other].map((each) => each.match(/[\w.]+|[^]/gu) ?? []);
  const most = Math.min(ours.length, theirs.length);
  let [head, tail] = [0, 0];
  while (head < most && ours[head] === theirs[head]) head++;
  while (head + tail < most && ours.at(-1 - tail) === theirs.at(-1 - tail)) tail++;
  const same = ours.length === theirs.length ? ours.filter((word, i) => word === theirs[i]).length : head + tail;
  if (same * 2 < Math.max(ours.length, theirs.length)) return [text];
  const end = ours.length - tail;
  const middle = ours.slice(head, end);
  // Where they line up, each single difference is marked.
  const marked =
    ours.length === theirs.length
      ? middle.map((word, i) => (word === theirs[head + i] ? word : make("mark", word)))
      : make("mark", middle.join(""));
  return [ours.slice(0, head).join(""), marked, ours.slice(end).join("")];
}

function diff(text, path) {
  const kinds = { "+": ".added", "-": ".removed", "@": ".comment" };
  const line = (each) => make(`div${kinds[each[0]] ?? ""}`, highlighted(each, path.split(".").at(-1)));
  return make("pre.diff", text.split("\n").map(line));
}
