// Joins the room, the boxes and the list, which share one choice.

const svg = byId("boxes"), canvas = byId("room");
const bytes = Uint8Array.from(atob(scene.discs), (letter) => letter.charCodeAt(0));
const positions = Array.from({ length: bytes.length / DISC_BYTES }, (_, disc) =>
  new Float32Array(bytes.buffer, disc * DISC_BYTES, 3));
const camera = new Camera(
  positions.concat(items.flatMap((item) => cornersOf(item.box))), (x, y) => room?.depthAt(currentView(), x, y) ?? null);
let room = createRoom(canvas, bytes), selected = null, nextFrame;
let lastClick = null;  // where it was, and all that lay under it

function createElements() {
  for (const item of items) item.outline = addOutline(svg);
  for (const item of truths) item.outline.classList.add("truth");
  items.forEach((item, index) => {
    const isListed = index < listed.length;
    item.row = addRow(item, isListed ? index + 1 : "✕", () => visit(item === selected ? null : item));
    item.row.onpointerenter = item.row.onfocus = () => hover(item);
    item.row.onpointerleave = item.row.onblur = () => hover(null);
    item.badge = isListed ? addBadge(svg, index + 1) : null;
    item.elements = [item.row, item.outline, item.badge].filter(Boolean);
    for (const element of item.elements) element.style.setProperty("--color", `rgb(${item.color})`);
  });
  svg.append(...listed.map((item) => item.badge).reverse());  // later ones' lines pass behind
}

function mark(className, isOn) {
  for (const item of items) {
    for (const element of item.elements) element.classList.toggle(className, isOn(item));
  }
}

function hover(choice) {
  mark("hovered", (item) => item === choice);
}

function select(choice) {
  selected = choice;
  mark("selected", (item) => item === choice);
  mark("related", (item) => item === choice?.truth);
  for (const item of items) item.row.ariaCurrent = item === choice;
  choice?.row.scrollIntoView({ block: "nearest" });
  redraw();
}

function visit(choice) {
  if (choice) camera.visit(choice.box);
  select(choice);
}

function itemsUnder(element, { x, y }) {
  const numbered = items.filter((item) => item.badge?.contains(element));
  return numbered.length ? numbered : itemsAt(items.filter((item) => !item.row.hidden), x, y, camera);
}

/** Each further click on the same spot steps one box deeper. */
function click(element, { x, y }) {
  const isRepeated = lastClick && Math.hypot(x - lastClick.x, y - lastClick.y) < CLICK_TRAVEL;
  const under = isRepeated ? lastClick.under : itemsUnder(element, { x, y });
  select(under[isRepeated ? (under.indexOf(selected) + 1) % under.length : 0] ?? null);
  if (selected) camera.pivot = selected.box.slice(0, 3);
  lastClick = { x, y, under };
}

function update() {
  updateList();
  mark("missed", (item) => item.missed);
  mark("filtered", (item) => !item.shown);
  svg.classList.toggle("all-truth", byId("show-truth").checked);
  if (selected?.row.hidden) select(null);
  redraw();
}

function currentView() {
  const { size, axes, scale } = camera, cutWalls = byId("cut-walls").checked ? camera.nearWalls : 0;
  return { size, axes, scale, cutWalls, origin: camera.project([0, 0, 0]), focus: selected?.box ?? Array(6).fill(0) };
}

function redraw() {
  lastClick = null;
  camera.size = [svg.clientWidth, svg.clientHeight];
  cancelAnimationFrame(nextFrame);
  nextFrame = requestAnimationFrame(() => {
    const taken = [];
    for (const item of items.filter((item) => item.shown)) {
      const anchor = drawOutline(item.outline, item.box, camera);
      if (item.badge) placeBadge(item.badge, anchor, taken, camera);
    }
    room?.draw(currentView());
  });
}

function frame(azimuth, elevation) {
  camera.frame(azimuth, elevation);
  redraw();
}

byId("no-webgl").hidden = Boolean(room);
byId("truth-option").hidden = byId("comparing").hidden = !truths.length;
byId("score-option").hidden = !scene.predictions;
byId("reset").onclick = () => frame(scene.azimuth, scene.elevation);
byId("plan").onclick = () => frame(Math.round(camera.azimuth / (Math.PI / 2)) * Math.PI / 2, Math.PI / 2);
window.oninput = update;
window.onresize = redraw;
window.onkeydown = (event) => { if (event.key === "Escape") select(null); };
window.onpageshow = () => setTimeout(update);  // Back refills the controls, with no event of theirs
canvas.addEventListener("webglcontextlost", (event) => event.preventDefault());  // asks for it back
canvas.addEventListener("webglcontextrestored", () => {
  room = createRoom(canvas, bytes);
  redraw();
});
svg.onpointerleave = () => hover(null);
addPointerControls(svg, camera, redraw, click, (...pointer) => hover(itemsUnder(...pointer)[0]));
addKeyControls(camera, redraw);

createElements();
frame(scene.azimuth, scene.elevation);
update();
