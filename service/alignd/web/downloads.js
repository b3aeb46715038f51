// The files that an alignment can be saved as.
import { byId, downloadButton } from "./dom.js";

// What the server is asked to write.
export const FILES = ["textgrid", "srt", "vtt", "ctm"];

// With phones, the server's CTM lists them instead of the words. This is the one that it writes without.
function wordCtm(stem, words) {
  const name = stem.replace(/[\s;\x00-\x1f]/g, "_") || "audio";
  function line(word) {
    const [start, end] = [word.start.toFixed(3), word.end.toFixed(3)];
    return `${name} 1 ${start} ${(end - start).toFixed(3)} ${word.text} ${word.confidence.toFixed(3)}\n`;
  }
  return words.filter((word) => word.start !== null).map(line).join("");
}

export function showDownloads(stem, result, files, withPhones) {
  const button = (label, suffix, content) => downloadButton(label, `${stem}.${suffix}`, content);
  byId("downloads").replaceChildren(
    button("JSON", "json", () => JSON.stringify(result)),
    button("TextGrid", "TextGrid", () => files.textgrid),
    button("SRT", "srt", () => files.srt),
    button("VTT", "vtt", () => files.vtt),
    button("CTM", "ctm", () => (withPhones ? wordCtm(stem, result.words) : files.ctm)),
  );
  if (withPhones) byId("downloads").append(button("Phone CTM", "phones.ctm", () => files.ctm));
}
