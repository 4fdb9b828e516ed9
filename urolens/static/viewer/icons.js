// Line icons on a grid of 24.

const SVG = "http://www.w3.org/2000/svg";
const OUTLINE = "M12 3c5 0 9 3 9 8s-3 10-8 10S3 19 3 13 7 3 12 3z";
const PATHS = {
  inspect: "M6 3v15l4-3.5 3 6.5 2.5-1.2-3-6.3H18z",
  ruler: "M3 16 16 3l5 5L8 21zM7 12l2 2M10 9l3 3M13 6l2 2",
  include: `${OUTLINE}M8 12h8M12 8v8`,
  exclude: `${OUTLINE}M8 12h8`,
  pattern: `${OUTLINE}M8 14l6-6M11 16l5-5`,
  buds: "M12 5a7 7 0 1 0 .01 0zM12 11a1 1 0 1 0 .01 0z",
  move: "M12 3v18M3 12h18M9 6l3-3 3 3M9 18l3 3 3-3M6 9l-3 3 3 3M18 9l3 3-3 3",
  plus: "M5 12h14M12 5v14",
  minus: "M5 12h14",
  whole: "M4 5h16v14H4zM9 10h6v4H9z",
  fullScreen: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  save: "M6 4h12v17l-6-4.5L6 21z",
  close: "M6 6l12 12M18 6 6 18",
  undo: "M8 4 4 8l4 4M4 8h10a6 6 0 0 1 0 12H8",
  previous: "M15 5l-7 7 7 7",
  next: "M9 5l7 7-7 7",
  down: "M12 4v15M6 13l6 6 6-6",
  sideBySide: "M3 5h18v14H3zM12 5v14",
  opinion: "M2 12q10-14 20 0-10 14-20 0zM12 9.5a2.5 2.5 0 1 0 .01 0z",
  write: "M4 20l1-5L16 4l4 4L9 19zM14 6l4 4",
};

export function icon(name) {
  const picture = document.createElementNS(SVG, "svg");
  picture.setAttribute("viewBox", "0 0 24 24");
  picture.appendChild(document.createElementNS(SVG, "path")).setAttribute("d", PATHS[name]);
  return picture;
}
