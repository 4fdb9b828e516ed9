// A box whose text is saved as it is typed, and never over what another window has saved.

import { button, element } from "../viewer/dom.js";

const CONFLICT = 409;
const RETRY_MS = 3000;

/** @typedef {{ status: number, text?: string, error?: string }} Answer */

/**
 * By address. A box outlives its page, so what could not be saved is still there on coming back.
 * @type {Map<string, SavedText>}
 */
const boxes = new Map();

window.addEventListener("beforeunload", (event) => {
  if ([...boxes.values()].some((box) => box.isUnsaved)) event.preventDefault();
});
window.addEventListener("focus", () => {
  for (const box of boxes.values()) if (box.element.isConnected) void box.refresh();
});

/**
 * @param {string} url
 * @param {string} text What the page found stored. The box then asks for itself.
 * @param {string} label
 */
export function savedText(url, text, label) {
  const box = boxes.get(url) ?? new SavedText(url, text, label);
  boxes.set(url, box);
  void box.refresh();
  return box;
}

export class SavedText {
  #url;
  #stored;
  #isSaving = false;
  #edits = 0;
  #input = element("textarea", { dir: "auto", rows: 4, spellcheck: false });
  #status = element("span.status", { role: "status" });
  #conflict = element("div.conflict", { hidden: true, role: "alert" });

  /**
   * @param {string} url
   * @param {string} text
   * @param {string} label
   */
  constructor(url, text, label) {
    this.#url = url;
    this.#stored = this.#input.value = text;
    this.#input.ariaLabel = label;
    this.#input.oninput = () => this.save();
    const parts = [element("span", {}, label), this.#status, this.#input, this.#conflict];
    this.element = element("div.saved-text", {}, ...parts);
  }

  get isUnsaved() {
    return this.#input.value !== this.#stored;
  }

  focus() {
    this.#input.focus();
  }

  /** Show what another window has saved meanwhile, unless that would replace something typed. */
  async refresh() {
    const [edits, wasUnsaved] = [this.#edits, this.isUnsaved];
    const { text } = await ask(this.#url);
    if (text === undefined || wasUnsaved || edits !== this.#edits) return;
    if (text !== this.#stored) this.#stored = this.#input.value = text;
  }

  /** One request at a time keeps the edits in order. */
  async save() {
    this.#edits += 1;
    if (this.#isSaving) return;
    this.#isSaving = true;
    this.#say("Saving…");
    /** @type {Answer} */
    let answer = { status: 200 };
    while (answer.status === 200 && this.isUnsaved) {
      const after = this.#input.value;
      answer = await ask(this.#url, { before: this.#stored, after });
      if (answer.status === 200) this.#stored = after;
    }
    this.#isSaving = false;
    this.#conflict.hidden = answer.status !== CONFLICT;
    if (answer.status === 200) this.#say("Saved");
    else if (answer.status === CONFLICT) this.#offerChoice(answer.text ?? "");
    else this.#fail(answer);
    if (!this.isUnsaved) this.element.dispatchEvent(new Event("saved"));
  }

  /** @param {Answer} answer */
  #fail({ status, error }) {
    this.#say(`Not saved. ${error ?? "UroLens does not answer."}`, { isProblem: true });
    if (status === 0 || status >= 500) setTimeout(() => this.save(), RETRY_MS);
  }

  /** @param {string} theirs */
  #offerChoice(theirs) {
    const choice = (/** @type {string} */ label, /** @type {() => string} */ text) =>
      button(label, () => {
        [this.#stored, this.#input.value] = [theirs, text()];
        void this.save();
      });
    this.#say("Not saved", { isProblem: true });
    this.#conflict.replaceChildren(
      element("p", {}, "This was changed in another window, where it now reads:"),
      element("blockquote", { dir: "auto" }, theirs),
      choice("Keep both", () => `${theirs}\n${this.#input.value}`.trim()),
      choice("Keep mine", () => this.#input.value),
      choice("Keep the other", () => theirs),
    );
  }

  /** @param {string} words */
  #say(words, { isProblem = false } = {}) {
    this.#status.textContent = words;
    this.#status.classList.toggle("problem", isProblem);
  }
}

/**
 * @param {string} url
 * @param {{ before: string, after: string }} [edit]
 * @returns {Promise<Answer>} Its status is 0 where the server is away.
 */
async function ask(url, edit) {
  const options = edit ? { method: "PUT", body: JSON.stringify(edit) } : {};
  const response = await fetch(url, options).catch(() => null);
  const content = await response?.json().catch(() => null);
  return { ...content, status: response?.status ?? 0 };
}
