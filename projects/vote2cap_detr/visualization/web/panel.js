// The list of captions, its filters, and the selection that it shares with the boxes.

const byId = (id) => document.getElementById(id);
const scene = JSON.parse(byId("scene").textContent);
const svg = byId("boxes");

// The numbered objects are the predictions, or else the true ones.
const listed = scene.predictions ?? scene.truths ?? [];
const truths = (scene.predictions && scene.truths) ?? [];
const items = [...listed, ...truths];
for (const item of items) item.box = item.box.map((value, i) => value - (scene.centre[i] ?? 0));
let selected = null;

function addText(parent, tag, className, textContent = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent }));
}

function addRow(item, number, figures, references) {
  const row = addText(byId("list"), "li", "");
  addText(row, "span", "number", number);
  addText(row, "span", "label", item.label);
  addText(row, "span", "figures", figures.filter(Boolean).join(" · "));
  addText(row, "p", "caption", item.caption);
  const list = addText(row, "ul", "references");
  for (const reference of references) addText(list, "li", "", reference);
  row.tabIndex = 0;
  row.onfocus = () => row.matches(":focus-visible") && select(item);
  row.onclick = () => select(item === selected ? null : item);
  return row;
}

function createElements() {
  const figure = (name, value) => value !== null && `${name} ${value.toFixed(2)}`;
  listed.forEach((item, index) => {
    item.truth = truths[item.match];
    const figures = [figure("score", item.score), figure("IoU", item.iou), figure("CIDEr", item.cider)];
    if (scene.predictions && scene.truths && !item.truth) figures.push("no true object");
    item.row = addRow(item, index + 1, figures, (item.truth ?? item).references);
  });
  for (const item of truths) item.row = addRow(item, "✕", ["missed"], item.references);

  // Small boxes go on top, so that one inside another can be clicked.
  const volume = ({ box }) => box[3] * box[4] * box[5];
  for (const item of [...items].sort((a, b) => volume(b) - volume(a))) item.outline = addOutline(svg);
  for (const item of truths) item.outline.classList.add("truth");
  listed.forEach((item, index) => { item.badge = addBadge(svg, index + 1); });

  for (const item of items) {
    item.elements = [item.row, item.outline, item.badge].filter(Boolean);
    for (const element of item.elements) {
      element.style.setProperty("--color", `rgb(${item.color})`);
      element.onpointerenter = () => mark(item, "hovered", true);
      element.onpointerleave = () => mark(item, "hovered", false);
    }
  }
}

function mark(item, className, on) {
  for (const element of item.elements) element.classList.toggle(className, on);
}

function select(choice) {
  selected = choice;
  for (const item of items) {
    mark(item, "selected", item === choice);
    mark(item, "related", item === choice?.truth);
  }
  choice?.row.scrollIntoView({ block: "nearest" });
  redraw();
}

/** Apply the slider and the search. A true object is missed if the slider leaves it no match. */
function filter() {
  const threshold = byId("score").valueAsNumber;
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const confident = listed.filter((item) => (item.score ?? 1) >= threshold);
  const missed = truths.filter((truth) => !confident.some((item) => item.truth === truth));
  for (const item of items) {
    const text = `${item.label} ${item.caption}`.toLowerCase();
    item.shown = words.every((word) => text.includes(word)) && (item.score ?? 1) >= threshold;
  }
  for (const truth of truths) {
    const isMissed = missed.includes(truth);
    mark(truth, "missed", isMissed);
    truth.row.hidden = !isMissed;
    if (!isMissed) truth.shown = listed.some((item) => item.shown && item.truth === truth);
  }
  for (const item of items) mark(item, "filtered", !item.shown);
  if (selected && (!selected.shown || selected.row.hidden)) select(null);

  const summary = [`${listed.filter((item) => item.shown).length} of ${listed.length} objects`];
  if (truths.length) summary.push(`${missed.length} of ${truths.length} true objects missed`);
  if (!scene.splitCider && listed.some((item) => item.cider !== null)) {
    summary.push("CIDEr weighs words by this scan alone");
  }
  byId("summary").textContent = summary.join(" · ");
  byId("threshold").value = threshold.toFixed(2);
  drawBoxes();
}

function drawBoxes() {
  const taken = [];
  camera.size = [svg.clientWidth, svg.clientHeight];
  for (const item of items.filter((item) => item.shown)) {
    const anchor = drawOutline(item.outline, item.box, camera);
    if (item.badge) placeBadge(item.badge, anchor, taken);
  }
}

let nextFrame;
function redraw() {
  cancelAnimationFrame(nextFrame);
  nextFrame = requestAnimationFrame(() => {
    drawBoxes();
    drawRoom?.(camera, byId("cut-walls").checked ? camera.nearWalls : 0, selected?.box);
  });
}

function frame(azimuth, elevation) {
  camera.frame(azimuth, elevation);
  redraw();
}

const bytes = Uint8Array.from(atob(scene.discs), (letter) => letter.charCodeAt(0));
const positions = Array.from({ length: bytes.length / DISC_BYTES }, (_, disc) =>
  new Float32Array(bytes.buffer, disc * DISC_BYTES, 3));
const camera = new Camera(positions.concat(items.flatMap((item) => cornersOf(item.box))));
const drawRoom = createRoom(byId("room"), bytes);
if (!drawRoom) byId("hint").textContent = "This browser lacks WebGL 2, so only the boxes are drawn.";

byId("truth-option").hidden = !truths.length;
byId("score-option").hidden = !scene.predictions;
byId("search").oninput = byId("score").oninput = filter;
byId("cut-walls").onchange = window.onresize = redraw;
byId("show-truth").onchange = (event) => svg.classList.toggle("all-truth", event.target.checked);
byId("reset").onclick = () => frame(scene.azimuth, scene.elevation);
byId("plan").onclick = () => frame(Math.round(camera.azimuth / (Math.PI / 2)) * Math.PI / 2, Math.PI / 2);
window.onkeydown = (event) => { if (event.key === "Escape") select(null); };
addControls(svg, camera, redraw, (target) =>
  select(items.find((item) => item.elements.includes(target.parentNode)) ?? null));

createElements();
frame(scene.azimuth, scene.elevation);
filter();
