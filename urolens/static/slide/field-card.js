// The chosen field: its outline on the slide, and a card to relabel, reject or restore it.

import { button, element, swatch } from "../viewer/dom.js";
import { INK, dots, frame, outline, trace } from "../viewer/drawing.js";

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
    if (field) this.element.replaceChildren(...this.#readings(), this.#choices());
    this.stage.redraw();
  }

  draw(context) {
    const { box, gland } = this.field ?? {};
    if (box) frame(context, this.stage, box);
    if (!gland) return;
    context.beginPath();
    for (const ring of gland.rings_um) trace(context, this.stage, [...ring, ring[0]]);
    if (!gland.rings_um.length) dots(context, this.stage, [gland.point_um], 4);
    outline(context, INK);
  }

  #readings() {
    const { reading, by_region, gland } = this.field;
    const row = (name, words) =>
      element("div.group", {}, element("span.muted", {}, name), element("strong", {}, words));
    const rows = [
      gland && row(gland.name, gland.reading),
      row(gland ? "Its field" : "This field", by_region ? `${reading} (${by_region})` : reading),
    ].filter(Boolean);
    rows[0].append(
      button("Evidence", showEvidence, { icon: "down", labelled: true }),
      button("Close", () => this.click(null), { icon: "close" }),
    );
    return rows;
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
      element("span.muted", {}, "Label the field"),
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
