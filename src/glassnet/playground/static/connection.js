// The server answers each request once, and in order.

export const bytesOf = (base64) => Uint8Array.fromBase64?.(base64) ?? Uint8Array.from(atob(base64), (c) => c.charCodeAt(0));

const unpack = (_, value) => (typeof value?.floats === "string" ? new Float32Array(bytesOf(value.floats).buffer) : value);

const STOPPED = { error: "The playground has stopped. Start it again with “glassnet play”, and open the address that it prints." };

/** Returns a function that sends a request, and gives a promise of the reply. */
export function connect(onClose) {
  const socket = new WebSocket(`ws://${location.host}/tab`);
  const awaited = [];
  const settled = new Promise((resolve) => (socket.onopen = socket.onerror = resolve));
  socket.onmessage = ({ data }) => awaited.shift()(JSON.parse(data, unpack));
  socket.onclose = () => [...awaited.splice(0), onClose].forEach((resolve) => resolve(STOPPED));

  return async (request) => {
    await settled;
    if (socket.readyState !== WebSocket.OPEN) return STOPPED;
    socket.send(JSON.stringify(request));
    return new Promise((resolve) => awaited.push(resolve));
  };
}
