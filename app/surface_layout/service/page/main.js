// The page's state: one photo or the webcam, the settings, and the chosen view.

import { address, curlLine, request, stream } from "./api.js";
import { decode, drawGround, drawPicture, valueAt } from "./drawing.js";
import { $, CLASSES, element, filesOf, showDownloads, showLegend, showValues } from "./panels.js";
import { Viewer } from "./viewer.js";

let photo, viewer, stopStream, repaint, readProbe;
let replies = new Map(); // for this photo, by address
let probe = { x: 0.5, y: 0.5 };
let turn = 0; // an answer to an earlier turn must not replace a later one

const key = () => $("key").value.trim();
const kindOf = (view) => ({ ground: "navigation", popup: "popup" })[view] ?? "layout";

function addressOf(kind, suffix = "") {
  const query = { model: $("model").value, method: $("method").value };
  if (kind === "layout") query.include = "confidence,labels,contours,horizon,overlay,segmentations";
  else {
    if (kind === "navigation" && !$("height").value) throw new Error("Enter the camera's height under Settings to see free space.");
    const camera = { height_m: $("height").value, hfov_deg: $("hfov").value, pitch_deg: $("pitch").value };
    Object.assign(query, Object.fromEntries(Object.entries(camera).filter(([, value]) => value)));
    if (kind === "navigation" && !camera.pitch_deg) query.estimate_pose = true;
  }
  return address(`v1/${kind}${suffix}`, query);
}

async function ask(kind) {
  const [url, known] = [addressOf(kind), replies];
  if (!known.has(url.href)) {
    const response = await request(url, key(), photo);
    known.set(url.href, await (kind === "popup" ? response.arrayBuffer() : response.json()));
  }
  return known.get(url.href);
}

function showError(error) {
  $("error").hidden = !error;
  $("error").textContent = error?.message ?? "";
}

function showCanvas(id) {
  for (const other of ["empty", "picture", "model3d"]) $(other).hidden = other !== id;
}

async function pictureOf(view, reply) {
  if (view === "photo") {
    return createImageBitmap(photo).catch(() => Promise.reject(new Error("This browser cannot show this format. The other views work.")));
  }
  const pngs = { ...reply.confidence, overlay: reply.overlay, labels: reply.labels.full, segmentations: reply.segmentations[$("step").value] };
  return decode(pngs[view]);
}

async function showLayout(view, reply, isCurrent) {
  $("step").max = reply.segmentations.length - 1;
  const picture = await pictureOf(view, reply);
  if (!isCurrent()) return;
  let maps;
  repaint = (withProbe) => drawPicture($("picture"), picture, reply, $("lines").checked, withProbe && probe);
  readProbe = async () => {
    maps ??= CLASSES.map((name) => decode(reply.confidence[name]));
    const position = { x: Math.floor(probe.x * reply.image.width), y: Math.floor(probe.y * reply.image.height) };
    showValues(position, await Promise.all(maps.map((map) => valueAt(map, probe))));
  };
  repaint(false);
  if ($("values").children.length) readProbe();
  const more = {
    "navigation.json": async () => new Blob([JSON.stringify(await ask("navigation"))]),
    "popup.glb": async () => new Blob([await ask("popup")]),
  };
  // Live frames would replace a link under the pointer before it could be clicked.
  showDownloads(stopStream ? {} : { ...filesOf(reply), ...more }, showError);
}

async function show(reply, isCurrent) {
  const view = $("view").value;
  const kind = kindOf(view);
  showCanvas(kind === "popup" ? "model3d" : "picture");
  showLegend(view, kind === "layout" && $("lines").checked);
  showError(null);
  if (kind === "layout") await showLayout(view, reply, isCurrent);
  else repaint = readProbe = null;
  if (kind === "navigation") drawGround($("picture"), reply.grid);
  if (kind === "popup") await (viewer ??= new Viewer($("model3d"))).show(reply);
  const time = reply.timing_ms ? `, ${Math.round(reply.timing_ms.total)} ms` : "";
  const pose = reply.pose?.estimated ? `; pitch ${reply.pose.pitch_deg}° estimated from the horizon` : "";
  $("status").textContent = `${photo.name}${time}${pose}`;
}

