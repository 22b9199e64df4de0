// The API's names in everyday words.

export const CLASSES = {
  support: "ground, floor or table top",
  vertical: "wall or thing",
  sky: "sky or ceiling",
  left: "wall that faces left",
  center: "wall that faces you",
  right: "wall that faces right",
  porous: "leaves or mesh",
  solid: "solid object",
  navigable: "ground to drive on",
};

export const MODELS = {
  default: "default: most accurate",
  fast: "fast: for live video",
  paper: "paper: the 2007 method",
  "similar-scenes": "similar-scenes: 2008",
};

// An entry is its words, a colour and, for a line, its style.
const coloured = (colours) => Object.entries(colours).map(([name, colour]) => [CLASSES[name] ?? name, colour]);
const MAIN = { support: "#009e73", vertical: "#d54a00", sky: "#56b4e9" };
export const LEGENDS = {
  overlay: [...coloured(MAIN), ["← faces left"], ["↑ faces you"], ["→ faces right"], [`O ${CLASSES.porous}`], [`X ${CLASSES.solid}`]],
  labels: coloured({ support: MAIN.support, left: "#f0e442", center: MAIN.vertical, right: "#cc79a7", porous: "#6e3c14", solid: "#3c288c", sky: MAIN.sky }),
  terrain: coloured({ "indoor floor": MAIN.sky, road: "#787878", pavement: "#f0e442", grass: MAIN.support, "dirt or gravel": "#6e3c14", "not ground": "black" }),
  segmentations: [["Each colour is one segment."]],
  ground: coloured({ "free to drive on": "white", "the foot of an obstacle": "black", "not seen, or doubtful": "#bebebe" }),
  popup: [["Drag or use the arrow keys to turn; scroll, + or − to zoom."]],
  cutout: [["The chequered part is transparent."]],
  photo: [],
};
export const CONFIDENCE = [["surely not", "black"], ["surely", "white"]];
export const LINES = [
  ["free ground ends (75% sure)", "#3cff3c", "solid"],
  ["50% sure", "#6ab0ff", "dashed"],
  ["25% sure", "#ff5050", "dotted"],
  ["horizon", "white", "dashed"],
];

// The service's refusals that are about a field of this page.
export const REFUSALS = [
  [/^pitch_deg: no ground/, "pitch", "With this height and pitch, no ground is in view. A positive pitch looks down."],
  [/^No horizon/, "pitch", "No horizon was found in this picture. Enter the camera's pitch."],
  [/API key/, "key", "The API key is missing or wrong. Enter it under Settings."],
];
