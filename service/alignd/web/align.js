// The Align tab.
import { post, serverInfo } from "./api.js";
import { byId, clock, element, percent, showFigures, showWarnings } from "./dom.js";
import { FILES, showDownloads } from "./downloads.js";
import { AudioSource, onSubmit, showError, TextSource } from "./forms.js";
import { Viewer } from "./viewer.js";

const DICTIONARY_NAME = /\.dict$/i;
const TRANSCRIPT_NAME = /\.(txt|lab|srt|vtt|textgrid)$/i;
const MEDIA_TYPE = /^(audio|video)\//;

export function setUpAlign() {
  const form = byId("align-form");
  const warn = (notice) => byId("align-warnings").append(element("li", {}, [notice]));
  const viewer = new Viewer(warn);
  // The files may be dropped together, on the recording's place or the transcript's.
  function sortFiles(files, place) {
    for (const file of files) {
      const source = TRANSCRIPT_NAME.test(file.name) ? text : MEDIA_TYPE.test(file.type) ? audio : place;
      const isDictionary = DICTIONARY_NAME.test(file.name);
      (isDictionary ? dictionary : source).set(file);
      byId("more-options").open ||= isDictionary;
    }
  }
  const audio = new AudioSource(byId("audio-source"), (files) => sortFiles(files, audio));
  const text = new TextSource(byId("text-source"), (files) => sortFiles(files, text));
  const dictionary = new TextSource(byId("dictionary-source"));

  onSubmit(form, byId("aligned"), async (fields, watch, show) => {
    const { file } = audio;
    if (!file) throw new Error("Choose a recording first.");
    if (!text.file) throw new Error("Type a transcript, or choose a file.");
    viewer.audio.pause();
    fields.set("audio", file);
    fields.set("text", text.file);
    if (dictionary.file) fields.set("dictionary", dictionary.file);
    const withPhones = fields.has("include");
    fields.set("include", [...fields.getAll("include"), ...FILES].join());
    const onProgress = ({ done, total }) => (done && done < total ? show("Listening", done / total) : show("Working"));
    const { files, ...result } = await post("v1/align/audio", fields, { ...watch, onProgress });
    showDownloads(file.name.replace(/\.[^.]*$/, ""), result, files, withPhones);
    showResult(result);
    if (fields.get("track").trim()) warn("The browser plays and draws the default track, whichever was aligned.");
    viewer.show(file, result);
  });

  serverInfo().then(
    (info) => {
      showModels(form, info);
      if (info.languages) showLanguages(form, info.languages);
    },
    (error) => showError(form, error.message),
  );
}

function showModels(form, { models, phone_model, workers }) {
  const names = models.filter((model) => model.state === "ready").map((model) => model.name);
  form.elements.model.replaceChildren(...names.map((name) => new Option(name, name)));
  form.elements.model.parentElement.hidden = form.elements.model.disabled = names.length < 2;
  if (!names.length && phone_model?.state !== "ready" && workers.every((worker) => worker.state === "ready")) {
    showError(form, "This server has no acoustic model, so it cannot align audio. It can still score.");
  }
}

function showLanguages(form, languages) {
  const available = languages.filter((language) => language.available);
  byId("languages").replaceChildren(...available.map(({ name, tag }) => new Option(name, tag)));
  form.elements.language.placeholder = "detect";
}

function showResult(result) {
  const digits = result.duration < 60 ? 1 : 0;
  showFigures(byId("align-figures"), {
    confidence: percent(result.confidence),
    words: result.words.length,
    length: clock(result.duration, digits),
    "heard by the large model": clock(result.effort.thorough_seconds, digits),
  });
  showWarnings(byId("align-warnings"), result.warnings);
  byId("aligned").hidden = false;
}
