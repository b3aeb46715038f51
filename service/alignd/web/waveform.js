// The waveform and the overview below it: which stretch is in view, and how it is moved.
import { byId, clock } from "./dom.js";
import { isDoubt } from "./marks.js";
import { Painter } from "./painter.js";

const [LABEL_HEIGHT, PHONE_HEIGHT, RULER_HEIGHT] = [28, 22, 22];
// The first view is close enough to read most labels.
const PIXELS_PER_SECOND = { words: 110, phones: 260 };
const SHORTEST_SPAN = 0.5;

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export class Waveform {
  canvas = byId("waveform");
  duration = 0;

  // `onPick` gets the time that was clicked, and whether that was in the lane of phones.
  constructor(onPick) {
    const { canvas } = this;
    const timeAt = (event) => this.start + (event.offsetX / canvas.clientWidth) * this.span;
    const isOnPhones = ({ offsetY }) => offsetY >= LABEL_HEIGHT && offsetY < LABEL_HEIGHT + this.phoneHeight;
    let grip = null;
    canvas.onpointerdown = (event) => {
      grip = { x: event.clientX, start: this.start, moved: false };
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      if (!grip || !(grip.moved ||= Math.abs(event.clientX - grip.x) > 4)) return;
      this.view(grip.start - ((event.clientX - grip.x) / canvas.clientWidth) * this.span);
    };
    canvas.onpointerup = (event) => grip && !grip.moved && onPick(timeAt(event), isOnPhones(event));
    canvas.onlostpointercapture = () => (grip = null);
    canvas.onwheel = (event) => {
      const sideways = event.shiftKey ? event.deltaX || event.deltaY : event.deltaX;
      if (event.ctrlKey) this.zoom(1.005 ** clamp(event.deltaY, -100, 100), timeAt(event));
      else if (sideways) this.view(this.start + (sideways / canvas.clientWidth) * this.span);
      else return;
      event.preventDefault();
    };
    byId("scroll").oninput = (event) => this.view(event.target.value - this.span / 2);
    byId("scroll").onkeydown = (event) => {
      const pages = { ArrowLeft: -0.5, ArrowRight: 0.5 }[event.key];
      if (!pages) return;
      event.preventDefault();
      this.view(this.start + pages * this.span);
    };
    byId("zoom-in").onclick = () => this.zoom(0.5);
    byId("zoom-out").onclick = () => this.zoom(2);
    new ResizeObserver(() => this.repaint(true)).observe(canvas);
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.repaint(true);
  }

  show(marks, timed, duration) {
    const pins = [...new Set(marks.filter((mark) => mark.kind === "missing").map((mark) => mark.at))];
    Object.assign(this, { timed, pins, duration, peaks: [], current: null, playhead: 0, isOverviewStale: true });
    const hasPhones = timed.some((mark) => mark.phones?.length);
    this.phoneHeight = hasPhones ? PHONE_HEIGHT : 0;
    byId("scroll").max = duration;
    this.view(0, (this.canvas.clientWidth || innerWidth) / PIXELS_PER_SECOND[hasPhones ? "phones" : "words"]);
  }

  setPeaks(peaks) {
    this.peaks = peaks;
    this.repaint(true);
  }

  // Moves the playhead, and turns the page if it is out of view.
  follow(time, current, currentPhone) {
    Object.assign(this, { playhead: time, current, currentPhone });
    this.view(this.isInView(time) ? this.start : time - this.span / 10);
  }

  isInView(time) {
    return time >= this.start && time <= this.start + this.span;
  }

  // By default it closes in on the current word, if that is in view.
  zoom(factor, anchor = this.isInView(this.current?.at) ? this.current.at : this.start + this.span / 2) {
    const span = clamp(this.span * factor, SHORTEST_SPAN, this.duration);
    this.view(anchor - ((anchor - this.start) * span) / this.span, span);
  }

  view(start, span = this.span) {
    this.span = Math.min(span, this.duration);
    this.start = clamp(start, 0, this.duration - this.span);
    this.repaint();
  }

  repaint(withOverview = false) {
    this.isOverviewStale ||= withOverview;
    this.frame ||= requestAnimationFrame(() => {
      this.frame = null;
      if (this.duration && this.canvas.clientWidth) this.paint();
    });
  }

  paint() {
    const { start, span, duration, peaks, timed } = this;
    const painter = new Painter(this.canvas, start, span);
    const bottom = painter.height - RULER_HEIGHT;
    painter.words(timed, this.current, LABEL_HEIGHT, bottom);
    painter.phones(timed, this.currentPhone, LABEL_HEIGHT + 1, PHONE_HEIGHT - 1, bottom);
    const top = LABEL_HEIGHT + this.phoneHeight;
    painter.wave(peaks, timed, top + 6, bottom - top - 12);
    painter.pins(this.pins, bottom);
    painter.ruler(bottom);
    if (this.playhead) painter.box("accent", painter.x(this.playhead) - 1, 0, 2, bottom);

    Object.assign(byId("window").style, { left: `${(100 * start) / duration}%`, width: `${(100 * span) / duration}%` });
    byId("scroll").value = start + span / 2;
    byId("scroll").ariaValueText = `${clock(start)} to ${clock(start + span)}`;
    if (!this.isOverviewStale) return;
    const overview = new Painter(byId("overview"), 0, duration);
    overview.wave(peaks, timed, 3, overview.height - 6);
    overview.highlight(timed.filter((mark) => isDoubt(mark) && overview.x(mark.end) - overview.x(mark.start) < 3));
    overview.pins(this.pins, overview.height);
    this.isOverviewStale = false;
  }
}
