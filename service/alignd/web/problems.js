// The list of what is wrong with an alignment, worst first.
import { byId, clock, element, percent } from "./dom.js";
import { timeOf } from "./marks.js";

const MOST_LISTED = 200;
const WORDS_PER_SECOND = 2.5;
const KINDS = {
  missing: "missing",
  unmatched: "unmatched",
  doubtful: "doubtful",
  unsure: "doubtful",
  estimated: "doubtful",
};

// Neighbouring marks of one kind are one problem. Text and speech that have no partner come before any doubt.
function problemsOf(marks) {
  const problems = [];
  let open = null;
  for (const mark of marks.filter(({ kind }) => kind !== "silent")) {
    const kind = KINDS[mark.kind];
    if (kind !== open?.kind) open = kind && problems[problems.push({ kind, marks: [], words: 0 }) - 1];
    if (!open) continue;
    open.marks.push(mark);
    open.words +=
      kind === "unmatched" ? WORDS_PER_SECOND * (mark.end - mark.start) : kind === "missing" ? 1 : 1 - mark.confidence;
  }
  return problems.sort((a, b) => (a.kind === "doubtful") - (b.kind === "doubtful") || b.words - a.words);
}

function title({ kind, marks, words }) {
  if (kind === "unmatched") return `${(words / WORDS_PER_SECOND).toFixed(1)} s not in the text`;
  if (kind === "missing") return `${marks.length} word${marks.length > 1 ? "s" : ""} not in the audio`;
  return `confidence ${percent(1 - words / marks.length)}`;
}

export class Problems {
  list = byId("problems");

  // `onChoose` gets a problem's marks.
  constructor(onChoose) {
    this.onChoose = onChoose;
    byId("next-doubt").onclick = () => this.choose((this.index + 1) % this.problems.length);
  }

  show(marks) {
    const problems = problemsOf(marks);
    Object.assign(this, { problems, index: -1 });
    const item = (problem, index) =>
      element("li", {}, [
        element("button", { className: problem.kind, onclick: () => this.choose(index) }, [
          element("strong", {}, [title(problem)]),
          element("span", { className: "hint" }, [clock(timeOf(problem.marks[0]), 1)]),
          element("span", { dir: "auto" }, [
            problem.marks
              .slice(0, 20)
              .map((mark) => mark.text)
              .join(" "),
          ]),
        ]),
      ]);
    this.list.replaceChildren(...problems.slice(0, MOST_LISTED).map(item));
    const count =
      problems.length > MOST_LISTED ? `the worst ${MOST_LISTED} of ${problems.length}` : problems.length || "none";
    byId("problem-count").textContent = count;
    byId("next-doubt").disabled = !problems.length;
  }

  choose(index) {
    this.index = index;
    for (const [place, item] of [...this.list.children].entries()) item.firstChild.ariaCurrent = place === index;
    this.onChoose(this.problems[index].marks);
  }
}
