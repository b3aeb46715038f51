// What both tabs' forms have: places for files, and a submission that shows progress and can be cancelled.
import { byId, percent } from "./dom.js";

function takeFiles(source, onFiles) {
  const input = source.querySelector("[type=file]");
  input.onchange = () => {
    if (input.files.length) onFiles([...input.files]);
    input.value = "";
  };
  source.ondragover = () => source.classList.add("dragging");
  source.ondragleave = () => source.classList.remove("dragging");
  source.ondrop = (event) => {
    source.classList.remove("dragging");
    if (event.dataTransfer.files.length) onFiles([...event.dataTransfer.files]);
  };
}

export class AudioSource {
  file = null;

  constructor(source, onFiles) {
    this.source = source;
    takeFiles(source, onFiles);
  }

  set(file) {
    this.file = file;
    this.source.querySelector(".name").textContent = file.name;
    const size = file.size < 1e6 ? `${Math.ceil(file.size / 1e3)} kB` : `${(file.size / 1e6).toFixed(1)} MB`;
    this.source.querySelector(".hint").textContent = `${size} · choose another`;
  }
}

// Typed text, or a file. A file goes to the server as it is, which knows the encodings that people save in.
export class TextSource {
  chosen = null;

  constructor(source, onFiles = ([file]) => this.set(file)) {
    const { title, hint } = source.dataset;
    source.append(byId("text-source-parts").content.cloneNode(true));
    source.querySelector(".title").textContent = title;
    source.querySelector("[type=file]").ariaLabel = `Choose a file as the ${title.toLowerCase()}`;
    this.area = Object.assign(source.querySelector("textarea"), { placeholder: hint, ariaLabel: title });
    this.chip = source.querySelector(".drop");
    this.chip.querySelector("button").onclick = () => {
      this.set(null);
      this.area.focus();
    };
    takeFiles(source, onFiles);
  }

  set(file) {
    this.chosen = file;
    this.area.hidden = Boolean(file);
    this.chip.hidden = !file;
    this.chip.querySelector(".name").textContent = file?.name ?? "";
  }

  get file() {
    return this.chosen ?? (this.area.value.trim() ? new File([this.area.value], "typed") : null);
  }
}

export function showError(form, message) {
  Object.assign(form.querySelector(".error"), { textContent: message, hidden: !message });
}

// `task` gets the form's options, what `post` needs, and a function that shows a step and the share of it that is done.
export function onSubmit(form, panel, task) {
  const working = form.querySelector(".working");
  const [status, bar, cancel] = working.children;
  const submit = form.querySelector(".primary");
  function show(step, share) {
    status.textContent = share === undefined ? `${step}…` : `${step}, ${percent(share)}`;
    if (share === undefined) bar.removeAttribute("value");
    else bar.value = share;
  }
  form.onsubmit = async (event) => {
    event.preventDefault();
    const controller = new AbortController();
    cancel.onclick = () => controller.abort();
    showError(form, "");
    show("Sending");
    submit.disabled = panel.hidden = true;
    working.hidden = false;
    const onUpload = (share) => (share < 1 ? show("Sending", share) : show("Working"));
    try {
      await task(new FormData(form), { signal: controller.signal, onUpload }, show);
    } catch (error) {
      if (!controller.signal.aborted) showError(form, error.message);
    }
    submit.disabled = false;
    working.hidden = true;
    (panel.hidden ? submit : panel).focus();
  };
}
