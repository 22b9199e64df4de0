// From the service's replies to an answer that can be drawn at once, with nothing more to wait for.

import { $ } from "./dom.js";
import { decode, drawGround, drawLines, pngBlob, valueAt } from "./drawing.js";
import { kindOf } from "./settings.js";
import { readGlb } from "./viewer.js";
import { CLASSES } from "./words.js";

// `ask` takes a kind of request and gives its reply for this photo.
export async function prepareView(view, photo, model, ask, isLive) {
  const reply = await ask(kindOf(view));
  const prepare = { layout: layoutView, navigation: groundView, popup: popupView, cutout: cutoutView }[kindOf(view)];
  const time = reply.timing_ms ? `, ${Math.round(reply.timing_ms.total)} ms` : "";
  const pose = reply.pose?.estimated ? `; pitch ${reply.pose.pitch_deg}°, estimated from the horizon` : "";
  // Live frames would replace a link under the pointer before it could be clicked.
  const files = isLive ? {} : downloads(`${photo.name.replace(/\.\w+$/, "")}-${model}`, ask, view, Number($("step").value));
  return { view, files, status: `${photo.name}${time}${pose}`, ...(await prepare(reply, view)) };
}

async function layoutView(reply, view) {
  const png = { ...reply.confidence, overlay: reply.classes, photo: reply.photo, labels: reply.labels.full, terrain: reply.terrain, segmentations: reply.segmentations?.[$("step").value] }[view];
  const maps = Object.fromEntries(await Promise.all(Object.keys(CLASSES).map(async (name) => [name, await decode(reply.confidence[name])])));
  const picture = await decode(png);
  return {
    hasLines: true,
    draw(canvas, withLines, probe) {
      Object.assign(canvas, reply.maps).getContext("2d").drawImage(picture, 0, 0, canvas.width, canvas.height);
      drawLines(canvas, reply, withLines, probe);
    },
    describe(probe) {
      const values = Object.fromEntries(Object.entries(maps).map(([name, map]) => [name, valueAt(map, probe)]));
      const likeliest = ["support", "vertical", "sky"].reduce((best, name) => (values[name] > values[best] ? name : best));
      const [x, y] = [Math.floor(probe.x * reply.image.width), Math.floor(probe.y * reply.image.height)];
      return { words: `x ${x}, y ${y}: ${CLASSES[likeliest]} (${likeliest})`, values };
    },
  };
}

function groundView({ grid }) {
  const { width, height, resolution, origin } = grid.info;
  return {
    draw: (canvas) => drawGround(canvas, grid),
    describe(probe) {
      const [column, row] = [Math.floor((1 - probe.y) * (width - 0.01)), Math.floor((1 - probe.x) * (height - 0.01))];
      const [ahead, left] = [origin.position.x + (column + 0.5) * resolution, origin.position.y + (row + 0.5) * resolution];
      const cell = { "-1": "not seen, or doubtful", 0: "free" }[grid.data[row * width + column]] ?? "an obstacle";
      const aside = `${Math.abs(left).toFixed(2)} m to the ${left > 0 ? "left" : "right"}`;
      return { words: `${Math.hypot(ahead, left).toFixed(2)} m away, ${aside}: ${cell}` };
    },
  };
}

async function popupView(glb) {
  return { scene: await readGlb(await glb.arrayBuffer()) };
}

async function cutoutView(png) {
  const picture = await createImageBitmap(png);
  const scale = Math.min(1, 1600 / Math.max(picture.width, picture.height));
  const size = { width: picture.width * scale, height: picture.height * scale };
  return { draw: (canvas) => Object.assign(canvas, size).getContext("2d").drawImage(picture, 0, 0, canvas.width, canvas.height) };
}

// For each link, the file's name and a function that gives its Blob, so that nothing is made until it is wanted.
function downloads(stem, ask, view, step) {
  const json = (kind) => async () => new Blob([JSON.stringify(await ask(kind))]);
  const png = (choose) => async () => pngBlob(choose(await ask("layout")));
  const files = { "layout.json": json("layout"), "navigation.json": json("navigation"), "popup.glb": () => ask("popup"), "cutout.png": () => ask("cutout") };
  files["overlay.png"] = png((reply) => reply.classes);
  for (const name of ["main", "full"]) files[`labels_${name}.png`] = png((reply) => reply.labels[name]);
  for (const name in CLASSES) files[`confidence_${name}.png`] = png((reply) => reply.confidence[name]);
  if (view === "terrain") files["terrain.png"] = png((reply) => reply.terrain);
  if (view === "segmentations") files["segmentation.png"] = png((reply) => reply.segmentations[step]);
  return Object.fromEntries(Object.entries(files).map(([name, make]) => [name, [`${stem}-${name}`, make]]));
}
