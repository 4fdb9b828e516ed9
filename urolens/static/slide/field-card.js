// The chosen field: its outline on the slide, and a card to relabel, reject or restore it.

import { button, element, swatch } from "../viewer/dom.js";
import { frame } from "../viewer/drawing.js";

const EVIDENCE_SECTION = ".st-key-chosen-field";

export class FieldCard {
  field = null;
  patterns = [];
  element = element("div.field-card.card", {
    hidden: true,
    role: "group",
    ariaLabel: "Chosen field",
  });

  /** `click(point)` hears of a click on the slide, and gets null when the card is closed. */
  constructor(stage, send, click) {
    Object.assign(this, { stage, send, click });
    stage.layers.push(this);
  }

  show(field) {
    this.field = field;
    this.element.hidden = !field;
    if (field) this.element.replaceChildren(this.#heading(), this.#choices());
    this.stage.redraw();
  }

  draw(context) {
    if (this.field?.box) frame(context, this.stage, this.field.box);
  }

  #heading() {
    const { reading, by_region } = this.field;
    return element(
      "div.group",
      {},
      element("span.muted", {}, "Model"),
      element("strong", {}, by_region ? `${reading} (${by_region})` : reading),
      button("Evidence", showEvidence, { icon: "down", labelled: true }),
      button("Close", () => this.click(null), { icon: "close" }),
    );
  }

  #choices() {
    const { index: field, relabelled, rejected } = this.field;
    const choice = (label, pressed, action, details) => {
      const made = button(label, () => this.send(action, { field, ...details }));
      return Object.assign(made, { ariaPressed: pressed, disabled: field === undefined });
    };
    const patterns = this.patterns.map(({ key, name, colour }) => {
      const made = choice(name, key === relabelled, "relabel", { pattern: key });
      made.prepend(swatch(colour));
      return made;
    });
    const restore = (relabelled || rejected) && choice("Restore", null, "restore");
    return element(
      "div.group.choices",
      {},
      ...patterns,
      choice("Reject", rejected, "reject"),
      restore,
    );
  }
}

async function showEvidence() {
  if (document.fullscreenElement) await document.exitFullscreen();
  document.querySelector(EVIDENCE_SECTION).scrollIntoView({ behavior: "smooth", block: "center" });
}
