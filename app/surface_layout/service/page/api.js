// Talking to the service. Paths are relative, so the page also works under a proxy's prefix.

export function address(path, query = {}) {
  const url = new URL(path, document.baseURI);
  url.search = new URLSearchParams(query).toString().replaceAll("%2C", ",");
  return url;
}

export async function request(url, key, photo) {
  let response;
  try {
    const headers = key ? { Authorization: `Bearer ${key}` } : {};
    response = await fetch(url, { method: photo ? "POST" : "GET", body: photo, headers });
  } catch {
    throw new Error("The service cannot be reached. Is it running?");
  }
  if (response.ok) return response;
  if (response.status === 401) throw new Error("The API key is missing or wrong. Enter it under Settings.");
  const problem = await response.json().catch(() => ({}));
  throw new Error(problem.detail ?? `The service answered with status ${response.status}.`);
}

export function curlLine(url, hasKey, fileName, output) {
  const quoted = (text) => `'${String(text).replaceAll("'", "'\\''")}'`;
  const key = hasKey ? ' -H "Authorization: Bearer $SURFACE_LAYOUT_API_KEY"' : "";
  return `curl --fail-with-body${key} --data-binary ${quoted(`@./${fileName}`)} ${quoted(url)} -o ${output}`;
}

// Sends a frame whenever the last has been answered. Returns a function that stops it.
export function stream(url, key, nextFrame, onReply, onError) {
  url.protocol = url.protocol.replace("http", "ws");
  const socket = new WebSocket(url);
  let frame;
  const send = async () => {
    frame = await nextFrame();
    if (socket.readyState === WebSocket.OPEN) socket.send(frame);
  };
  socket.onopen = () => {
    socket.send(JSON.stringify({ api_key: key }));
    send();
  };
  socket.onmessage = async ({ data }) => {
    const reply = JSON.parse(data);
    if (reply.error && !("frame" in reply)) socket.onclose = null;
    if (reply.error) onError(new Error(reply.error.detail));
    else await onReply(reply, frame);
    send();
  };
  socket.onclose = () => onError(new Error("The stream has closed. Switch the webcam off and on to reconnect."));
  return () => {
    socket.onclose = socket.onmessage = null;
    socket.close();
  };
}
