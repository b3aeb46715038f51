// The transcript as rows of words. It is one stop for the Tab key, and arrow keys move within it.
import { breathe, byId, clock, element } from "./dom.js";

// A long line goes on in further rows, so that those out of sight need not be laid out.
const WORDS_PER_ROW = 80;
const WORDS_AT_ONCE = 1000;

export class Transcript {
  box = byId("transcript");

  // `onChoose` gets a mark, and whether to play it. `onMend` gets a line, and what it should say.
  constructor(onChoose, onMend) {
    this.onMend = onMend;
    this.box.ondblclick = ({ target }) => target.mark && this.edit(target.mark);
    byId("mend").onclick = () => this.edit(this.current ?? this.marks[0]);
    this.box.onclick = ({ target }) => target.mark && onChoose(target.mark, true);
    this.box.onkeydown = (event) => {
      const { mark } = event.target;
      if (!mark || event.altKey || event.ctrlKey || event.metaKey) return;
      if (event.key === "F2") return this.edit(mark);
      const plays = event.key === "Enter" || event.key === " ";
      const next = plays ? mark : this.neighbour(mark, event.key);
      if (!next) return;
      event.preventDefault();
      onChoose(next, plays);
      next.node.focus();
    };
  }

  async show(marks) {
    Object.assign(this, { marks, current: null, stop: marks[0] });
    this.box.replaceChildren();
    this.box.scrollTop = 0;
    let [words, count, speaker] = [null, 0, null];
    for (const [index, mark] of marks.entries()) {
      if (index % WORDS_AT_ONCE === WORDS_AT_ONCE - 1) await breathe();
      if (marks !== this.marks) return;
      const previous = marks[index - 1];
      if (mark.line !== previous?.line || (++count >= WORDS_PER_ROW && (mark.spaced || count > 2 * WORDS_PER_ROW))) {
        const start = mark.line === previous?.line ? mark.start : (mark.line.start ?? mark.start);
        [words, count] = [element("div", { dir: "auto" }), 0];
        const time = element("span", {}, [start === null ? "" : clock(start, 1)]);
        this.box.append(element("div", { className: "row" }, [time, words]));
      } else if (mark.spaced || previous.kind === "unmatched") {
        words.append(" ");
      }
      if (mark.speaker && mark.speaker !== speaker && mark.kind !== "silent") {
        speaker = mark.speaker;
        words.append(element("strong", { className: "speaker" }, [speaker]));
      }
      const properties = { className: `word ${mark.kind}`, role: "button", tabIndex: index ? -1 : 0, mark };
      Object.assign(mark, { index, node: element("span", properties, [mark.text]) });
      if (mark.guessed) mark.node.classList.add("guessed");
      words.append(mark.node);
    }
  }

  // Opens the mark's line for typing. Speech that no line has is offered at the end of the line before it.
  edit(mark) {
    const isLine = (each) => each.line.text !== undefined;
    const owner = this.marks.findLast((each) => each.index <= mark.index && isLine(each)) ?? this.marks.find(isLine);
    const { line } = owner;
    const area = element("textarea", { value: line.text, ariaLabel: "The line to mend", dir: "auto", rows: 3 });
    let [start, end] = [mark.offset, mark.offset + mark.text.length];
    if (mark.kind === "unmatched") {
      const before = this.marks.findLast((each) => each.index < mark.index && each.line === line && "offset" in each);
      start = before ? before.offset + before.text.length : 0;
      area.setRangeText(before ? ` ${mark.part.heard}` : `${mark.part.heard} `, start, start, "select");
      [start, end] = [area.selectionStart + Boolean(before), area.selectionEnd - !before];
    }
    const close = () => {
      editor.remove();
      mark.node.focus();
    };
    const buttons = [
      element("button", { className: "primary" }, ["Align again"]),
      element("button", { type: "button", onclick: close }, ["Keep as it was"]),
    ];
    const editor = element("form", { className: "editor" }, [area, element("div", { className: "buttons" }, buttons)]);
    editor.onsubmit = (event) => {
      event.preventDefault();
      if (area.value === line.text) close();
      else this.onMend(line, area.value);
    };
    area.onkeydown = (event) => {
      if (event.key === "Escape") close();
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      editor.requestSubmit();
    };
    this.box.querySelector(".editor")?.remove();
    mark.node.closest(".row").after(editor);
    area.setSelectionRange(start, end);
    area.focus();
    editor.scrollIntoView({ block: "nearest" });
  }

  neighbour({ index, line }, key) {
    const { marks } = this;
    if (key === "ArrowDown") return marks.find((mark) => mark.index > index && mark.line !== line);
    if (key === "ArrowUp") {
      const above = marks.findLast((mark) => mark.index < index && mark.line !== line);
      return marks.find((mark) => mark.line === above?.line);
    }
    return marks[{ ArrowLeft: index - 1, ArrowRight: index + 1, Home: 0, End: marks.length - 1 }[key]];
  }

  // Scrolls only the transcript, so that the page stays where the reader put it.
  highlight(mark) {
    if (mark === this.current || !mark.node) return;
    this.current?.node.classList.remove("current");
    this.stop.node.tabIndex = -1;
    this.current = this.stop = mark;
    mark.node.classList.add("current");
    mark.node.tabIndex = 0;
    this.reveal(mark);
    // The rows that came into sight now have their true heights.
    requestAnimationFrame(() => requestAnimationFrame(() => mark === this.current && this.reveal(mark)));
  }

  reveal(mark) {
    const [word, box] = [mark.node, this.box].map((node) => node.getBoundingClientRect());
    if (word.top < box.top || word.bottom > box.bottom) this.box.scrollTop += word.top - box.top - box.height / 3;
  }
}
