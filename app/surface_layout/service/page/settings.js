// The form, read and checked, and the request that follows from it.

import { address } from "./api.js";
import { $, PageError } from "./dom.js";

function number(field, name, least, most) {
  const text = $(field).value.trim().replace(",", ".").replace("−", "-");
  const value = /^[-+]?(\d+\.?\d*|\.\d+)$/.test(text) ? Number(text) : NaN;
  if (!text || (value >= least && value <= most)) return text ? value : undefined;
  throw new PageError(`The ${name} must be a number from ${least} to ${most}, with no unit.`, { field });
}

export function readKey() {
  const key = $("key").value.trim();
  if (/[^ -~]/.test(key)) throw new PageError("The API key has a character that no key has, such as a curly quote.", { field: "key" });
  return key;
}

export function readSettings() {
  return {
    model: $("model").value,
    method: $("method").disabled ? undefined : $("method").value,
    height_m: number("height", "camera's height", 0.01, 100),
    hfov_deg: number("hfov", "field of view", 5, 165),
    pitch_deg: number("pitch", "pitch", -90, 90),
    keep: $("keep").value,
  };
}

export const kindOf = (view) => ({ ground: "navigation", popup: "popup", cutout: "cutout" })[view] ?? "layout";

// `extras` are the parts of a reply that only some models have, or only some views need.
export function addressOf(kind, { model, method, keep, ...camera }, extras) {
  if (kind === "navigation" && !camera.height_m) throw new PageError("Enter the camera's height to see free space.", { field: "height" });
  if (kind === "navigation" && !camera.hfov_deg) throw new PageError("Enter the field of view to see free space.", { field: "hfov" });
  const range_max_m = Math.min(30, Math.max(2, Math.ceil(8 * camera.height_m))); // a low camera tells little of what is far
  const options = {
    layout: { include: ["confidence", "labels", "contours", "horizon", "classes", ...extras.filter((part) => part !== "scene_prior")].join() },
    navigation: { ...camera, estimate_pose: camera.pitch_deg === undefined, range_max_m, resolution_m: range_max_m / 200, include: "grid" },
    popup: camera,
    cutout: { keep, output: "rgba" },
  }[kind];
  return address(`v1/${kind}`, { model, method, ...options });
}
