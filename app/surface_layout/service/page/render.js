// Everything that the page shows, from its state alone.

import { $, element } from "./dom.js";
import { Viewer } from "./viewer.js";
import { Webcam } from "./webcam.js";
import { CLASSES, CONFIDENCE, LEGENDS, LINES } from "./words.js";

let viewer, listed;

export function render(state) {
  const { source, answer, error, probe } = state;
  const isWorking = source && !answer && !error;
  $("webcam").ariaPressed = String(source instanceof Webcam);
  $("status").textContent = answer?.status ?? (isWorking ? "working…" : error ? "" : "Or drop or paste one anywhere.");
  $("error").hidden = !error;
  $("error").textContent = error?.message ?? "";
  for (const input of $("settings").elements) input.ariaInvalid = String(input.id === error?.field);
  if ($("curl").textContent !== state.curl) $("curl").textContent = state.curl;

  $("step-label").hidden = $("view").value !== "segmentations";
  $("keep-label").hidden = $("view").value !== "cutout";
  $("lines-label").hidden = ["ground", "popup", "cutout"].includes($("view").value);
  $("empty").textContent = isWorking ? "Working…" : error ? "There is no answer to show." : "The layout of your photo will appear here.";
  const shown = !answer ? "empty" : answer.scene ? "model3d" : "picture";
  for (const id of ["empty", "picture", "model3d"]) $(id).hidden = id !== shown;
  const withLines = answer?.hasLines && $("lines").checked;
  answer?.draw?.($("picture"), withLines, probe?.isDrawn && probe);

  const under = probe && answer?.describe?.(probe);
  $("position").textContent = under?.words ?? (answer?.describe ? "Point at the picture, or focus it and use the arrow keys." : "");
  $("values").replaceChildren(...Object.entries(under?.values ?? {}).flatMap(valueRow));
  $("legend").replaceChildren(...(answer ? [...(LEGENDS[answer.view] ?? CONFIDENCE), ...(withLines ? LINES : [])] : []).map(legendEntry));
  const fail = (problem) => render({ ...state, error: problem });
  if (listed !== answer) $("downloads").replaceChildren(...Object.entries(answer?.files ?? {}).map((file) => link(file, fail)));
  listed = answer;
  try {
    if (answer?.scene) (viewer ??= new Viewer($("model3d"))).show(answer.scene, source);
  } catch (problem) {
    render({ ...state, answer: { files: answer.files }, error: problem });
  }
}

function valueRow([name, value]) {
  return [element("dt", {}, CLASSES[name]), element("dd", {}, element("meter", { value, ariaHidden: "true" }), value.toFixed(2))];
}

function legendEntry([text, colour, lineStyle]) {
  const sample = element("span", { className: lineStyle ? "line" : "swatch", hidden: !colour });
  Object.assign(sample.style, lineStyle ? { borderTopColor: colour, borderTopStyle: lineStyle } : { background: colour });
  return element("li", {}, sample, text);
}

function link([text, [download, make]], onError) {
  const save = (blob) => {
    const href = URL.createObjectURL(blob);
    element("a", { href, download }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  };
  const onclick = (event) => (event.preventDefault(), Promise.resolve().then(make).then(save, onError));
  return element("li", {}, element("a", { href: "#", onclick }, text));
}
