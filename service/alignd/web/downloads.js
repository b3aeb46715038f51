// The files that an alignment can be saved as. The server writes each from the result as it now stands.
import { formData, post } from "./api.js";
import { byId, downloadButton } from "./dom.js";

// The label, the suffix and the format.
const FILES = [
  ["TextGrid", "TextGrid", "textgrid"],
  ["SRT", "srt", "srt"],
  ["VTT", "vtt", "vtt"],
  ["ASS", "ass", "ass"],
  ["WhisperX", "whisperx.json", "whisper"],
  ["CTM", "ctm", "ctm"],
  ["Phone CTM", "phones.ctm", "ctm"],
];

export function showDownloads({ audio, text, options }, result, onError) {
  const stem = audio.name.replace(/\.[^.]*$/, "");
  const hasPhones = options.some(([name]) => name === "include");
  async function written(label, format) {
    const include = hasPhones && label !== "CTM" ? `${format},phones` : format;
    const kept = new File([JSON.stringify(result)], audio.name);
    const reply = await post("v1/align/export", formData(options, { result: kept, text, include }));
    return JSON.parse(await reply.text()).files[format];
  }
  const offered = FILES.filter(([label]) => hasPhones || label !== "Phone CTM");
  byId("downloads").replaceChildren(
    downloadButton("JSON", `${stem}.json`, () => JSON.stringify(result)),
    ...offered.map(([label, suffix, format]) =>
      downloadButton(label, `${stem}.${suffix}`, () => written(label, format), onError),
    ),
  );
}
