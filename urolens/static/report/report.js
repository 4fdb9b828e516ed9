// The clinician's report on a case. Every entry is saved at once, and in order.

import { savedText } from "../text/saved-text.js";
import { button, element, flash } from "../viewer/dom.js";
import { arrange, keep } from "./keeping.js";
import { Sheet } from "./sheet.js";

/** @import { Edit, Form } from "./types.js" */

const BUSY_REFRESH_MS = 1500;
const RETRY_MS = 3000;

/** It outlives the page, so that what is still on its way arrives, and before anything later. */
let queue = Promise.resolve(true);
let waiting = 0;
let isServerAway = false;

window.addEventListener("beforeunload", (event) => {
  if (isServerAway) event.preventDefault();
});

export default class ReportForm {
  static styles = ["text/text.css", "report/report.css"];
  #url = "";
  #timer = 0;
  #isDraft = true;
  #signal;
  /** @type {import("../text/saved-text.js").SavedText | undefined} */
  #comment;
  /** @type {Map<string, Sheet>} */
  #sheets = new Map();
  #sections = element("div");
  #commentPlace = element("div");
  #text = element("textarea", { readOnly: true, ariaLabel: "The report as text" });
  #copy = button("Copy report", () => this.#copyText());
  #away = element(
    "p.problem",
    { role: "alert", hidden: true },
    "Not saved yet: UroLens does not answer.",
  );
  element = element(
    "div.report",
    {},
    this.#away,
    this.#sections,
    this.#commentPlace,
    element("h3", {}, "As text for your lab system"),
    this.#text,
  );

  /** @param {{ signal: AbortSignal }} lifetime */
  constructor({ signal }) {
    this.#signal = signal;
    this.#copy.classList.add("primary");
    window.addEventListener("focus", () => this.#save(), { signal });
    // What is typed is saved on leaving its box, which a reload would not do.
    const leaveBox = () => this.element.querySelector("input:focus")?.blur();
    window.addEventListener("beforeunload", leaveBox, { signal });
    this.#commentPlace.addEventListener("saved", () => this.#save(), { capture: true });
  }

  /** @param {{ url: string, comment: { url: string, text: string } }} content */
  update({ url, comment }) {
    this.#url = url;
    this.#comment = savedText(comment.url, comment.text, "Comment");
    arrange(this.#commentPlace, [this.#comment.element]);
    void this.#save();
  }

  /**
   * With no edit, it shows what another window or the analysis has changed.
   * @param {...Edit} edits
   */
  #save = (...edits) => {
    waiting += 1;
    const exchange = () => this.#exchange(edits);
    queue = queue.then(exchange, exchange);
    return queue;
  };

  /** @param {Edit[]} edits */
  async #exchange(edits) {
    const body = JSON.stringify({ edits });
    // Only a small request may outlive its page.
    const send = () =>
      fetch(this.#url, { method: "POST", body, keepalive: body.length < 10_000 }).catch(() => null);
    let response = await send();
    while (!response && edits.length) {
      this.#sayAway(true);
      await new Promise((resume) => setTimeout(resume, RETRY_MS));
      response = await send();
    }
    this.#sayAway(false);
    /** @type {{ form?: Form, problem?: string, error?: string }} */
    const { form, problem, error } = (await response?.json().catch(() => null)) ?? {};
    waiting -= 1;
    const failure = !form && edits.length ? "Not saved. Reload the page." : "";
    const text = problem || error || failure;
    if (text) flash(this.element, { text, kind: "problem" });
    // An answer that later edits have overtaken would put their old values back.
    if (form && !waiting) this.#draw(form);
    return Boolean(form);
  }

  /** @param {boolean} isAway */
  #sayAway(isAway) {
    isServerAway = isAway;
    this.#away.hidden = !isAway;
  }

  /** @param {Form} form */
  #draw({ reports, headings, text, is_draft, is_busy }) {
    const sheets = keep(
      this.#sheets,
      reports,
      ({ organ }) => organ,
      (report) => new Sheet(report, this.#save),
    );
    for (const [at, sheet] of sheets.entries()) sheet.update(reports[at], headings);
    arrange(
      this.#sections,
      sheets.map((sheet) => sheet.element),
    );
    if (!sheets[0]?.actions.contains(this.#copy)) sheets[0]?.actions.append(this.#copy);
    this.#isDraft = is_draft;
    if (this.#text.value !== text) this.#text.value = text;
    this.#text.rows = Math.min(text.split("\n").length + 2, 30);
    clearTimeout(this.#timer);
    if (is_busy) {
      this.#timer = setTimeout(() => this.#signal.aborted || this.#save(), BUSY_REFRESH_MS);
    }
  }

  /** The clipboard's newer interface is missing where a lab's server has no certificate. */
  async #copyText() {
    if (this.#comment?.isUnsaved) await this.#comment.save();
    let isCurrent = await this.#save();
    while (waiting) isCurrent = await queue;
    if (!isCurrent || this.#comment?.isUnsaved) {
      flash(this.element, { text: "Not copied: the report is not saved yet.", kind: "problem" });
      return;
    }
    this.#text.focus({ preventScroll: true });
    this.#text.select();
    if (document.execCommand("copy")) {
      this.#copy.focus({ preventScroll: true });
      const text = this.#isDraft ? "Copied as a draft: check what is in brackets." : "Copied";
      flash(this.element, { text, kind: "done" });
    } else {
      flash(this.element, { text: "The text is selected. Press Ctrl+C.", kind: "problem" });
    }
  }
}
