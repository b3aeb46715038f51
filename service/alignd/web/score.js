// The Score tab.
import { post } from "./api.js";
import { byId, downloadButton, element, percent, showFigures, showWarnings } from "./dom.js";
import { onSubmit, TextSource } from "./forms.js";

const UNITS = { word: ["word", "words"], char: ["character", "characters"], mixed: ["token", "tokens"] };
const ROWS_AT_ONCE = 100;
const MOST_CONFUSIONS = 20;

export function setUpScore() {
  const [reference, hypothesis] = ["reference-source", "hypothesis-source"].map((id) => new TextSource(byId(id)));
  onSubmit(byId("score-form"), byId("scored"), async (fields, watch) => {
    if (!reference.file) throw new Error("Type a reference, or choose a file.");
    // A table may hold both sides.
    if (!hypothesis.file && !reference.chosen) throw new Error("Type a hypothesis, or choose a file.");
    fields.set("reference", reference.file);
    if (hypothesis.file) fields.set("hypothesis", hypothesis.file);
    fields.set("include", "alignment,confusions");
    showResult(await post("v1/wer/files", fields, watch));
  });
}

function showResult(result) {
  const { files, settings, utterances } = result;
  const [unit, units] = UNITS[settings.unit];
  showFigures(byId("score-figures"), {
    [`${unit} error rate`]: percent(result.error_rate, 2),
    substituted: result.substitutions,
    deleted: result.deletions,
    inserted: result.insertions,
    [`reference ${units}`]: result.reference_length,
  });
  showWarnings(byId("score-warnings"), result.warnings);
  byId("score-download").replaceChildren(downloadButton("JSON", "score.json", () => JSON.stringify(result)));
  const wrong = utterances.filter((utterance) => utterance.errors);
  showDiff(wrong, settings.unit === "char" ? "" : " ");
  showConfusions(result.confusions);
  byId("reading").textContent =
    `Utterances with errors: ${wrong.length.toLocaleString()} of ${utterances.length.toLocaleString()}. ` +
    `Read as ${files.reference.format} and ${files.hypothesis.format}, and paired by ${files.paired_by}.`;
  byId("scored").hidden = false;
}

function showDiff(utterances, space) {
  const [diff, more] = [byId("diff"), byId("more")];
  more.onclick = () => {
    const shown = diff.childElementCount;
    diff.append(...utterances.slice(shown, shown + ROWS_AT_ONCE).map((utterance) => diffRow(utterance, space)));
    more.hidden = diff.childElementCount === utterances.length;
  };
  diff.replaceChildren(utterances.length ? "" : "None.");
  more.onclick();
}

function diffRow({ id, alignment }, space) {
  const words = element("div", { dir: "auto" });
  for (const { op, reference, hypothesis } of alignment) {
    if (words.firstChild) words.append(space);
    if (op === "hit") words.append(reference ?? hypothesis);
    else words.append(...marked("del", reference), ...marked("ins", hypothesis));
  }
  words.normalize();
  return element("div", { className: "row" }, [element("span", {}, [typeof id === "number" ? id + 1 : id]), words]);
}

const marked = (tag, text) => (text === null ? [] : [element(tag, {}, [text])]);

function showConfusions({ substitutions, deletions, insertions }) {
  const commonest = [...substitutions, ...deletions, ...insertions].sort((a, b) => b.count - a.count);
  function row({ reference, hypothesis, count }) {
    const cells = [marked("del", reference), marked("ins", hypothesis), [count.toLocaleString()]];
    return element("tr", {}, cells.map((content) => element("td", {}, content.length ? content : ["–"])));
  }
  byId("confusions").replaceChildren(...commonest.slice(0, MOST_CONFUSIONS).map(row));
}
