// Ask for a caption for what the viewer now shows.

import { button, element } from "../viewer/dom.js";

export class SaveViewForm {
  #caption = element("input", { ariaLabel: "Caption", placeholder: "Caption for this view" });
  element = element(
    "form.save-view.card",
    { hidden: true },
    this.#caption,
    element("button.primary", {}, "Save"),
    button("Cancel", () => this.#close()),
  );

  constructor(onSave, maxLength) {
    this.#caption.maxLength = maxLength;
    this.element.onkeydown = ({ key }) => void (key === "Escape" && this.#close());
    this.element.onsubmit = (event) => {
      event.preventDefault();
      onSave(this.#caption.value.trim());
      this.#close();
    };
  }

  open() {
    this.element.hidden = false;
    this.#caption.focus();
  }

  #close() {
    this.element.reset();
    this.#caption.blur();
    this.element.hidden = true;
  }
}
