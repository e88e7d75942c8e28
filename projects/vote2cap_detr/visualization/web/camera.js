// The view of the room. Places are in metres from its centre, and pixels from the top left.

const MAX_ZOOM = 100;
const SIDES = [[1, 0, 0], [0, 1, 0], [-1, 0, 0], [0, -1, 0]];  // as in walls.py
const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** An orthographic view with `target` in its middle. Its axes are right, down and forward. */
class Camera {
  /** `depthAt(x, y)` gives how far forward the surface at a pixel lies, or null. */
  constructor(positions, depthAt) {
    Object.assign(this, { positions, depthAt, size: [1, 1] });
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
    this.pivot = [0, 0, 0];
  }

  /** Put a box in the middle, with some of its surroundings. */
  visit(box) {
    const diagonal = Math.max(Math.hypot(...box.slice(3)), 0.8);
    this.zoom = clamp(this.zoom * Math.min(...this.size) / (2.2 * diagonal * this.scale), 1, MAX_ZOOM);
    this.target = this.pivot = box.slice(0, 3);
  }

  /** Turn about what was last visited, zoomed in on or panned to, which keeps its pixel. */
  orbit(dx, dy) {
    this.pivot ??= this.unproject(...this.spot, this.depthAt(...this.spot) ?? 0);
    const [x, y] = this.project(this.pivot);
    this.turn(this.azimuth - dx / 150, this.elevation + dy / 150);
    this.target = this.pivot;
    this.shift(x - this.size[0] / 2, y - this.size[1] / 2);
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

  unproject(x, y, depth) {
    const [across, down] = [x, y].map((pixel, i) => (pixel - this.size[i] / 2) / this.scale);
    const steps = [across, down, depth - dot(this.axes[2], this.target)];
    return this.target.map((value, i) => value + dot(steps, this.axes.map((axis) => axis[i])));
  }

  shows(pixel, margin = 0) {
    return pixel.every((value, i) => margin <= value && value <= this.size[i] - margin);
  }

  pan(dx, dy) {
    this.shift(dx, dy);
    [this.pivot, this.spot] = [null, this.size.map((size) => size / 2)];
  }

  shift(dx, dy) {
    const [right, down] = this.axes;
    this.target = this.target.map((value, i) => value - (right[i] * dx + down[i] * dy) / this.scale);
  }

  /** Zoom, keeping what is under the pixel (x, y) in its place. */
  zoomAt(x, y, factor) {
    const [dx, dy] = [x - this.size[0] / 2, y - this.size[1] / 2];
    this.shift(-dx, -dy);
    this.zoom = clamp(this.zoom * factor, 0.3, MAX_ZOOM);
    this.shift(dx, dy);
    [this.pivot, this.spot] = [null, [x, y]];
  }
}
