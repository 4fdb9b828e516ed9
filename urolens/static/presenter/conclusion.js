// Record what the meeting decided. The dialog stays open, text and all, until the case holds it.

import { button, element } from "../viewer/dom.js";

const MAX_LENGTH = 2000;

export class ConclusionDialog {
  #caseId = null;
  #sent = null;
  #title = element("h2");
  #text = element("textarea", {
    ariaLabel: "Conclusion",
    rows: 5,
    maxLength: MAX_LENGTH,
    dir: "auto",
  });
  #status = element("span.status", { role: "status" });
  #drafts = new Map();

  constructor(send) {
    const record = () => {
      this.#sent = this.#text.value.trim();
      this.#status.textContent = "Not yet saved…";
      send("conclude", { case_id: this.#caseId, conclusion: this.#sent });
    };
    const save = button("Record", record, { key: "Ctrl+Enter" });
    save.classList.add("primary");
    const buttons = element(
      "div.group",
      {},
      this.#status,
      button("Close", () => this.element.close()),
      save,
    );
    this.element = element("dialog", {}, this.#title, this.#text, buttons);
    this.#text.oninput = () => this.#drafts.set(this.#caseId, this.#text.value);
    this.#text.onkeydown = (event) => {
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) record();
    };
  }

  open({ id, alias, conclusion }) {
    this.#caseId = id;
    this.#sent = null;
    this.#title.textContent = `Conclusion for ${alias}`;
    this.#text.value = this.#drafts.get(id) ?? conclusion;
    this.#status.textContent = "";
    this.element.showModal();
  }

  acknowledge(cases) {
    if (cases.some(({ id, conclusion }) => id === this.#caseId && conclusion === this.#sent)) {
      this.#drafts.delete(this.#caseId);
      this.#sent = null;
      this.element.close();
    }
  }
}
