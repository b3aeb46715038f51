// Keeps the sound, the waveform and the transcript at the same word.
import { byId } from "./dom.js";
import { describe, isDoubt, markAt, marksOf } from "./marks.js";
import { readPeaks } from "./peaks.js";
import { PhoneList } from "./phones.js";
import { Transcript } from "./transcript.js";
import { Waveform } from "./waveform.js";

export class Viewer {
  audio = document.querySelector("audio");
  transcript = new Transcript((mark, plays) => this.choose(mark, plays));
  phones = new PhoneList((mark, phone) => this.choose(mark, true, phone));
  waveform = new Waveform((time, isOnPhones) => this.pick(time, isOnPhones));
  // The mark, or the phone of it, that is being played by itself, or was last.
  solo = null;

  // `onNotice` gets what the browser could not do.
  constructor(onNotice) {
    const { audio } = this;
    this.onNotice = onNotice;
    const tick = () => {
      this.follow();
      if (!audio.paused) requestAnimationFrame(tick);
    };
    audio.onplay = tick;
    // Frames stop in a tab that is out of sight, and this event does not.
    audio.ontimeupdate = () => this.follow();
    audio.onerror = () => onNotice("This browser cannot play the file. The times and the downloads are not affected.");
    byId("next-doubt").onclick = () => {
      const after = this.transcript.current?.index ?? -1;
      this.choose(this.doubts.find((mark) => mark.index > after) ?? this.doubts[0], true);
    };
  }

  async show(file, result) {
    const marks = marksOf(result);
    const timed = marks.filter((mark) => mark.start !== null);
    Object.assign(this, { timed, doubts: marks.filter(isDoubt), solo: null });
    URL.revokeObjectURL(this.audio.src);
    this.audio.src = URL.createObjectURL(file);
    this.transcript.show(marks);
    this.phones.show(null);
    this.waveform.show(marks, timed, result.duration);
    byId("next-doubt").disabled = !this.doubts.length;
    byId("chosen").textContent = `Click a word${this.waveform.phoneHeight ? " or a phone" : ""} to hear it.`;
    this.waveform.canvas.ariaBusy = "true";
    const peaks = await readPeaks(file, result.duration).catch(() => null);
    if (timed !== this.timed) return;
    this.waveform.canvas.ariaBusy = "false";
    if (peaks) this.waveform.setPeaks(peaks);
    else this.onNotice("This browser cannot draw the waveform of a file of this kind and length.");
  }

  choose(mark, plays, phone = null) {
    const [start, end] = phone ? [phone.start, phone.end] : [mark.at, mark.end];
    this.solo = { mark, phone, end, rest: start, isPlaying: plays && mark.start !== null };
    this.transcript.highlight(mark);
    this.phones.show(mark, phone);
    this.waveform.follow(start, mark, phone);
    byId("chosen").textContent = describe(mark);
    this.audio.currentTime = start;
    // It is refused when another click cuts it short, or when `onerror` has already said why.
    if (this.solo.isPlaying) this.audio.play().catch(() => {});
    else this.audio.pause();
  }

  pick(time, isOnPhones) {
    const mark = markAt(this.timed, time);
    if (mark) return this.choose(mark, true, isOnPhones ? markAt(mark.phones ?? [], time) : null);
    this.solo = null;
    this.audio.currentTime = time;
  }

  follow() {
    const { audio, solo } = this;
    const time = audio.currentTime;
    if (solo?.isPlaying) {
      if (time >= solo.end) audio.pause();
      solo.isPlaying = !audio.paused;
      solo.rest = time;
      return this.waveform.follow(Math.min(time, solo.end), solo.mark, solo.phone);
    }
    // The chosen word stays so until the player is started or moved.
    if (solo && audio.paused && Math.abs(time - solo.rest) < 0.1) return;
    this.solo = null;
    const mark = markAt(this.timed, time);
    if (mark) this.transcript.highlight(mark);
    this.waveform.follow(time, mark);
  }
}
