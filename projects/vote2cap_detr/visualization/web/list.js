// The objects, and their list: what each row says, which rows show, and in what order.

const byId = (id) => document.getElementById(id);
const scene = JSON.parse(byId("scene").textContent);

// The numbered objects are the predictions, or else the true ones.
const listed = scene.predictions ?? scene.truths ?? [];
const truths = (scene.predictions && scene.truths) ?? [];
const items = [...listed, ...truths];
for (const item of items) {
  item.box = item.box.map((value, i) => value - (scene.centre[i] ?? 0));
  item.truth = truths[item.match];
}

const ORDERS = {
  score: () => 0,
  cider: (item) => item.counted ?? Number.MAX_VALUE,
  iou: (item) => item.iou ?? 0,
  misses: (item) => -item.missed,
};
const KINDS = {
  all: () => true,
  misses: (item) => item.missed,
  matches: (item) => item.truth?.speaker === item,
  others: (item) => !item.missed && item.truth?.speaker !== item,
};

/** Filters compare what the rows show. */
const shownValue = (value) => Number(value.toFixed(2));

function addText(parent, tag, className, textContent = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent }));
}

function addRow(item, number, onChoice) {
  const row = addText(byId("list"), "li", "");
  addText(row, "span", "number", number);
  addText(row, "span", "label", item.label);
  addText(row, "span", "figures");
  addText(row, "p", "caption", item.caption);
  const list = addText(row, "ul", "references");
  for (const reference of (item.truth ?? item).references) addText(list, "li", "", reference);
  row.tabIndex = 0;
  row.onclick = onChoice;
  row.onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    onChoice();
  };
  return row;
}

/** As the metric does: of a true object's predictions only the best counts, if its IoU is enough. */
function judge(confident, minIou) {
  for (const item of listed) Object.assign(item, { missed: false, counted: null, verdict: "no true object" });
  for (const truth of truths) {
    const claims = confident.filter((item) => item.truth === truth).sort((a, b) => b.iou - a.iou);
    truth.iou = claims[0]?.iou ?? null;
    truth.missed = !(truth.iou > minIou);
    truth.speaker = truth.missed ? null : claims[0];
    Object.assign(truth, { verdict: "missed", counted: truth.references.length ? 0 : null });
    for (const item of claims) item.verdict = truth.missed ? "too loose: a miss" : "duplicate";
    if (truth.speaker) Object.assign(truth.speaker, { verdict: "", counted: truth.speaker.cider });
  }
}

function describe(item) {
  const figures = { score: item.score, IoU: item.iou, CIDEr: item.missed ? null : item.counted };
  const known = Object.entries(figures).filter(([, value]) => value !== null);
  const parts = known.map(([name, value]) => `${name} ${value.toFixed(2)}`);
  if (scene.predictions && scene.truths && item.verdict) parts.push(item.verdict);
  return parts.join(" · ");
}

/** Read the controls, set each item's `shown` and `missed`, and write the list to match. */
function updateList() {
  const minScore = byId("score").valueAsNumber, minIou = Number(byId("match-iou").value);
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const holdsWords = (...texts) => words.every((word) => texts.join(" ").toLowerCase().includes(word));
  const isAtMost = (value, field) => !field.value || (value !== null && shownValue(value) <= field.valueAsNumber);
  const confident = listed.filter((item) => shownValue(item.score ?? 1) >= minScore);
  judge(confident, minIou);

  const missed = truths.filter((truth) => truth.missed), rows = [...confident, ...missed];
  for (const item of items) {
    const isSaid = holdsWords(item.label, item.caption);
    const isCited = !isSaid && (item.truth ?? item).references.some((text) => holdsWords(item.label, text));
    item.shown = rows.includes(item) && (isSaid || isCited) && KINDS[byId("kind").value](item)
      && isAtMost(item.counted, byId("max-cider")) && isAtMost(item.iou ?? 0, byId("max-iou"));
    item.row.hidden = !item.shown;
    item.row.classList.toggle("cited", isCited);
    item.row.querySelector(".figures").textContent = describe(item);
  }
  const key = ORDERS[byId("order").value];
  byId("list").append(...items.toSorted((a, b) => key(a) - key(b)).map((item) => item.row));
  byId("list").scrollTop = 0;
  // A true box may also show beside a prediction of it.
  for (const item of listed) if (item.shown && item.truth) item.truth.shown = true;

  const summary = [`${listed.filter((item) => item.shown).length} of ${listed.length} objects`];
  if (truths.length) summary.push(`${missed.length} of ${truths.length} true objects missed`);
  if (!scene.splitCider && listed.some((item) => item.cider !== null)) {
    summary.push("CIDEr weighs words by this scan alone");
  }
  byId("summary").textContent = summary.join(" · ");
  byId("threshold").value = minScore.toFixed(2);
}
