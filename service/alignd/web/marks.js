// A result as marks: its words and its unmatched speech, each with a kind that chooses its look.
import { clock, percent } from "./dom.js";

export const gradeOf = ({ confidence }) => (confidence >= 0.8 ? "sure" : confidence >= 0.5 ? "unsure" : "doubtful");
const kindOf = (word) => (word.status === "aligned" ? gradeOf(word) : word.status);

// In reading order. Each has its `line`, and `at`: its start or, if it has none, where it would have been.
export function marksOf({ words, segments, unmatched }) {
  const marks = [];
  let [next, nextUnmatched, reached] = [0, 0, 0];
  function addUnmatched(before, line) {
    for (; unmatched[nextUnmatched]?.start < before; nextUnmatched++) {
      const { start, end, heard } = unmatched[nextUnmatched];
      marks.push({ text: heard || "…", start, end, at: start, kind: "unmatched", line, spaced: true });
      reached = end;
    }
  }
  for (const segment of segments) {
    // Speech between two lines gets a line of its own.
    if (segment.start !== null) addUnmatched(segment.start, {});
    // Words are exactly as typed, so a line's are those that it takes to spell it.
    for (let position = 0, found; next < words.length; next++) {
      const word = words[next];
      if ((found = segment.text.indexOf(word.text, position)) < 0) break;
      if (word.start !== null) addUnmatched(word.start, segment);
      marks.push({ ...word, at: word.start ?? reached, kind: kindOf(word), line: segment, spaced: found > position });
      position = found + word.text.length;
      reached = word.end ?? reached;
    }
  }
  addUnmatched(Infinity, {});
  return marks;
}

export const isDoubt = (mark) => mark.kind !== "sure" && mark.kind !== "silent";

// Of marks that have times, or of a word's phones, the first that ends after `time`.
export function firstAfter(timed, time) {
  let [low, high] = [0, timed.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (timed[middle].end > time) high = middle;
    else low = middle + 1;
  }
  return low;
}

export function markAt(timed, time) {
  const mark = timed[firstAfter(timed, time)];
  return mark?.start <= time ? mark : null;
}

export function describe(mark) {
  const verdicts = {
    missing: "not found in the audio",
    silent: "not spoken",
    unmatched: "heard, but not in the text",
    estimated: "its times are estimated",
  };
  const parts = [
    `“${mark.text}”`,
    mark.spoken && `read as “${mark.spoken}”`,
    mark.start !== null && `${clock(mark.start, 2)} to ${clock(mark.end, 2)}`,
    verdicts[mark.kind] ?? `confidence ${percent(mark.confidence)}`,
    mark.guessed && "its pronunciation is guessed from its spelling",
  ];
  return parts.filter(Boolean).join(" · ");
}
