// Keeps the sound, the waveform, the transcript and the problems at the same word.
import { byId, clock } from "./dom.js";
import { describe, lanesOf, markAt, marksOf, timeOf } from "./marks.js";
import { Moves } from "./moves.js";
import { PhoneList } from "./phones.js";
import { Player } from "./player.js";
import { Problems } from "./problems.js";
import { Transcript } from "./transcript.js";
import { Waveform } from "./waveform.js";

export class Viewer {
  player = new Player();
  phones = new PhoneList((mark, phone) => this.choose(mark, true, phone));
  problems = new Problems((marks) => this.choose(marks[0], true, null, marks.at(-1).end));
  transcript = new Transcript(
    (mark, plays) => this.choose(mark, plays),
    (line, words) => this.onMend(this.result.segments, line, words),
  );
  waveform = new Waveform(
    (time, mark, phone) => (mark ? this.choose(mark, true, phone) : this.seek(time)),
    (mark, edge) => this.grab(mark, edge),
  );

  // `onError` gets what could not be done, `onMend` a corrected line, and `onMove` all the moves so far.
  constructor(listeners) {
    Object.assign(this, listeners);
    byId("play").onclick = () =>
      this.player.turn ? this.pause() : this.play(this.position, this.result.duration, true);
    byId("undo").onclick = () => {
      this.moves.undo();
      this.moved();
    };
    for (const edge of ["start", "end"]) {
      byId(`chosen-${edge}`).onchange = ({ target }) => {
        const move = this.grab(this.chosen.mark, (this.chosen.phone ?? this.chosen.mark)[edge]);
        if (target.value) move.to(target.valueAsNumber);
        move.finish();
      };
    }
  }

  // `wav` is the promise of the sound.
  async show(result, wav, moves) {
    const marks = marksOf(result);
    const lanes = lanesOf(marks);
    Object.assign(this, {
      result,
      wav,
      marks,
      lanes,
      moves: new Moves(result, marks, lanes),
      position: 0,
      chosen: null,
    });
    const lost = this.moves.repeat(moves);
    if (lost)
      this.onError(
        new Error(`The times have changed under ${lost} of the boundaries that you moved, so those moves are gone.`),
      );
    this.player.load(wav.catch(() => null));
    this.waveform.show(marks, lanes, result.duration);
    this.problems.show(marks);
    this.showChosen();
    this.showPosition();
    this.drawPeaks(wav);
    await this.transcript.show(marks);
  }

  async drawPeaks(wav) {
    const { lanes, waveform } = this;
    waveform.canvas.ariaBusy = "true";
    try {
      const peaks = await (await wav).peaks();
      if (lanes === this.lanes) waveform.setPeaks(peaks);
    } catch (error) {
      if (lanes === this.lanes) this.onError(new Error(`The recording cannot be played or drawn: ${error.message}`));
    }
    if (lanes === this.lanes) waveform.canvas.ariaBusy = "false";
  }

  choose(mark, plays, phone = null, end = (phone ?? mark).end) {
    const start = phone?.start ?? timeOf(mark);
    this.pause();
    Object.assign(this, { chosen: { mark, phone }, position: start });
    this.transcript.highlight(mark);
    this.waveform.choose(mark, phone, start, end ?? start);
    this.showChosen();
    this.showPosition();
    if (plays && mark.start !== null) this.play(start, end, false);
  }

  goTo(time) {
    const mark = time !== null && this.marks.find((each) => each.end > time);
    if (mark) this.choose(mark, false);
  }

  showChosen() {
    const { mark, phone } = this.chosen ?? {};
    this.phones.show(mark, phone);
    byId("chosen").textContent = mark
      ? describe(mark)
      : "Click a word to hear it. Drag its edge in the waveform to move it.";
    byId("edges").hidden = mark?.start == null;
    for (const edge of ["start", "end"]) byId(`chosen-${edge}`).value = (phone ?? mark)?.[edge]?.toFixed(3) ?? "";
    byId("undo").disabled = !this.moves.made.length;
  }

  grab(mark, edge) {
    const move = this.moves.begin(mark, edge);
    if (mark !== this.chosen?.mark) this.choose(mark, false);
    return {
      to: (time) => (move.to(time), this.waveform.repaint()),
      finish: () => (move.finish(), this.moved()),
    };
  }

  moved() {
    this.phones.show(null);
    this.showChosen();
    this.waveform.repaint(true);
    this.onMove(this.moves.made);
  }

  seek(time) {
    const wasFollowing = this.player.turn && this.follows;
    this.pause();
    this.position = time;
    this.showPosition();
    if (wasFollowing) this.play(time, this.result.duration, true);
  }

  // If it `follows`, the transcript and the view go along with the sound.
  async play(start, end, follows) {
    this.follows = follows;
    const playing = this.player.play(start, end);
    const { turn } = this.player;
    const tick = () => {
      if (turn !== this.player.turn) return;
      this.position = this.player.time;
      if (follows) this.follow();
      this.showPosition();
      requestAnimationFrame(tick);
    };
    tick();
    await playing.catch(() =>
      this.onError(new Error("The recording has changed or moved, so it cannot be played. Choose it again.")),
    );
    if (this.player.turn || turn.wasPaused) return;
    this.position = follows ? 0 : start;
    this.showPosition();
  }

  pause() {
    if (!this.player.turn) return;
    this.player.turn.wasPaused = true;
    this.player.stop();
    this.showPosition();
  }

  follow() {
    const mark = this.lanes.map((lane) => markAt(lane.marks, this.position)).find(Boolean);
    if (mark) this.transcript.highlight(mark);
    this.waveform.choose(mark, null, this.position, this.position);
  }

  showPosition() {
    byId("play").textContent = this.player.turn ? "Pause" : "Play";
    byId("position").textContent = `${clock(this.position, 1)} / ${clock(this.result.duration, 1)}`;
    this.waveform.setPlayhead(this.position);
  }
}
