// The transcript as rows of words. It is one stop for the Tab key, and arrow keys move within it.
import { byId, clock, element } from "./dom.js";

export class Transcript {
  box = byId("transcript");

  // `onChoose` gets a mark, and whether to play it.
  constructor(onChoose) {
    this.box.onclick = ({ target }) => target.mark && onChoose(target.mark, true);
    this.box.onkeydown = (event) => {
      const { mark } = event.target;
      if (!mark || event.altKey || event.ctrlKey || event.metaKey) return;
      const plays = event.key === "Enter" || event.key === " ";
      const next = plays ? mark : this.neighbour(mark, event.key);
      if (!next) return;
      event.preventDefault();
      onChoose(next, plays);
      next.node.focus();
    };
  }

  show(marks) {
    Object.assign(this, { marks, current: null, stop: marks[0] });
    const rows = document.createDocumentFragment();
    let words;
    for (const [index, mark] of marks.entries()) {
      const previous = marks[index - 1];
      if (mark.line !== previous?.line) {
        const start = mark.line.start ?? mark.start;
        words = element("div", { dir: "auto" });
        const time = element("span", {}, [start === null ? "" : clock(start, 1)]);
        rows.append(element("div", { className: "row" }, [time, words]));
      } else if (mark.spaced || previous.kind === "unmatched") {
        words.append(" ");
      }
      const properties = { className: `word ${mark.kind}`, role: "button", tabIndex: index ? -1 : 0, mark };
      Object.assign(mark, { index, node: element("span", properties, [mark.text]) });
      if (mark.guessed) mark.node.classList.add("guessed");
      words.append(mark.node);
    }
    this.box.replaceChildren(rows);
    this.box.scrollTop = 0;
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
    if (mark === this.current) return;
    this.current?.node.classList.remove("current");
    this.stop.node.tabIndex = -1;
    this.current = this.stop = mark;
    mark.node.classList.add("current");
    mark.node.tabIndex = 0;
    const [word, box] = [mark.node, this.box].map((node) => node.getBoundingClientRect());
    if (word.top < box.top || word.bottom > box.bottom) this.box.scrollTop += word.top - box.top - box.height / 3;
  }
}
