// Record what the meeting decided. It is saved as it is typed, and the dialog closes once it is.

import { savedText } from "../text/saved-text.js";
import { button, element } from "../viewer/dom.js";

export class ConclusionDialog {
  #box = null;
  #isWaiting = false;
  #done = button("Done", () => this.#finish(), { key: "Ctrl+Enter" });
  element = element("dialog");

  constructor(send) {
    this.#done.classList.add("primary");
    this.element.onclose = () => send("refresh");
    this.element.oncancel = (event) => {
      event.preventDefault();
      this.#finish();
    };
    this.element.onkeydown = (event) => {
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) this.#finish();
    };
  }

  open({ alias, conclusion: { url, text } }) {
    this.#box = savedText(url, text, "Conclusion");
    const buttons = element("div.group", {}, this.#done);
    this.element.replaceChildren(element("h2", {}, alias), this.#box.element, buttons);
    this.element.showModal();
    this.#box.focus();
    this.#wait(false);
  }

  #finish() {
    const close = () => this.element.close();
    if (!this.#box.isUnsaved || this.#isWaiting) return close();
    this.#wait(true);
    const saved = () => this.#isWaiting && close();
    this.#box.element.addEventListener("saved", saved, { once: true });
  }

  /** A meeting must be able to go on while the server is away. */
  #wait(isWaiting) {
    this.#isWaiting = isWaiting;
    this.#done.ariaLabel = this.#done.textContent = isWaiting ? "Close before it is saved" : "Done";
  }
}
