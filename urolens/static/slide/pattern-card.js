// Ask for the pattern of a region that has just been drawn.

import { drawRegion } from "../viewer/corrections.js";
import { button, element, swatch } from "../viewer/dom.js";
import { INK } from "../viewer/drawing.js";

/**
 * @typedef {{ kind: string, polygon_um: number[][], pattern?: string }} Region
 * @typedef {{ key: string, name: string, colour: string }} Pattern
 */

export class PatternCard {
  /** @type {Pattern[]} */
  patterns = [];
  /** @type {Region | null} */
  #region = null;
  #stage;
  #onChosen;
  element = element("div.pattern-card.card", {
    hidden: true,
    role: "group",
    ariaLabel: "Pattern of the region",
  });

  /**
   * @param {import("../viewer/stage.js").Stage} stage
   * @param {(region: Region) => void} onChosen
   */
  constructor(stage, onChosen) {
    this.#stage = stage;
    this.#onChosen = onChosen;
    stage.layers.push(this);
  }

  /** @param {Region} region */
  open(region) {
    const choices = this.patterns.map(({ key, name, colour }) => {
      const choice = button(name, () => {
        this.close();
        this.#onChosen({ ...region, pattern: key });
      });
      choice.prepend(swatch(colour));
      return choice;
    });
    const cancel = button("Cancel", () => this.close());
    this.element.replaceChildren(
      element("strong", {}, "The tissue in this outline is"),
      element("div.group.choices", {}, ...choices, cancel),
    );
    this.#show(region);
  }

  close() {
    this.#show(null);
  }

  /** @param {CanvasRenderingContext2D} context */
  draw(context) {
    if (this.#region) drawRegion(context, this.#stage, this.#region, INK);
  }

  /** @param {Region | null} region */
  #show(region) {
    this.#region = region;
    this.element.hidden = !region;
    this.#stage.redraw();
  }
}
