// Lines that stay visible on any stain.

export const INK = "#14232B";
const USUAL_TYPE_PX = 14;

export function trace(context, stage, points) {
  for (const [index, point] of points.entries()) {
    context[index ? "lineTo" : "moveTo"](...stage.toScreen(point));
  }
}

export function dots(context, stage, points, radiusPx) {
  for (const [x, y] of points.map((point) => stage.toScreen(point))) {
    context.moveTo(x + radiusPx, y);
    context.arc(x, y, radiusPx, 0, 2 * Math.PI);
  }
}

/** Stroke the current path over a wider line of `halo`. Lines grow with the stage's type. */
export function outline(context, colour, { widthPx = 2, halo = "white", dashes = [] } = {}) {
  const scale = parseFloat(getComputedStyle(context.canvas).fontSize) / USUAL_TYPE_PX;
  Object.assign(context, {
    lineJoin: "round",
    strokeStyle: halo,
    lineWidth: (widthPx + 2) * scale,
  });
  context.setLineDash([]);
  context.stroke();
  Object.assign(context, { strokeStyle: colour, lineWidth: widthPx * scale });
  context.setLineDash(dashes.map((lengthPx) => lengthPx * scale));
  context.stroke();
}

/** Just outside the box, so that the line hides none of it. */
export function frame(context, stage, box) {
  const [x, y, width, height] = screenBox(stage, box);
  context.beginPath();
  context.rect(x - 3, y - 3, width + 6, height + 6);
  outline(context, INK);
}

export function screenBox(stage, [x, y, width, height]) {
  return [...stage.toScreen([x, y]), width * stage.pxPerUm, height * stage.pxPerUm];
}

export const distance = (from, to) => Math.hypot(to[0] - from[0], to[1] - from[1]);
