// The bar under the views, and the keys that do the same.

import { bindKeys, button, dropDown, element, toggleFullScreen } from "../viewer/dom.js";
import { OverlayPicker } from "../viewer/overlay.js";

// Clickers send page keys or arrows, and "b" or "." to blank the screen.
const FORWARD_KEYS = ["ArrowRight", "ArrowDown", "PageDown", " "];
const BACK_KEYS = ["ArrowLeft", "ArrowUp", "PageUp"];

export class Controls {
  #place = element("span.place");
  #notice = element("p.notice");

  constructor(presenter, signal) {
    const screen = presenter.element;
    const commands = [
      ["opinion", "Model’s opinion", "r", () => presenter.toggleOpinion()],
      ["sideBySide", "Side by side", "s", () => presenter.togglePin()],
      ["ruler", "Ruler", "m", () => presenter.toggleRuler()],
      ["write", "Conclusion", "c", () => presenter.askConclusion()],
      ["fullScreen", "Full screen", "f", () => toggleFullScreen(screen)],
    ];
    this.buttons = Object.fromEntries(
      commands.map(([icon, label, key, run]) => [
        icon,
        button(label, run, { icon, key: key.toUpperCase() }),
      ]),
    );
    this.previous = button("Previous view", () => presenter.step(-1), {
      icon: "previous",
      key: "←",
    });
    this.next = button("Next view", () => presenter.step(1), { icon: "next", key: "→" });
    this.cases = dropDown("Case", (index) => presenter.goToCase(index));
    this.picker = new OverlayPicker((overlay, opacity) => presenter.pane.choose(overlay, opacity));
    const leave = button("End presentation", () => presenter.leave(), { icon: "close" });
    this.element = element(
      "footer",
      {},
      element("div.group.steps", {}, this.previous, this.next, this.cases, this.#place),
      this.#notice,
      element("div.group", {}, this.picker.element, ...Object.values(this.buttons), leave),
    );

    const blank = () => screen.classList.toggle("blank");
    const keys = {
      ...Object.fromEntries(commands.map(([, , key, run]) => [key, run])),
      ...Object.fromEntries(FORWARD_KEYS.map((key) => [key, () => presenter.step(1)])),
      ...Object.fromEntries(BACK_KEYS.map((key) => [key, () => presenter.step(-1)])),
      ...Object.fromEntries(
        [..."+=-"].map((key) => [key, () => presenter.pane.stage?.zoomKeys[key]()]),
      ),
      0: () => presenter.resetView(),
      o: () => this.picker.toggle(),
      b: blank,
      ".": blank,
    };
    bindKeys(keys, signal);
  }

  offer(cases, notice) {
    this.cases.replaceChildren(
      ...cases.map(({ alias }, index) => new Option(`${index + 1}. ${alias}`)),
    );
    this.#notice.textContent = notice;
  }

  show({ pane, revealed, paired, isFirst, isLast }) {
    const { caseIndex, viewIndex, viewCount } = pane.step;
    this.cases.selectedIndex = caseIndex;
    this.#place.textContent = `View ${viewIndex + 1} of ${viewCount}`;
    this.previous.disabled = isFirst;
    this.next.disabled = isLast;
    this.buttons.opinion.ariaPressed = revealed;
    this.buttons.sideBySide.ariaPressed = paired;
    this.buttons.ruler.ariaPressed = Boolean(pane.stage?.tool);
    this.picker.offer(pane.overlays, pane.overlay?.overlay, pane.overlay?.opacity);
  }
}
