// The buttons that choose what the pointer does.

import { button, element } from "../viewer/dom.js";
import { Ruler } from "../viewer/lengths.js";
import { RegionTool } from "./region-tool.js";

const HINTS = {
  ruler: "Drag to measure. Hold Shift to move the slide.",
  include: "Draw around the tissue that should count. All the rest is left out.",
  exclude: "Draw around the tissue to leave out.",
};

export class Toolbox {
  #hint = element("div.hint.card", { hidden: true });

  constructor(stage, onRegion) {
    const drawn = (region) => {
      this.pick("inspect");
      onRegion(region);
    };
    this.stage = stage;
    this.tools = {
      inspect: null,
      ruler: new Ruler(stage),
      include: new RegionTool(stage, "include", drawn),
      exclude: new RegionTool(stage, "exclude", drawn),
    };
    const labels = { inspect: "Inspect", ruler: "Ruler", include: "Include", exclude: "Exclude" };
    this.buttons = new Map(
      Object.entries(labels).map(([name, label]) => [
        name,
        button(label, () => this.pick(name), { icon: name, labelled: true }),
      ]),
    );
    this.element = element("div.group.tools", {}, ...this.buttons.values());
    stage.element.append(this.#hint);
    this.pick("inspect");
  }

  /** Regions need a map of fields to act on; `keys` gives their colours. */
  offerRegions(keys) {
    for (const name of ["include", "exclude"]) {
      this.tools[name].keys = keys;
      this.buttons.get(name).hidden = !keys;
    }
  }

  pick(chosen) {
    this.stage.tool = this.tools[chosen];
    this.tools.ruler.clear();
    for (const [name, one] of this.buttons) one.ariaPressed = name === chosen;
    Object.assign(this.#hint, { textContent: HINTS[chosen], hidden: !HINTS[chosen] });
  }
}