async function refresh() {
  const mine = ++turn;
  const isCurrent = () => mine === turn;
  const kind = kindOf($("view").value);
  $("step-label").hidden = $("view").value !== "segmentations";
  stopStream?.();
  stopStream = null;
  try {
    const output = kind === "popup" ? "popup.glb" : `${kind}.json`;
    $("curl").textContent = curlLine(addressOf(kind), key(), photo?.name ?? "photo.jpg", output);
    if ($("video").srcObject && kind !== "popup") {
      const onReply = (reply, frame) => (setPhoto(frame), show(reply, isCurrent));
      stopStream = stream(addressOf(kind, "/stream"), key(), webcamFrame, onReply, showError);
    } else if (photo) {
      $("status").textContent = `${photo.name}: working…`;
      // The layout first, whatever the view, so that the downloads are this photo's.
      const layout = await ask("layout");
      if (kind !== "layout") await showLayout("overlay", layout, isCurrent);
      const reply = await ask(kind);
      if (isCurrent()) await show(reply, isCurrent);
    }
  } catch (error) {
    if (!isCurrent()) return;
    showError(error);
    showCanvas("empty");
    $("legend").replaceChildren();
    $("status").textContent = photo?.name ?? "";
  }
}

function setPhoto(file) {
  [photo, replies] = [file, new Map()];
}

function open(file) {
  if (!file) return;
  stopWebcam();
  setPhoto(file);
  for (const id of ["downloads", "values"]) $(id).replaceChildren();
  refresh();
}

async function webcamFrame() {
  const { videoWidth, videoHeight } = $("video");
  const canvas = new OffscreenCanvas(640, Math.round((640 * videoHeight) / videoWidth) || 480);
  canvas.getContext("2d").drawImage($("video"), 0, 0, canvas.width, canvas.height);
  return new File([await canvas.convertToBlob({ type: "image/jpeg", quality: 0.85 })], "webcam.jpg");
}

function stopWebcam() {
  for (const track of $("video").srcObject?.getTracks() ?? []) track.stop();
  $("video").srcObject = null;
  $("webcam").ariaPressed = "false";
}

async function toggleWebcam() {
  try {
    if ($("video").srcObject) stopWebcam();
    else {
      if (!navigator.mediaDevices) throw new Error("browsers allow it only over HTTPS or on localhost");
      $("video").srcObject = await navigator.mediaDevices.getUserMedia({ video: { facingMode: "environment" } });
      await $("video").play();
      $("webcam").ariaPressed = "true";
    }
    refresh();
  } catch (error) {
    showError(new Error(`The webcam cannot be used: ${error.message}.`));
  }
}

async function listModels() {
  try {
    const { models } = await (await request(address("v1/models"), key())).json();
    const chosen = $("model").value;
    $("model").replaceChildren(...models.map(({ name }) => element("option", { value: name, selected: name === chosen }, name)));
    showError(null);
  } catch (error) {
    showError(error);
  }
}

function moveProbe(x, y, drawn) {
  probe = { x: Math.min(0.9999, Math.max(0, x)), y: Math.min(0.9999, Math.max(0, y)) };
  if (drawn) repaint?.(true);
  readProbe?.();
}

$("confidences").append(...CLASSES.map((name) => element("option", { value: name }, name)));
$("pick").onclick = () => $("file").click();
$("file").onchange = ({ target }) => (open(target.files[0]), (target.value = ""));
$("webcam").onclick = toggleWebcam;
$("key").onchange = listModels;
$("settings").onchange = $("view").onchange = $("lines").onchange = $("step").oninput = refresh;
$("picture").onpointermove = $("picture").onpointerdown = ({ offsetX, offsetY, target }) =>
  moveProbe(offsetX / target.clientWidth, offsetY / target.clientHeight, false);
$("picture").onkeydown = (event) => {
  const step = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
  if (!step) return;
  event.preventDefault();
  moveProbe(probe.x + step[0] / 40, probe.y + step[1] / 40, true);
};
document.onpaste = ({ clipboardData }) => open(clipboardData.files[0]);
document.ondragover = document.ondragleave = document.ondrop = (event) => {
  event.preventDefault();
  document.body.classList.toggle("dragging", event.type === "dragover");
  if (event.type === "drop") open(event.dataTransfer.files[0]);
};
listModels().then(refresh);
