// Drawing on the 2D canvas. Lines differ by dash as well as by colour.

const CONTOURS = { 0.75: ["#3cff3c", []], 0.5: ["#6ab0ff", [8, 5]], 0.25: ["#ff5050", [2, 5]] };

export const pngBlob = (base64) => new Blob([Uint8Array.from(atob(base64), (c) => c.charCodeAt(0))], { type: "image/png" });
export const decode = (base64) => createImageBitmap(pngBlob(base64));

function stroke(context, points, colour, dash, unit) {
  context.beginPath();
  for (const [x, y] of points) context.lineTo(x, y);
  for (const [style, width, pattern] of [["black", 4, []], [colour, 2, dash]]) {
    Object.assign(context, { strokeStyle: style, lineWidth: width * unit });
    context.setLineDash(pattern.map((length) => length * unit));
    context.stroke();
  }
}

export function drawLines(canvas, reply, lines, probe) {
  const context = canvas.getContext("2d");
  const { width, height } = reply.image;
  const unit = Math.max(width, height) / 600;
  context.scale(canvas.width / width, canvas.height / height);
  if (lines) {
    for (const { level, boundary } of reply.contours.toReversed()) stroke(context, boundary, ...CONTOURS[level], unit);
    if (reply.horizon) stroke(context, [[0, reply.horizon.y_left], [width, reply.horizon.y_right]], "white", [16, 4, 2, 4], unit);
  }
  if (probe) {
    const [x, y, arm] = [probe.x * width, probe.y * height, 9 * unit];
    stroke(context, [[x - arm, y], [x + arm, y], [x, y], [x, y - arm], [x, y + arm]], "white", [], unit);
  }
}

// Forward is up and left is left.
export function drawGround(canvas, grid) {
  const { width, height, resolution, origin } = grid.info;
  const zoom = Math.max(1, Math.floor(800 / Math.max(width, height)));
  Object.assign(canvas, { width: height * zoom, height: width * zoom });
  const context = canvas.getContext("2d");
  context.fillStyle = "#bebebe";
  context.fillRect(0, 0, canvas.width, canvas.height);
  grid.data.forEach((cell, index) => {
    if (cell < 0) return;
    context.fillStyle = cell ? "black" : "white";
    context.fillRect((height - 1 - Math.floor(index / width)) * zoom, (width - 1 - (index % width)) * zoom, zoom, zoom);
  });
  const metre = zoom / resolution;
  const [x, y] = [canvas.width + origin.position.y * metre, canvas.height + origin.position.x * metre];
  Object.assign(context, { strokeStyle: "#0b62a4", fillStyle: "#00468c", font: "14px system-ui" });
  const ring = [0.5, 1, 2, 5].find((step) => step * metre > y / 8) ?? 10;
  for (let distance = ring; distance * metre <= y + 1; distance += ring) {
    context.beginPath();
    context.arc(x, y, distance * metre, 0, 2 * Math.PI);
    context.stroke();
    context.fillText(`${distance} m`, x + 4, y - distance * metre + 15);
  }
}

export function valueAt(map, { x, y }) {
  const context = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  context.drawImage(map, -Math.floor(x * map.width), -Math.floor(y * map.height));
  return context.getImageData(0, 0, 1, 1).data[0] / 255;
}
