// Moving the camera. The view starts at the window's top left, so events give its pixels.

const CLICK_TRAVEL = 5;  // pixels; more is a drag
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const ZOOM_KEYS = { "+": 1.25, "=": 1.25, "-": 0.8 };

/** One pointer orbits, or pans with Shift or another button. Two pan and pinch. */
function addPointerControls(element, camera, redraw, onClick, onHover) {
  const pointers = new Map();
  let pressed, travel;
  element.oncontextmenu = (event) => event.preventDefault();
  element.onpointerdown = (event) => {
    [pressed, travel] = [event.target, 0];
    pointers.set(event.pointerId, event);
    element.setPointerCapture(event.pointerId);
  };
  element.onpointerup = element.onpointercancel = (event) => {
    if (pointers.delete(event.pointerId) && travel < CLICK_TRAVEL && event.button === 0) onClick(pressed, event);
  };
  element.onpointermove = (event) => {
    const last = pointers.get(event.pointerId);
    if (!last) return onHover(event.target, event);
    pointers.set(event.pointerId, event);
    const [dx, dy] = [event.x - last.x, event.y - last.y];
    const other = [...pointers.values()].find((pointer) => pointer !== event);
    travel += Math.hypot(dx, dy);
    if (travel < CLICK_TRAVEL) return;
    if (other) {
      const gap = (pointer) => Math.hypot(pointer.x - other.x, pointer.y - other.y) + 1;
      camera.pan(dx / 2, dy / 2);
      camera.zoomAt((event.x + other.x) / 2, (event.y + other.y) / 2, gap(event) / gap(last));
    } else if (event.shiftKey || event.buttons > 1) {
      camera.pan(dx, dy);
    } else {
      camera.orbit(dx, dy);
    }
    redraw();
  };
  element.addEventListener("wheel", (event) => {
    event.preventDefault();
    camera.zoomAt(event.x, event.y, Math.exp(-event.deltaY / 600));
    redraw();
  }, { passive: false });
}

/** Arrows act as a drag does, wherever the focus is, unless that is on a field that needs them. */
function addKeyControls(camera, redraw) {
  window.addEventListener("keydown", (event) => {
    const drag = ARROWS[event.key]?.map((step) => 30 * step), factor = ZOOM_KEYS[event.key];
    const isTaken = event.ctrlKey || event.metaKey || event.altKey || event.target.matches("header :is(input, select)");
    if (isTaken || !(drag || factor)) return;
    event.preventDefault();
    if (factor) camera.zoomAt(camera.size[0] / 2, camera.size[1] / 2, factor);
    else if (event.shiftKey) camera.pan(...drag);
    else camera.orbit(...drag);
    redraw();
  });
}
