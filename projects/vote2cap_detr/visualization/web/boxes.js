// The boxes and their numbers, drawn in SVG over the room.

const BADGE_RADIUS = 11;
const BOX_SLACK = 0.04;  // metres by which an object's surface may lie outside its box

function addShape(parent, tag, attributes = {}) {
  return setAttributes(parent.appendChild(document.createElementNS(parent.namespaceURI, tag)), attributes);
}

function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

function addOutline(svg) {
  const outline = addShape(svg, "g", { class: "box" });
  for (const part of ["faces", "back", "front"]) addShape(outline, "path", { class: part });
  return outline;
}

function addBadge(svg, number) {
  const badge = addShape(svg, "g", { class: "badge" });
  addShape(badge, "line");
  addShape(badge, "circle", { r: BADGE_RADIUS });
  const squeezed = { textLength: 1.6 * BADGE_RADIUS, lengthAdjust: "spacingAndGlyphs" };
  addShape(badge, "text", number < 100 ? {} : squeezed).textContent = number;
  return badge;
}

/** Bit i of a corner's index is its side on axis i. */
function cornersOf(box) {
  return Array.from({ length: 8 }, (_, corner) =>
    [0, 1, 2].map((i) => box[i] + box[i + 3] * ((corner >> i & 1) - 0.5)));
}

/** Project `box` into `outline`, and return its topmost corner. */
function drawOutline(outline, box, camera) {
  const corners = cornersOf(box).map((corner) => camera.project(corner));
  const nearest = camera.axes[2].reduce((corner, forward, i) => corner | (forward < 0) << i, 0);
  const path = (from, steps) => `M${steps.map((step) => corners[from ^ step]).join("L")}`;
  const spokes = (from) => [1, 2, 4].map((step) => path(from, [0, step])).join("");
  const silhouette = `${path(nearest, [1, 3, 2, 6, 4, 5])}Z`;
  [silhouette, spokes(nearest ^ 7), silhouette + spokes(nearest)]
    .forEach((d, part) => outline.children[part].setAttribute("d", d));
  return corners.reduce((top, corner) => (corner[1] < top[1] ? corner : top));
}

/** Put `badge` as near to `anchor` as the places already `taken` and the view's edges allow. */
function placeBadge(badge, anchor, taken, camera) {
  for (let turn = 0; ; turn++) {
    const [dx, dy] = [Math.sin, Math.cos].map((wave) => 5 * Math.sqrt(turn) * wave(2.4 * turn));
    const [x, y] = [anchor[0] + dx, anchor[1] - dy];
    const isCutOff = camera.shows(anchor) && !camera.shows([x, y], BADGE_RADIUS);
    if (isCutOff && turn < 3000) continue;  // beyond that, the view is full
    if (taken.every((place) => Math.hypot(place[0] - x, place[1] - y) > 2 * BADGE_RADIUS + 1)) {
      taken.push([x, y]);
      badge.setAttribute("transform", `translate(${x} ${y})`);
      setAttributes(badge.firstChild, { x2: -dx, y2: dy });
      return;
    }
  }
}

/** The items whose boxes lie under a pixel: first those that hold what is seen there, then by depth. */
function itemsAt(items, x, y, camera) {
  const seen = camera.depthAt(x, y), start = camera.unproject(x, y, 0);
  const crossing = (box, slack) => {
    const slabs = camera.axes[2].map((step, i) =>
      [-1, 1].map((side) => (box[i] + side * (box[i + 3] / 2 + slack) - start[i]) / step).sort((a, b) => a - b));
    return [Math.max(...slabs.map(([near]) => near)), Math.min(...slabs.map(([, far]) => far))];
  };
  const hits = items.flatMap((item) => {
    const [entry, exit] = crossing(item.box, 0), [near, far] = crossing(item.box, BOX_SLACK);
    const holdsSeen = seen !== null && near <= seen && seen <= far;
    // Of nested boxes the inner one is meant.
    const rank = holdsSeen ? item.box[3] * item.box[4] * item.box[5] : entry;
    return entry <= exit ? [{ item, holdsSeen, rank }] : [];
  });
  return hits.sort((a, b) => b.holdsSeen - a.holdsSeen || a.rank - b.rank).map((hit) => hit.item);
}
