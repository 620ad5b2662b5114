// A file's text. As in `topsketch top`, it is UTF-8, or UTF-16 with a byte order mark, unless told.

/** @type {Record<string, string | undefined>} */
const BYTE_ORDER_MARKS = { "255,254": "utf-16le", "254,255": "utf-16be" };

/**
 * Gives nothing if the bytes are no text in that encoding.
 * @param {Uint8Array} bytes
 * @param {string} [encoding]
 */
export function decode(bytes, encoding) {
  const label = BYTE_ORDER_MARKS[bytes.subarray(0, 2).join()] ?? encoding ?? "utf-8";
  try {
    const text = new TextDecoder(label, { fatal: true }).decode(bytes);
    // Most encodings take any bytes, so only its NULs give away an archive or a picture.
    return text.includes("\0") ? undefined : text;
  } catch {
    return undefined;
  }
}
