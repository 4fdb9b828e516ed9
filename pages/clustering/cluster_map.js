// A map of dots. The one nearest the pointer shows its tissue, in the corner that is furthest away.

/** @typedef {{ x: number, y: number, colour: string, picture: string, caption: string }} Point */
/** @typedef {{ points: Point[], legend: { name: string, colour: string }[] }} Data */

const REACH_PX = 24;

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

/** @param {string} className @param {string} colour */
function coloured(className, colour) {
  const made = element("span", className);
  made.style.background = colour;
  return made;
}

/** @param {HTMLElement} dot @param {Point} point */
function place(dot, { x, y }) {
  Object.assign(dot.style, { left: `${100 * x}%`, top: `${100 * y}%` });
  return dot;
}

/** @param {Point[]} points @param {DOMRect} box @param {MouseEvent} event */
function nearest(points, box, { clientX, clientY }) {
  const distances = points.map(({ x, y }) =>
    Math.hypot(box.x + x * box.width - clientX, box.y + y * box.height - clientY),
  );
  const least = Math.min(...distances);
  return least <= REACH_PX ? points[distances.indexOf(least)] : undefined;
}

/**
 * @param {{ data: Data, parentElement: HTMLElement,
 *   setTriggerValue: (name: string, value: string) => void }} component
 */
export default function ({ data: { points, legend }, parentElement, setTriggerValue }) {
  const dots = points.map((point) => place(coloured("ul-dot", point.colour), point));
  const ring = element("span", "ul-dot ul-pointed");
  const plane = element("div", "ul-plane", ...dots, ring);
  const [picture, caption] = [element("img", ""), element("figcaption", "")];
  picture.alt = "The field under the pointer";
  const figure = element("figure", "", picture, caption);
  const map = element("div", "ul-cluster-map", plane, figure);
  const keys = legend.map(({ name, colour }) =>
    element("span", "", coloured("ul-swatch", colour), name),
  );

  /** @param {Point | undefined} point */
  function show(point) {
    map.classList.toggle("ul-pointing", Boolean(point));
    if (!point || picture.getAttribute("src") === point.picture) return;
    picture.classList.add("ul-loading"); // The last field's tissue must not stand for this one.
    picture.src = point.picture;
    caption.textContent = point.caption;
    place(ring, point);
    figure.className = `${point.x < 0.5 ? "ul-right" : ""} ${point.y < 0.5 ? "ul-below" : ""}`;
  }

  picture.onload = () => picture.classList.remove("ul-loading");
  /** @type {Point | undefined} A click's own position is rounded, and may be nearer another dot. */
  let pointed;
  map.onpointermove = map.onpointerdown = (event) => {
    pointed = nearest(points, plane.getBoundingClientRect(), event);
    show(pointed);
  };
  map.onpointerleave = () => show(undefined);
  map.onclick = () => pointed && setTriggerValue("opened", pointed.picture);
  const whole = element("div", "ul-clusters", element("div", "ul-legend", ...keys), map);
  parentElement.querySelector(".ul-clusters")?.remove();
  parentElement.append(whole);
}
