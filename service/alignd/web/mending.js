// Puts a line that the user has corrected back into the transcript's file, and leaves the rest of that as it was.

// What may lie between a line's words in a file: space, tags, and the line breaks of ASS and SBV.
const GAP = /\s+|<[^>]*>|\{[^}]*\}|\\[Nnh]|\[br\]/y;
const wordsOf = (text) =>
  [...text.matchAll(/\S+/g)].map(({ 0: word, index }) => ({ word, start: index, end: index + word.length }));

async function decoded(file) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  return new TextDecoder({ 0xff: "utf-16le", 0xfe: "utf-16be" }[bytes[0]]).decode(bytes);
}

// Where each of the words starts, in the first place from `from` that has them all.
function find(source, words, from) {
  for (let first = from; words.length && (first = source.indexOf(words[0].word, first)) >= 0; first++) {
    if (/\w/.test(source[first - 1] ?? "") && source[first - 2] !== "\\") continue;
    const starts = [];
    let at = first;
    for (const { word } of words) {
      for (GAP.lastIndex = at; !source.startsWith(word, at) && GAP.test(source);) at = GAP.lastIndex;
      if (!source.startsWith(word, at)) break;
      starts.push(at);
      at += word.length;
    }
    if (starts.length === words.length && !/^(\w|:\d)/.test(source.slice(at, at + 2))) return starts;
  }
  return null;
}

function placeOf(source, segments, line) {
  // These files need not have their lines in the order of speech, so only a line that comes once is certain.
  if (/^\s*(File type|<(\?xml|tt\b))/.test(source)) {
    const starts = find(source, wordsOf(line.text), 0);
    return starts && !find(source, wordsOf(line.text), starts[0] + 1) ? starts : null;
  }
  let from = 0;
  for (const segment of segments) {
    const words = wordsOf(segment.text);
    const starts = find(source, words, from);
    if (segment === line) return starts;
    if (starts) from = starts.at(-1) + words.at(-1).word.length;
  }
}

function escaped(source, text) {
  if (/^\s*File type/.test(source)) return text.replaceAll('"', '""');
  if (/^\s*(WEBVTT|<(\?xml|tt\b))/.test(source)) text = text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
  return /^\s*\[Script Info/i.test(source) ? text.replaceAll("\n", "\\N") : text.replace(/\n\s*\n/g, "\n");
}

// The whole transcript with `text` in place of `line`. If the file does not show where that is, it becomes plain lines.
export async function mended(file, segments, line, text) {
  const source = await decoded(file);
  const isOpaque = /^\s*(\{\s*"|\[\s*\{)/.test(source) || /[\0\ufffd]/.test(source);
  const starts = !isOpaque && placeOf(source, segments, line);
  if (!starts) {
    const labelled = (speaker, words) => (!speaker || words.includes(speaker) ? words : `${speaker}: ${words}`);
    const lines = segments.map((each) =>
      labelled(each.speaker, each === line ? text : each.text).replaceAll("\n", " "),
    );
    return { transcript: lines.join("\n"), isPlain: true };
  }
  // Only the words that changed are replaced, so that the tags among the others stay.
  const [old, words] = [line.text, wordsOf(line.text)];
  let [same, sameEnd] = [0, 0];
  while (same < old.length && old[same] === text[same]) same++;
  while (sameEnd < Math.min(old.length, text.length) - same && old.at(-1 - sameEnd) === text.at(-1 - sameEnd))
    sameEnd++;
  const first = Math.max(
    words.findLastIndex((word) => word.start <= same),
    0,
  );
  const after = words.findIndex((word, index) => index >= first && word.end >= old.length - sameEnd);
  const last = after < 0 ? words.length - 1 : after;
  const middle = text.slice(
    first ? words[first].start : 0,
    after < 0 ? undefined : text.length - old.length + words[last].end,
  );
  const rest = source.slice(starts[last] + words[last].word.length);
  return { transcript: source.slice(0, starts[first]) + escaped(source, middle) + rest, isPlain: false };
}
