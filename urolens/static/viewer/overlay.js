// A picture laid over the tissue, its legend, and the controls that choose it.

import { dropDown, element, swatch } from "./dom.js";
import { screenBox } from "./drawing.js";

export const TISSUE_ONLY = {
  name: "none",
  cam_class: "",
  label: "Tissue only",
  url: null,
  legend: [],
};

export class OverlayLayer {
  overlay = TISSUE_ONLY;
  opacity = 0.5;
  /** A box in which the map of fields leaves the tissue clear, to be read. */
  clearing = null;
  #picture = null;
  #requests = 0;

  constructor(stage) {
    this.stage = stage;
    this.legend = new Legend(stage);
    stage.layers.push(this);
  }

  async show(overlay, opacity) {
    const changed = overlay.url !== this.overlay.url;
    if (overlay.label !== this.overlay.label) this.#picture = null;
    Object.assign(this, { overlay, opacity });
    if (changed) this.legend.show(overlay.legend);
    this.stage.redraw();
    if (changed) await this.reload();
  }

  /** Fetch the picture again. The old one stays until the new one has come. */
  async reload() {
    const request = ++this.#requests;
    if (!this.overlay.url) return;
    const decode = async (response) => createImageBitmap(await response.blob());
    const picture = await this.stage.fetch(this.overlay.url, decode);
    if (request !== this.#requests) return;
    this.#picture = picture;
    // A missing map must not pass for one on which nothing was found.
    this.legend.show(picture ? this.overlay.legend : [["The overlay could not be loaded"]]);
    this.stage.redraw();
  }

  draw(context) {
    const isGreyed = this.#picture && !this.clearing;
    this.stage.grey(isGreyed ? this.overlay.greying * this.opacity : 0);
    if (!this.#picture) return;
    const isHeat = this.overlay.name === "cam";
    context.globalAlpha = this.opacity;
    context.imageSmoothingEnabled = isHeat || this.overlay.smooth;
    context.beginPath();
    context.rect(...screenBox(this.stage, this.stage.extent));
    context.clip();
    context.drawImage(this.#picture, ...screenBox(this.stage, this.overlay.box));
    if (this.clearing && !isHeat) context.clearRect(...screenBox(this.stage, this.clearing));
  }
}

/** Some rows of the stage's one legend. */
export class Legend {
  #rows = element("div.rows");

  constructor(stage) {
    const shared = stage.element.querySelector(".legend") ?? element("div.legend.card");
    stage.element.appendChild(shared).append(this.#rows);
  }

  show(entries) {
    const row = ([name, colour]) => element("div.row", {}, colour && swatch(colour), name);
    this.#rows.replaceChildren(...entries.map(row));
  }
}

export class OverlayPicker {
  #overlays = [];
  #toggledFrom = 1;
  #list = dropDown("Overlay", () => this.#changed());
  #slider = element("input", {
    type: "range",
    ariaLabel: "Opacity",
    title: "Opacity",
    max: 1,
    step: 0.05,
  });
  element = element("div.group.overlay-picker", {}, this.#list, this.#slider);

  /** `onChange(overlay, opacity)` hears of the user's choices. */
  constructor(onChange) {
    this.onChange = onChange;
    this.#slider.oninput = () => this.#changed();
  }

  offer(overlays, chosen, opacity) {
    const labels = (some) => some.map(({ label }) => label).join();
    if (labels(overlays) !== labels(this.#overlays)) {
      this.#list.replaceChildren(...overlays.map(({ label }) => new Option(label)));
    }
    this.#overlays = overlays;
    this.#list.selectedIndex = overlays.indexOf(chosen);
    Object.assign(this.#slider, { value: opacity, disabled: !chosen?.url });
    this.element.hidden = !overlays.length;
  }

  /** Between the bare tissue and the overlay that was last on it. */
  toggle() {
    if (!this.#overlays.length) return;
    const shown = this.#list.selectedIndex;
    this.#list.selectedIndex = shown ? 0 : this.#toggledFrom;
    this.#toggledFrom = shown || this.#toggledFrom;
    this.#changed();
  }

  #changed() {
    const chosen = this.#overlays[this.#list.selectedIndex];
    this.#slider.disabled = !chosen.url;
    this.onChange(chosen, this.#slider.valueAsNumber);
  }
}

export function findOverlay(overlays, { overlay: name, cam_class }) {
  const named = overlays.filter((one) => one.name === name);
  return named.find((one) => one.cam_class === cam_class) ?? named.at(-1) ?? TISSUE_ONLY;
}
