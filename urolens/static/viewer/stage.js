// One image under deep zoom, with layers drawn over it. Everything outside this file works in µm:
// a point is [x, y] and a box is [x, y, width, height].

import { openDeepZoom } from "./deep-zoom.js";
import { button, element } from "./dom.js";
import { scaleBar } from "./lengths.js";

const ZOOM_STEP = 2;
const SLIP_PX = 5; // As far as OpenSeadragon lets a click slip.
const WHOLE_SHARE = 0.999;

export class Stage extends EventTarget {
  /** Each has `draw(context)`, and may have `click(point)` or a tool's handlers. */
  layers = [];
  /** Asked before the layers if it `grabs(point)`; then gets `grab`, `drag` and `drop`. */
  tool = null;
  #viewer;
  #frame = 0;
  #held = null;
  #pressedAt = null;
  #wanted = null;
  #awaited = new Set(["tiles"]);
  #canvas = element("canvas.layers");

  /** `parent` must be on the page. */
  constructor(parent, image, box = null) {
    super();
    this.image = image;
    this.extent = [0, 0, ...image.size_px.map((side) => side * image.um_per_px)];
    this.pins = element("div.pins");
    this.element = parent.appendChild(element("div.stage", { ariaBusy: true }));
    this.#viewer = openDeepZoom(this.element, image);
    this.element.append(this.#canvas, this.pins);
    this.layers.push(scaleBar(this));
    this.#listen();
    this.fit(box);
  }

  /** Null until the image has opened. */
  get box() {
    if (!this.#viewer.isOpen()) return null;
    const { x, y, width, height } = this.#viewer.viewport.getBounds().times(this.extent[2]);
    return [x, y, width, height];
  }

  /** What is in view of the image itself; null where that is all of it, or none. */
  get visibleBox() {
    const [view, image] = [this.box ?? this.extent, this.extent].map(
      (box) => new OpenSeadragon.Rect(...box),
    );
    const seen = view.intersection(image);
    if (!seen || seen.width * seen.height > WHOLE_SHARE * image.width * image.height) return null;
    return [seen.x, seen.y, seen.width, seen.height];
  }

  /** Show all of `box`, or of the image. It stays fitted on a resize, until the user moves. */
  fit(box, { glide = false } = {}) {
    this.#wanted = box ?? this.extent;
    if (!this.#viewer.isOpen()) return;
    const bounds = new OpenSeadragon.Rect(...this.#wanted.map((um) => um / this.extent[2]));
    this.#viewer.viewport.fitBounds(bounds, !glide);
  }

  zoom(steps) {
    this.#wanted = null;
    this.#viewer.viewport.zoomBy(ZOOM_STEP ** steps).applyConstraints();
  }

  get zoomKeys() {
    const closer = () => this.zoom(1);
    return {
      "+": closer,
      "=": closer,
      "-": () => this.zoom(-1),
      0: () => this.fit(null, { glide: true }),
    };
  }

  addZoomButtons() {
    const buttons = [
      button("Zoom in", this.zoomKeys["+"], { icon: "plus", key: "+" }),
      button("Zoom out", this.zoomKeys["-"], { icon: "minus", key: "−" }),
      button("Whole image", this.zoomKeys[0], { icon: "whole", key: "0" }),
    ];
    this.element.append(element("div.zoom.card", {}, ...buttons));
  }

  /** Screen pixels to one µm. */
  get pxPerUm() {
    const { viewport } = this.#viewer;
    return (viewport.getZoom(true) * viewport.getContainerSize().x) / this.extent[2];
  }

  /** Take this share of its colour from the tissue. */
  grey(share) {
    this.#viewer.element.style.filter = share ? `grayscale(${share})` : "";
  }

  /** Put a child of `pins` at a point. */
  place(pin, point) {
    const [x, y] = this.toScreen(point);
    pin.style.translate = `${Math.round(x)}px ${Math.round(y)}px`;
  }

  toScreen([x, y]) {
    const point = new OpenSeadragon.Point(x, y).divide(this.extent[2]);
    const pixel = this.#viewer.viewport.pixelFromPoint(point, true);
    return [pixel.x, pixel.y];
  }

  /** However often it is asked for, the layers are drawn once before the next frame. */
  redraw() {
    if (!this.element.isConnected) return;
    this.#frame ||= requestAnimationFrame(() => this.#draw());
  }

  /** What `read(response)` makes of something for a layer; null where it cannot be had. */
  async fetch(url, read = (response) => response.json()) {
    const request = fetch(url).then((response) => (response.ok ? read(response) : null));
    this.#await(request, true);
    const content = await request.catch(() => null); // The server is away.
    this.#await(request, false);
    return content;
  }

  close() {
    cancelAnimationFrame(this.#frame);
    this.#viewer.destroy();
    this.element.remove();
  }

  #draw() {
    cancelAnimationFrame(this.#frame);
    this.#frame = 0;
    if (!this.#viewer.isOpen()) return;
    const { x: width, y: height } = this.#viewer.viewport.getContainerSize();
    Object.assign(this.#canvas, {
      width: width * devicePixelRatio,
      height: height * devicePixelRatio,
    });
    this.element.classList.toggle("shows-all", !this.visibleBox);
    const context = this.#canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    for (const layer of this.layers) {
      context.save();
      layer.draw(context);
      context.restore();
    }
  }

  #await(thing, isAwaited) {
    this.#awaited[isAwaited ? "add" : "delete"](thing);
    this.element.ariaBusy = this.#awaited.size > 0;
  }

  #listen() {
    const on = (name, handler) => this.#viewer.addHandler(name, handler);
    const handlers = () => [this.tool, ...this.layers].filter(Boolean);
    const grabbing = (point) => handlers().find((one) => one.grabs?.(point));
    const refit = () => this.#wanted && this.fit(this.#wanted);
    on("open", refit);
    on("after-resize", () => queueMicrotask(refit));
    on("update-viewport", () => this.#draw());
    on("animation-finish", () => this.dispatchEvent(new Event("moved")));
    on("fully-loaded-change", ({ fullyLoaded }) => this.#await("tiles", !fullyLoaded));
    for (const name of ["canvas-scroll", "canvas-pinch", "navigator-click", "navigator-drag"]) {
      on(name, () => (this.#wanted = null));
    }
    on("canvas-press", ({ position, originalEvent }) => {
      const point = this.#toUm(position);
      this.#held = originalEvent.shiftKey ? null : grabbing(point);
      this.#pressedAt = position;
      this.#held?.grab(point);
    });
    on("canvas-drag", (event) => {
      event.preventDefaultAction = Boolean(this.#held);
      if (!this.#held) return void (this.#wanted = null);
      if (this.#pressedAt?.distanceTo(event.position) <= SLIP_PX) return;
      this.#pressedAt = null;
      this.#held.drag(this.#toUm(event.position));
      this.redraw();
    });
    on("canvas-drag-end", (event) => {
      event.preventDefaultAction = Boolean(this.#held);
      if (!this.#pressedAt) this.#held?.drop();
      this.redraw();
    });
    on("canvas-click", ({ quick, position }) => {
      const handler = this.tool ?? this.layers.find((one) => one.click);
      if (quick) handler?.click?.(this.#toUm(position));
    });
    this.#viewer.canvas.addEventListener("pointermove", ({ offsetX, offsetY }) => {
      const point = this.#viewer.isOpen() && this.#toUm(new OpenSeadragon.Point(offsetX, offsetY));
      this.#viewer.canvas.style.cursor = (point && (grabbing(point) ?? this.tool)?.cursor) || "";
    });
  }

  #toUm(pixel) {
    const { x, y } = this.#viewer.viewport.pointFromPixel(pixel, true).times(this.extent[2]);
    return [x, y];
  }
}
