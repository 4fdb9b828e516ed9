// Presenter mode. Stepping never asks the server: the views around the current one are already
// open, unseen and at full size, and a step only changes which one is visible.

import { element } from "../viewer/dom.js";
import { ConclusionDialog } from "./conclusion.js";
import { Controls } from "./controls.js";
import { Pane } from "./pane.js";

const PRELOADED_STEPS = [1, 2, -1];
const PRELOAD_DELAY_MS = 250; // The step is drawn first.

export default class Presenter {
  static styles = ["viewer/viewer.css", "text/text.css", "presenter/presenter.css"];
  #steps = [];
  #panes = new Map();
  #currentId = null;
  #pinnedId = null;
  /** By case: whether the model's opinion is shown, where the presenter has said. */
  #asked = new Map();
  #views = element("main");
  #preloading = 0;

  constructor({ send, signal }) {
    this.send = send;
    this.element = element("div.viewer.presenter", { hidden: true });
    this.dialog = new ConclusionDialog(send);
    this.controls = new Controls(this, signal);
    this.element.append(this.#views, this.controls.element, this.dialog.element);
    signal.onabort = () => {
      clearTimeout(this.#preloading);
      for (const pane of this.#panes.values()) pane.close();
    };
  }

  update({ key, cases, hold_back, notice }) {
    this.holdBack = hold_back;
    if (this.element.hidden) this.#open(key);
    this.#steps = cases.flatMap(({ steps, ...ofCase }, caseIndex) =>
      steps.map((step, viewIndex) => ({
        ...step,
        case: ofCase,
        caseIndex,
        viewIndex,
        viewCount: steps.length,
      })),
    );
    if (!this.#find(this.#currentId)) this.#currentId = this.#steps[0].id;
    if (!this.#find(this.#pinnedId) || this.#pinnedId === this.#currentId) this.#pinnedId = null;
    this.controls.offer(cases, notice);
    this.#show();
  }

  get pane() {
    return this.#panes.get(this.#currentId);
  }

  step(by) {
    this.#goTo(this.#neighbour(by));
  }

  goToCase(index) {
    this.#goTo(
      this.#steps.find(({ id, caseIndex }) => caseIndex === index && id !== this.#pinnedId),
    );
  }

  /** The current view stays on the left, and stepping goes on beside it. */
  togglePin() {
    const other = this.#neighbour(1) ?? this.#neighbour(-1);
    if (this.#pinnedId) this.#pinnedId = null;
    else if (other) [this.#pinnedId, this.#currentId] = [this.#currentId, other.id];
    this.#show();
  }

  toggleOpinion() {
    const { step } = this.pane;
    this.#asked.set(step.case.id, !this.#isRevealed(step));
    sessionStorage.setItem(this.askedKey, JSON.stringify([...this.#asked]));
    if (step.held_back) this.send("reveal", { item_ids: [step.item_id] });
    this.#show();
  }

  toggleRuler() {
    this.pane.toggleRuler();
    this.#show();
  }

  resetView() {
    this.pane.reset();
    this.#show();
  }

  askConclusion() {
    this.dialog.open(this.pane.step.case);
  }

  leave() {
    for (const key of [this.placeKey, this.askedKey]) sessionStorage.removeItem(key);
    this.send("leave");
  }

  #open(key) {
    this.placeKey = `urolens-presenting-${key}`; // A reload in mid-meeting keeps the place.
    this.#currentId = sessionStorage.getItem(this.placeKey);
    this.askedKey = `${this.placeKey}-asked-${this.holdBack}`;
    this.#asked = new Map(JSON.parse(sessionStorage.getItem(this.askedKey)));
    this.element.hidden = false;
    // The click on "Present" still counts, if it was a moment ago. Else the page is filled.
    if (navigator.userActivation?.isActive) this.element.requestFullscreen().catch(console.warn);
  }

  #goTo(step) {
    this.element.classList.remove("blank");
    if (step) {
      this.pane.reset();
      this.#currentId = step.id;
      sessionStorage.setItem(this.placeKey, step.id);
    }
    this.#show();
  }

  #show() {
    const onScreen = [this.#currentId, this.#pinnedId].filter(Boolean);
    const around = PRELOADED_STEPS.map((by) => this.#neighbour(by)?.id).filter(Boolean);
    this.element.classList.toggle("paired", Boolean(this.#pinnedId));
    for (const id of new Set([...onScreen, ...this.#panes.keys()])) this.#refresh(id);
    this.controls.show({
      pane: this.pane,
      revealed: this.#isRevealed(this.pane.step),
      paired: Boolean(this.#pinnedId),
      isFirst: !this.#neighbour(-1),
      isLast: !this.#neighbour(1),
    });
    clearTimeout(this.#preloading);
    this.#preloading = setTimeout(() => this.#keepOnly([...onScreen, ...around]), PRELOAD_DELAY_MS);
  }

  #keepOnly(ids) {
    for (const [id, pane] of this.#panes) {
      if (ids.includes(id)) continue;
      pane.close();
      this.#panes.delete(id);
    }
    for (const id of ids) this.#refresh(id);
  }

  #refresh(id) {
    const step = this.#find(id);
    if (!this.#panes.has(id)) this.#panes.set(id, new Pane(this.#views, step));
    const pane = this.#panes.get(id);
    pane.element.classList.toggle("current", id === this.#currentId);
    pane.element.classList.toggle("pinned", id === this.#pinnedId);
    if (step) pane.update(step, this.#isRevealed(step));
  }

  #isRevealed(step) {
    return !step.held_back && (this.#asked.get(step.case.id) ?? !this.holdBack);
  }

  #find(id) {
    return this.#steps.find((step) => step.id === id);
  }

  #neighbour(by) {
    const steps = this.#steps.filter(({ id }) => id !== this.#pinnedId);
    return steps[steps.findIndex(({ id }) => id === this.#currentId) + by];
  }
}
