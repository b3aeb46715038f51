// The files that an alignment can be saved as. The server writes each from the result as it now stands.
import { formData, post } from "./api.js";
import { breathe, byId, downloadButton } from "./dom.js";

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

const ITEMS_AT_ONCE = 2000;

// An hour's words and tokens are too many to write in one go.
async function asJson({ words, tokens = [], ...rest }) {
  const parts = [JSON.stringify(rest).slice(0, -1)];
  for (const [name, items] of Object.entries({ words, tokens })) {
    parts.push(`,"${name}":[`);
    for (let first = 0; first < items.length; first += ITEMS_AT_ONCE) {
      if (first) await breathe();
      parts.push(new Blob([first ? "," : "", JSON.stringify(items.slice(first, first + ITEMS_AT_ONCE)).slice(1, -1)]));
    }
    parts.push("]");
  }
  return new Blob([...parts, "}"]);
}

export function showDownloads({ audio, text, options }, result, onError) {
  const stem = audio.name.replace(/\.[^.]*$/, "");
  const hasPhones = options.some(([name]) => name === "include");
  async function written(label, format) {
    const include = hasPhones && label !== "CTM" ? `${format},phones` : format;
    const kept = new File([await asJson(result)], audio.name);
    const reply = await post("v1/align/export", formData(options, { result: kept, text, include }));
    return JSON.parse(await reply.text()).files[format];
  }
  const offered = FILES.filter(([label]) => hasPhones || label !== "Phone CTM");
  byId("downloads").replaceChildren(
    downloadButton("JSON", `${stem}.json`, () => asJson(result)),
    ...offered.map(([label, suffix, format]) =>
      downloadButton(label, `${stem}.${suffix}`, () => written(label, format), onError),
    ),
  );
}
