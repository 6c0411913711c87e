// Code beside much the same code: the lines that differ are marked, and the rest is folded.

const [LEAST_ALIKE, CONTEXT, MOST_PAIRS] = [0.6, 2, 1e6];

/** For each of `ours`, its place in `theirs` or -1, by a longest common subsequence. */
function matched(ours, theirs) {
  const longest = Array.from({ length: ours.length + 1 }, () => new Uint16Array(theirs.length + 1));
  for (let i = ours.length; i--; ) {
    for (let j = theirs.length; j--; ) {
      longest[i][j] = ours[i] === theirs[j] ? longest[i + 1][j + 1] + 1 : Math.max(longest[i + 1][j], longest[i][j + 1]);
    }
  }
  let j = 0;
  return ours.map((line, i) => {
    while (j < theirs.length && line !== theirs[j] && longest[i][j + 1] > longest[i + 1][j]) j++;
    return line === theirs[j] ? j++ : -1;
  });
}

/** Highlighted as a whole, since a string or a comment may span lines. */
function highlightedLines(text, language) {
  const lines = [[]];
  for (const part of highlighted(text, language)) {
    (part.textContent ?? part).split("\n").forEach((piece, i) => {
      if (i) lines.push([]);
      lines.at(-1).push(part.className ? make(`.${part.className}`, piece) : piece);
    });
  }
  return lines;
}

/** Null if `text` and the `other`, which is by `name`, are the same, too unlike or too long to compare. */
function compared(text, language, other, name) {
  [text, other] = [text, other].map((each) => each.replaceAll("\r\n", "\n").trimEnd());
  const [ours, theirs] = [text, other].map((each) => each.split("\n"));
  if (text === other || ours.length * theirs.length > MOST_PAIRS) return null;
  const places = matched(ours, theirs);
  const filled = (lines) => lines.filter((line) => line.trim()).length;
  const shared = filled(ours.filter((_, i) => places[i] >= 0));
  if (shared < LEAST_ALIKE * Math.max(filled(ours), filled(theirs))) return null;

  let next = 0;
  const changes = new Set();
  const lines = highlightedLines(text, language).map((parts, i) => {
    if (places[i] !== next) changes.add(i); // Also where only the other has lines.
    if (places[i] >= 0) {
      next = places[i] + 1;
      return make("div", parts);
    }
    const isReplaced = next < (places.find((place, k) => k > i && place >= 0) ?? theirs.length);
    return make("div.differs", isReplaced ? contrasted(ours[i], theirs[next++]) : parts);
  });
  if (next < theirs.length) changes.add(ours.length - 1);

  const runs = [];
  lines.forEach((line, i) => {
    const isNear = [...changes].some((change) => Math.abs(change - i) <= CONTEXT);
    if (runs.at(-1)?.isNear !== isNear) runs.push({ isNear, lines: [] });
    runs.at(-1).lines.push(line);
  });
  const draw = ({ isNear, lines }) =>
    isNear || lines.length <= CONTEXT
      ? make("pre", lines)
      : make("details", make("summary", `${count(lines.length, "line")} in common`), make("pre", lines));
  const own = places.filter((place) => place < 0).length;
  const words = own ? `Marked: ${count(own, "line")} that ${name} does not have.` : `The same as ${name}, with lines left out.`;
  return make("div.compared", make("p.note", words), runs.map(draw));
}
