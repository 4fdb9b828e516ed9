// The viewer on a slide's case page. Only a choice, a correction or a saved view reruns the script.

import { CorrectionsLayer } from "../viewer/corrections.js";
import { bindKeys, button, element, toggleFullScreen } from "../viewer/dom.js";
import { HotSpot } from "../viewer/hot-spot.js";
import { OverlayLayer, OverlayPicker, findOverlay } from "../viewer/overlay.js";
import { Stage } from "../viewer/stage.js";
import { FieldCard } from "./field-card.js";
import { FragmentsLayer } from "./fragments.js";
import { SaveViewForm } from "./save-view.js";
import { Toolbox } from "./toolbox.js";
import { Tour } from "./tour.js";

const FIELD_MARGINS = { above: 0.55, around: 0.3 }; // In fields. The card lies above.
const REFRESH_MS = 1000;
const REST_PER_FETCH = 4; // The map of a huge slide is slow to draw, and must not starve its job.
const AWAITED_FIELD = { reading: "Reading this field…" };
const FIRST_LOOK = { box: null, overlay: "classes", cam_class: "", opacity: 0.4 };

/** How each slide was left, for when Streamlit builds its viewer anew. */
const looks = new Map();

export default class Workbench {
  static styles = ["viewer/viewer.css", "slide/slide.css"];
  element = element("div.viewer.workbench");
  #result = null;

  constructor({ send, isPending, signal }) {
    Object.assign(this, { send, isPending, signal });
  }

  update({ key, image, result, max_caption_length }) {
    if (!this.stage) this.#build(key, image, max_caption_length);
    this.#result = result;
    const overlays = result?.overlays ?? [];
    const overlay = findOverlay(overlays, this.look);
    this.picker.offer(overlays, overlay, this.look.opacity);
    this.overlay.show(overlay, this.look.opacity);
    this.toolbox.offerCorrections(result);
    if (result?.buds && !this.isPending("add_bud", "remove_bud")) {
      this.toolbox.tools.buds.show(result.buds);
    }
    this.fragments.show(result?.fragments ?? []);
    this.corrections.show(result?.corrections);
    if (!this.isPending("move_hot_spot")) this.hotSpot.show(result?.hot_spot);
    this.card.patterns = result?.patterns ?? [];
    if (!this.isPending("choose")) this.#showField(result?.field);
  }

  #showField(field) {
    this.overlay.clearing = field?.gland ? null : field?.box;
    this.tour.show(this.#result?.deciding ?? [], field?.index);
    this.card.show(field);
  }

  /** The earlier field's card goes at once, or a quick click on it would relabel that field. */
  #choose(point_um, field = point_um && AWAITED_FIELD) {
    if (!this.#result) return;
    this.#showField(field);
    this.send("choose", { point_um, is_whole_field: Boolean(field?.box) });
  }

  #build(key, image, maxCaptionLength) {
    const { send } = this;
    if (!looks.has(key)) looks.set(key, { ...FIRST_LOOK });
    this.look = looks.get(key);
    const stage = (this.stage = new Stage(this.element, image, this.look.box));
    stage.addZoomButtons();
    stage.addEventListener("moved", () => (this.look.box = stage.box));

    this.overlay = new OverlayLayer(stage);
    this.fragments = new FragmentsLayer(stage);
    this.corrections = new CorrectionsLayer(stage, (region) => send("remove_region", { region }));
    this.hotSpot = new HotSpot(stage, (centre_um) => send("move_hot_spot", { centre_um }));
    this.card = new FieldCard(stage, send, (point) => this.#choose(point));
    this.toolbox = new Toolbox(stage, send);
    this.picker = new OverlayPicker((overlay, opacity) => {
      Object.assign(this.look, { overlay: overlay.name, cam_class: overlay.cam_class, opacity });
      this.overlay.show(overlay, opacity);
    });
    this.tour = new Tour((field) => this.#visit(field));
    this.form = new SaveViewForm((caption) => this.#save(caption), maxCaptionLength);
    stage.element.append(this.form.element);
    this.element.prepend(this.#toolbar());
    this.element.append(this.card.element, this.toolbox.card.element, this.tour.element);

    this.#bindKeys();
    this.#keepFillingIn();
    this.signal.onabort = () => stage.close();
  }

  #toolbar() {
    return element(
      "div.bar.toolbar",
      {},
      this.toolbox.element,
      this.picker.element,
      element(
        "div.group",
        {},
        button("Save view", () => this.form.open(), { icon: "save", key: "V", labelled: true }),
        button("Full screen", () => toggleFullScreen(this.element), {
          icon: "fullScreen",
          key: "F",
        }),
      ),
    );
  }

  #bindKeys() {
    const keys = {
      n: () => this.tour.step(1),
      p: () => this.tour.step(-1),
      o: () => this.picker.toggle(),
      v: () => this.form.open(),
      f: () => toggleFullScreen(this.element),
      "ctrl+z": () => this.#result && this.send("undo"),
      Escape: () => this.toolbox.pick("inspect"),
      ...this.stage.zoomKeys,
    };
    bindKeys(keys, this.signal);
  }

  #visit(field) {
    const [x, y, width, height] = field.box;
    const { above, around } = FIELD_MARGINS;
    const size = [width * (1 + 2 * around), height * (1 + above + around)];
    this.stage.fit([x - width * around, y - height * above, ...size], { glide: true });
    this.#choose([x + width / 2, y + height / 2], field);
  }

  #save(caption) {
    const { name: overlay, cam_class } = this.overlay.overlay;
    const view = {
      box: this.stage.visibleBox,
      overlay,
      cam_class,
      opacity: this.look.opacity,
      caption,
    };
    this.send("keep_view", { view });
  }

  async #keepFillingIn() {
    while (!this.signal.aborted) {
      const started = performance.now();
      if (this.#result?.filling_in && !document.hidden) await this.overlay.reload();
      const restMs = Math.max(REFRESH_MS, REST_PER_FETCH * (performance.now() - started));
      await new Promise((resolve) => setTimeout(resolve, restMs));
    }
  }
}
