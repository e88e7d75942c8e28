// The camera, its controls, and the boxes drawn over the room.

const BADGE_RADIUS = 11;
const SIDES = [[1, 0, 0], [0, 1, 0], [-1, 0, 0], [0, -1, 0]];  // as in walls.py
const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** An orthographic view that orbits `target`. Its axes are right, down and forward. */
class Camera {
  constructor(positions) {
    this.positions = positions;
    this.size = [1, 1];  // of the view, in pixels
  }

  turn(azimuth, elevation) {
    Object.assign(this, { azimuth, elevation: clamp(elevation, 0, Math.PI / 2) });
    const [cosA, sinA] = [Math.cos(azimuth), Math.sin(azimuth)];
    const [cosE, sinE] = [Math.cos(this.elevation), Math.sin(this.elevation)];
    this.axes = [[-sinA, cosA, 0], [cosA * sinE, sinA * sinE, -cosE], [-cosA * cosE, -sinA * cosE, -sinE]];
  }

  /** Turn, and fit the whole room into the view. */
  frame(azimuth, elevation) {
    this.turn(azimuth, elevation);
    const [x, y] = this.axes.map((axis) => {
      const values = this.positions.map((position) => dot(axis, position));
      const [low, high] = [Math.min, Math.max].map((pick) => values.reduce((a, b) => pick(a, b)));
      return { middle: (low + high) / 2, extent: Math.max(high - low, 0.1) };
    });
    this.target = [0, 1, 2].map((i) => this.axes[0][i] * x.middle + this.axes[1][i] * y.middle);
    this.span = [x.extent / 0.9, y.extent / 0.88];
    this.zoom = 1;
  }

  /** Pixels per metre. */
  get scale() {
    return this.zoom * Math.min(this.size[0] / this.span[0], this.size[1] / this.span[1]);
  }

  get nearWalls() {
    const toViewer = [Math.cos(this.azimuth), Math.sin(this.azimuth), 0];
    if (this.elevation > 1.45) return 0;
    return SIDES.reduce((bits, side, k) => bits | (dot(side, toViewer) > 0.25) << k, 0);
  }

  project(position) {
    const offset = position.map((value, i) => value - this.target[i]);
    return this.size.map((size, i) => size / 2 + dot(this.axes[i], offset) * this.scale);
  }

  pan(dx, dy) {
    const [right, down] = this.axes;
    this.target = this.target.map((value, i) => value - (right[i] * dx + down[i] * dy) / this.scale);
  }

  /** Zoom, keeping what is under the pixel (x, y) in its place. */
  zoomAt(x, y, factor) {
    const [dx, dy] = [x - this.size[0] / 2, y - this.size[1] / 2];
    this.pan(-dx, -dy);
    this.zoom = clamp(this.zoom * factor, 0.3, 40);
    this.pan(dx, dy);
  }
}

/** One pointer orbits, or pans with Shift or another button. Two pan and pinch. */
function addControls(element, camera, redraw, onClick) {
  const pointers = new Map();
  let pressed, travel;
  element.oncontextmenu = (event) => event.preventDefault();
  element.onpointerdown = (event) => {
    [pressed, travel] = [event.target, 0];
    pointers.set(event.pointerId, event);
    element.setPointerCapture(event.pointerId);
  };
  element.onpointerup = element.onpointercancel = (event) => {
    if (pointers.delete(event.pointerId) && travel < 5 && event.button === 0) onClick(pressed);
  };
  element.onpointermove = (event) => {
    const last = pointers.get(event.pointerId);
    if (!last) return;
    pointers.set(event.pointerId, event);
    const [dx, dy] = [event.x - last.x, event.y - last.y];
    const other = [...pointers.values()].find((pointer) => pointer !== event);
    travel += Math.hypot(dx, dy);
    if (other) {
      const gap = (pointer) => Math.hypot(pointer.x - other.x, pointer.y - other.y) + 1;
      camera.pan(dx / 2, dy / 2);
      camera.zoomAt((event.x + other.x) / 2, (event.y + other.y) / 2, gap(event) / gap(last));
    } else if (event.shiftKey || event.buttons > 1) {
      camera.pan(dx, dy);
    } else {
      camera.turn(camera.azimuth - dx / 150, camera.elevation + dy / 150);
    }
    redraw();
  };
  element.addEventListener("wheel", (event) => {
    event.preventDefault();
    camera.zoomAt(event.x, event.y, Math.exp(-event.deltaY / 600));
    redraw();
  }, { passive: false });
}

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

/** Put `badge` as near to `anchor` as the places already `taken` allow. */
function placeBadge(badge, anchor, taken) {
  for (let turn = 0; ; turn++) {
    const [dx, dy] = [Math.sin, Math.cos].map((wave) => 5 * Math.sqrt(turn) * wave(2.4 * turn));
    const [x, y] = [anchor[0] + dx, anchor[1] - dy];
    if (taken.every((place) => Math.hypot(place[0] - x, place[1] - y) > 2 * BADGE_RADIUS + 1)) {
      taken.push([x, y]);
      badge.setAttribute("transform", `translate(${x} ${y})`);
      setAttributes(badge.firstChild, { x2: -dx, y2: dy });
      return;
    }
  }
}
