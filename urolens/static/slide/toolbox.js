// The buttons that choose what the pointer does.

import { button, element } from "../viewer/dom.js";
import { Ruler } from "../viewer/lengths.js";
import { BudTool } from "./bud-tool.js";
import { PatternCard } from "./pattern-card.js";
import { RegionTool } from "./region-tool.js";

const HINTS = {
  ruler: "Drag to measure. Hold Shift to move the slide.",
  pattern: "Draw around the tissue, then choose its pattern.",
  buds: "Click a ringed bud to remove it, or an unringed one to add it.",
  include: "Draw around the tissue that should count. All the rest is left out.",
  exclude: "Draw around the tissue to leave out.",
};

export class Toolbox {
  #hint = element("div.hint.card", { hidden: true });

  constructor(stage, send) {
    const add = (region) => send("add_region", { region });
    const drawn = (region) => {
      this.pick("inspect");
      if (region.kind === "pattern") this.card.open(region);
      else add(region);
    };
    this.card = new PatternCard(stage, add);
    this.stage = stage;
    this.tools = {
      inspect: null,
      ruler: new Ruler(stage),
      pattern: new RegionTool(stage, "pattern", drawn),
      buds: new BudTool(stage, send),
      include: new RegionTool(stage, "include", drawn),
      exclude: new RegionTool(stage, "exclude", drawn),
    };
    const labels = {
      inspect: "Inspect",
      ruler: "Ruler",
      pattern: "Pattern",
      buds: "Buds",
      include: "Include",
      exclude: "Exclude",
    };
    this.buttons = new Map(
      Object.entries(labels).map(([name, label]) => [
        name,
        button(label, () => this.pick(name), { icon: name, labelled: true }),
      ]),
    );
    this.undo = button("Undo", () => send("undo"), { icon: "undo", key: "Ctrl+Z", labelled: true });
    this.element = element("div.group.tools", {}, ...this.buttons.values(), this.undo);
    stage.element.append(this.#hint);
    this.pick("inspect");
  }

  /** Corrections need a map of fields to act on. */
  offerCorrections(result) {
    for (const name of ["pattern", "include", "exclude"]) this.buttons.get(name).hidden = !result;
    this.buttons.get("buds").hidden = !result?.buds;
    Object.assign(this.undo, { hidden: !result, disabled: !result?.can_undo });
    this.card.patterns = result?.patterns ?? [];
  }

  pick(chosen) {
    this.stage.tool = this.tools[chosen];
    this.tools.ruler.clear();
    this.card.close();
    for (const [name, one] of this.buttons) one.ariaPressed = name === chosen;
    Object.assign(this.#hint, { textContent: HINTS[chosen], hidden: !HINTS[chosen] });
  }
}
