// The Align tab. A *run* is what was sent (audio, text, dictionary, options) and the reply that came.
import { formData, post, serverInfo } from "./api.js";
import { breathe, byId, clock, element, percent, showFigures } from "./dom.js";
import { showDownloads } from "./downloads.js";
import { describeOptions, explained, fault, keepOptions, optionsOf, runTask, showError } from "./forms.js";
import { mended } from "./mending.js";
import { AudioSource, readable, TextSource, TYPED } from "./sources.js";
import { keep, recall } from "./store.js";
import { Viewer } from "./viewer.js";
import { Wav } from "./wav.js";

const DICTIONARY_NAME = /\.dict$/i;
const TRANSCRIPT_NAME = /\.(txt|lab|md|srt|vtt|textgrid|ass|ssa|sbv|ttml|dfxp|xml|json)$/i;
const MEDIA_TYPE = /^(audio|video)\//;

const [form, panel] = [byId("align-form"), byId("aligned")];
const audio = new AudioSource(byId("audio-source"), (files) => sortFiles(files, audio));
const text = new TextSource(byId("text-source"), (files) => sortFiles(files, text));
const dictionary = new TextSource(byId("dictionary-source"), (files) => sortFiles(files, dictionary));
const warn = (notice) => byId("align-warnings").append(element("li", {}, explained(form, notice)));
const viewer = new Viewer({ onError: warn, onMend: mend, onMove: (moves) => keep("moves", moves) });
let shown = null;

// The files may be dropped together, on any of the places. One of no known kind takes a place that is left.
function sortFiles(files, place) {
  const known = (file) =>
    DICTIONARY_NAME.test(file.name)
      ? dictionary
      : MEDIA_TYPE.test(file.type)
        ? audio
        : TRANSCRIPT_NAME.test(file.name) && text;
  const placed = new Map();
  const left = [];
  for (const file of files.toSorted((a, b) => !known(a) - !known(b) || b.size - a.size)) {
    const wanted =
      files.length === 1 && place === dictionary
        ? [place]
        : known(file)
          ? [known(file)]
          : files.length > 1
            ? [audio, text]
            : [place];
    const source = wanted.find((each) => !placed.has(each));
    if (source) placed.set(source, file);
    else left.push(`“${file.name}”`);
  }
  for (const [source, file] of placed) source.set(source === audio ? file : [file]);
  byId("more-options").open ||= placed.has(dictionary);
  showError(
    form,
    left.length
      ? new Error(`The page aligns one recording with one transcript, so it left out ${left.join(", ")}.`)
      : null,
  );
}

async function align(run, moves, watch, show) {
  await readable(run.audio, run.audio.slice(0, 1));
  viewer.pause();
  const include = [...run.options.filter(([name]) => name === "include").map(([, value]) => value), "tokens"].join();
  const fields = formData(run.options, { audio: run.audio, text: run.text, dictionary: run.dictionary, include });
  const onProgress = ({ done, total }) => (done && done < total ? show("Listening", done / total) : show("Working"));
  run = { ...run, reply: await post("v1/align/audio", fields, { ...watch, onProgress }) };
  const isSameSound = isShown(run.audio) && String(soundOptions(shown)) === String(soundOptions(run));
  await showRun(run, moves, isSameSound ? viewer.wav : wavOf(run));
  keep("run", run);
  keep("moves", viewer.moves.made);
}

// A reload makes new objects of the same file.
const isShown = (file) => ["name", "size", "lastModified"].every((key) => file[key] === shown?.audio[key]);

const soundOptions = ({ options }) => options.filter(([name]) => name === "channel" || name === "track");

async function wavOf(run, kept) {
  const { channel, track } = Object.fromEntries(soundOptions(run));
  const own = !track && (await Wav.open(run.audio, channel ? Number(channel) : null));
  if (own || kept) return own || Wav.open(kept);
  keep("sound", null);
  const decoded = await post("v1/audio/wav", formData(soundOptions(run), { audio: run.audio }));
  if (shown.audio === run.audio) keep("sound", decoded);
  return Wav.open(decoded);
}

async function showRun(run, moves, wav) {
  const result = JSON.parse(await run.reply.text());
  await breathe();
  const digits = result.duration < 60 ? 1 : 0;
  shown = run;
  byId("align-inputs").textContent = `${run.audio.name} with ${run.text.name}${describeOptions(form, run.options)}`;
  showFigures(byId("align-figures"), {
    confidence: percent(result.confidence),
    words: result.words.length,
    length: clock(result.duration, digits),
    "heard by the large model": clock(result.effort.thorough_seconds, digits),
  });
  byId("align-warnings").replaceChildren();
  for (const { detail } of result.warnings) warn({ message: detail });
  showDownloads(run, result, warn);
  panel.hidden = false;
  await viewer.show(result, wav, moves);
}

// Aligns the run that is shown once more, whatever the form holds by now.
function mend(segments, line, words) {
  return runTask(form, panel, async (watch, show) => {
    const before = shown;
    const { transcript, isPlain } = await mended(before.text, segments, line, words);
    const name = isPlain ? TYPED : before.text.name;
    const options = before.options.filter(([option]) => !isPlain || !["text_format", "tier", "split"].includes(option));
    const file = new File([transcript], name);
    const [inForm] = await text.read().catch(() => []);
    await align({ ...before, text: file, options }, viewer.moves.made, watch, show);
    viewer.goTo(line.start);
    if (isPlain)
      warn({
        message: `The line could not be changed within “${before.text.name}”, so the transcript is now plain lines.`,
      });
    if (!inForm || (await inForm.text()) !== (await before.text.text())) return;
    if (name === TYPED) text.set([], transcript);
    else text.set([file]);
  });
}

form.onsubmit = (event) => {
  event.preventDefault();
  runTask(form, panel, async (watch, show) => {
    if (!audio.file) return fault("Choose a recording first.");
    const [[transcript], [words]] = await Promise.all([text.read(), dictionary.read()]);
    if (!transcript) return fault("Type a transcript, or choose a file.");
    const run = { audio: audio.file, text: transcript, dictionary: words, options: optionsOf(form) };
    await align(run, isShown(run.audio) ? viewer.moves.made : [], watch, show);
  });
};

function showModels({ models, phone_model, workers }) {
  const { model } = form.elements;
  const [chosen, names] = [model.value, models.filter(({ state }) => state === "ready").map(({ name }) => name)];
  model.replaceChildren(...names.map((name) => new Option(name, name, false, name === chosen)));
  model.parentElement.hidden = model.disabled = names.length < 2;
  if (!names.length && phone_model?.state !== "ready" && workers.every((worker) => worker.state === "ready")) {
    showError(form, new Error("This server has no acoustic model, so it cannot align audio. It can still score."));
  }
}

function showLanguages(languages) {
  const available = languages.filter((language) => language.available);
  byId("languages").replaceChildren(...available.map(({ name, tag }) => new Option(name, tag)));
  form.elements.language.placeholder = "detect";
}

export async function setUpAlign() {
  const [run, moves, sound] = await Promise.all([recall("run"), recall("moves"), recall("sound"), keepOptions(form)]);
  if (run && !shown) await showRun(run, moves ?? [], wavOf(run, sound));
  const info = await serverInfo().catch((error) => showError(form, error));
  if (info) showModels(info);
  if (info?.languages) showLanguages(info.languages);
}
