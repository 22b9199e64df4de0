// The legend, the probe's values and the download links. Text only ever goes in as text.

import { pngBlob } from "./drawing.js";

export const $ = (id) => document.getElementById(id);
export const CLASSES = ["support", "vertical", "sky", "left", "center", "right", "porous", "solid", "navigable"];

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const MAIN = [["support", "#009e73"], ["vertical", "#d54a00"], ["sky", "#56b4e9"]];
const LEGENDS = {
  overlay: [...MAIN, ["← faces left"], ["↑ faces you"], ["→ faces right"], ["O porous"], ["X solid"]],
  labels: [MAIN[0], ["left", "#f0e442"], ["center", "#d54a00"], ["right", "#cc79a7"], ["porous", "#6e3c14"], ["solid", "#3c288c"], MAIN[2]],
  segmentations: [["Each colour is one segment."]],
  ground: [["free", "white"], ["obstacle", "black"], ["unknown", "#bebebe"]],
  popup: [["Drag or use the arrow keys to turn; scroll, + or − to zoom."]],
  photo: [],
};
const LINES = [["—— free at 0.75"], ["– – at 0.5"], ["···· at 0.25"], ["—·— horizon"]];

export function showLegend(view, withLines) {
  const entries = [...(LEGENDS[view] ?? [["0", "black"], ["1", "white"]]), ...(withLines ? LINES : [])];
  $("legend").replaceChildren(...entries.map(([text, colour]) => {
    const swatch = element("span", { className: "swatch", hidden: !colour });
    swatch.style.background = colour;
    return element("li", {}, swatch, text);
  }));
}

export function showValues(position, values) {
  $("position").textContent = `x ${position.x}, y ${position.y}: ${CLASSES[values.indexOf(Math.max(...values.slice(0, 3)))]}`;
  $("values").replaceChildren(...CLASSES.flatMap((name, i) => [
    element("dt", {}, name),
    element("dd", {}, element("meter", { value: values[i], ariaHidden: "true" }), values[i].toFixed(2)),
  ]));
}

// `files` maps each name to a function that gives its Blob, so that nothing is made until it is wanted.
export function showDownloads(files, onError) {
  $("downloads").replaceChildren(...Object.entries(files).map(([name, make]) => {
    const onclick = async (event) => {
      event.preventDefault();
      try {
        const href = URL.createObjectURL(await make());
        element("a", { href, download: name }).click();
        setTimeout(() => URL.revokeObjectURL(href), 60_000);
      } catch (error) {
        onError(error);
      }
    };
    return element("li", {}, element("a", { href: "#", onclick }, name));
  }));
}

export function filesOf(reply) {
  const files = { "layout.json": () => new Blob([JSON.stringify(reply)]), "overlay.png": () => pngBlob(reply.overlay) };
  for (const part of ["labels", "confidence"]) {
    for (const [name, png] of Object.entries(reply[part])) files[`${part}_${name}.png`] = () => pngBlob(png);
  }
  files["segmentation.png"] = () => pngBlob(reply.segmentations[$("step").value]);
  return files;
}
