// The page has one state. Any change of input empties its answer and begins a new one, and `render` draws it whole.

import { address, curlLine, request } from "./api.js";
import { $, element } from "./dom.js";
import { render } from "./render.js";
import { addressOf, kindOf, readKey, readSettings } from "./settings.js";
import { prepareView } from "./views.js";
import { Webcam } from "./webcam.js";
import { CLASSES, MODELS } from "./words.js";

const RETRY_MS = 1000;
const state = {
  source: null, // a File, a Webcam, or the Error with which a webcam ended
  models: null,
  curl: "",
  answer: null, // what `prepareView` made, for the present source and settings only
  error: null,
  probe: null, // where the pointer is, in shares of the picture
};
const replies = new WeakMap(); // by photo and then by address, as promises, so that nothing is asked twice
let turn = 0;

function ask(url, key, photo, isLive) {
  const known = replies.get(photo) ?? replies.set(photo, new Map()).get(photo);
  if (!known.has(url.href)) known.set(url.href, request(url, key, photo, isLive).catch((error) => (known.delete(url.href), Promise.reject(error))));
  return known.get(url.href);
}

async function update() {
  const mine = ++turn;
  render(Object.assign(state, { answer: null, error: null, curl: "" }));
  while (mine === turn) {
    const outcome = await answer().then((answer) => ({ answer, error: null }), (error) => ({ answer: null, error }));
    if (mine !== turn) return;
    render(Object.assign(state, outcome));
    const isLive = state.source instanceof Webcam;
    if (!isLive && !state.error?.passes) return;
    // A hidden tab draws nothing, and so asks for no more frames.
    await new Promise((resolve) => (state.error ? setTimeout(resolve, RETRY_MS) : requestAnimationFrame(resolve)));
  }
}

async function answer() {
  const key = readKey();
  if (!state.models) listModels((await request(address("v1/models"), key)).models);
  const { extras } = state.models.find(({ name }) => name === $("model").value);
  for (const part of ["terrain", "segmentations"]) $("view").querySelector(`[value=${part}]`).disabled = !extras.includes(part);
  $("method").disabled = !extras.includes("segmentations");
  if ($("view").selectedOptions[0].disabled) $("view").value = "overlay";

  const [source, view, settings] = [state.source, $("view").value, readSettings()];
  const [kind, isLive] = [kindOf(view), source instanceof Webcam];
  const parts = [...extras, "photo"].filter((part) => part === view || (!isLive && part !== "photo"));
  const urlOf = (wanted) => addressOf(wanted, settings, parts);
  const output = { popup: "popup.glb", cutout: "cutout.png" }[kind] ?? `${kind}.json`;
  state.curl = curlLine(urlOf(kind), key, source instanceof File ? source.name : "photo.jpg", output);
  if (source instanceof Error) throw source;
  if (!source) return null;
  const photo = isLive ? await source.frame() : source;
  return prepareView(view, photo, settings.model, (wanted) => ask(urlOf(wanted), key, photo, isLive), isLive);
}

function listModels(models) {
  state.models = models;
  $("model").replaceChildren(...models.map(({ name }) => element("option", { value: name }, MODELS[name] ?? name)));
  chooseModel(state.source instanceof Webcam ? "fast" : "default");
}

function chooseModel(name) {
  if (state.models?.some((model) => model.name === name)) $("model").value = name;
}

function setSource(source) {
  if (state.source instanceof Webcam) state.source.stop();
  Object.assign(state, { source, probe: null });
  update();
}

function toggleWebcam() {
  if (state.source instanceof Webcam) return setSource(null);
  chooseModel("fast");
  setSource(new Webcam((error) => queueMicrotask(() => setSource(error))));
}

const open = (file) => file && setSource(file);
const openExample = () => request(address("page/example.jpg")).then((blob) => open(new File([blob], "example.jpg")), setSource);

function moveProbe(x, y, isDrawn) {
  const within = (share) => Math.min(0.9999, Math.max(0, share));
  render(Object.assign(state, { probe: { x: within(x), y: within(y), isDrawn } }));
}

$("confidences").append(...Object.entries(CLASSES).map(([value, words]) => element("option", { value }, words)));
$("pick").onclick = () => $("file").click();
$("file").onchange = ({ target }) => (open(target.files[0]), (target.value = ""));
$("example").onclick = openExample;
$("webcam").onclick = toggleWebcam;
$("copy").onclick = () => (getSelection().selectAllChildren($("curl")), document.execCommand("copy")); // also over plain HTTP
$("settings").onchange = $("view").onchange = $("keep").onchange = $("step").oninput = update;
$("lines").onchange = () => render(state);
$("picture").onpointermove = $("picture").onpointerdown = ({ offsetX, offsetY, target }) =>
  moveProbe(offsetX / target.clientWidth, offsetY / target.clientHeight, false);
$("picture").onkeydown = (event) => {
  const step = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
  if (!step) return;
  event.preventDefault();
  moveProbe((state.probe?.x ?? 0.5) + step[0] / 40, (state.probe?.y ?? 0.5) + step[1] / 40, true);
};
document.onpaste = ({ clipboardData }) => open(clipboardData.files[0]);
document.ondragover = document.ondragleave = document.ondrop = (event) => {
  event.preventDefault();
  document.body.classList.toggle("dragging", event.type === "dragover");
  if (event.type === "drop") open(event.dataTransfer.files[0]);
};
update();
