// The Align tab.
import { post, serverInfo } from "./api.js";
import { byId, clock, downloadButton, element, percent, showFigures, showWarnings } from "./dom.js";
import { AudioSource, onSubmit, showError, TextSource } from "./forms.js";
import { Viewer } from "./viewer.js";

const FILES = { textgrid: "TextGrid", srt: "srt", vtt: "vtt", ctm: "ctm" };
const TRANSCRIPT_NAME = /\.(txt|lab|srt|vtt|textgrid)$/i;
const MEDIA_TYPE = /^(audio|video)\//;

export function setUpAlign() {
  const form = byId("align-form");
  const viewer = new Viewer((notice) => byId("align-warnings").append(element("li", {}, [notice])));
  // Both files may be dropped together, on either place.
  function sortFiles(files, place) {
    for (const file of files) {
      const source = TRANSCRIPT_NAME.test(file.name) ? text : MEDIA_TYPE.test(file.type) ? audio : place;
      source.set(file);
    }
  }
  const audio = new AudioSource(byId("audio-source"), (files) => sortFiles(files, audio));
  const text = new TextSource(byId("text-source"), (files) => sortFiles(files, text));

  onSubmit(form, byId("aligned"), async (fields, watch, show) => {
    const { file } = audio;
    if (!file) throw new Error("Choose a recording first.");
    if (!text.file) throw new Error("Type a transcript, or choose a file.");
    viewer.audio.pause();
    fields.set("audio", file);
    fields.set("text", text.file);
    fields.set("include", Object.keys(FILES).join());
    const onProgress = ({ done, total }) => (done && done < total ? show("Listening", done / total) : show("Working"));
    const { files, ...result } = await post("v1/align/audio", fields, { ...watch, onProgress });
    showResult(file.name.replace(/\.[^.]*$/, ""), result, files);
    viewer.show(file, result);
  });

  serverInfo().then(
    (info) => showModels(form, info),
    (error) => showError(form, error.message),
  );
}

function showModels(form, { models, workers }) {
  const names = models.filter((model) => model.state === "ready").map((model) => model.name);
  form.elements.model.replaceChildren(...names.map((name) => new Option(name, name)));
  form.elements.model.parentElement.hidden = names.length < 2;
  if (!names.length && workers.every((worker) => worker.state === "ready")) {
    showError(form, "This server has no acoustic model, so it cannot align audio. It can still score.");
  }
}

function showResult(stem, result, files) {
  showFigures(byId("align-figures"), {
    confidence: percent(result.confidence),
    words: result.words.length,
    length: clock(result.duration, result.duration < 60 ? 1 : 0),
  });
  showWarnings(byId("align-warnings"), result.warnings);
  const fileButton = ([kind, suffix]) =>
    downloadButton(kind === "textgrid" ? suffix : kind.toUpperCase(), `${stem}.${suffix}`, () => files[kind]);
  const jsonButton = downloadButton("JSON", `${stem}.json`, () => JSON.stringify(result));
  byId("downloads").replaceChildren(jsonButton, ...Object.entries(FILES).map(fileButton));
  byId("aligned").hidden = false;
}
