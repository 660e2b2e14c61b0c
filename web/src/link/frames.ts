/** The protocol's frames: a big-endian length, then that many bytes of MessagePack. */

import { decode, encode } from "@msgpack/msgpack";
import type { Message } from "../wire";

const PREFIX = 4;

export function frame(call: object): Uint8Array<ArrayBuffer> {
  const body = encode(call, { ignoreUndefined: true });
  const bytes = new Uint8Array(PREFIX + body.length);
  new DataView(bytes.buffer).setUint32(0, body.length);
  bytes.set(body, PREFIX);
  return bytes;
}

/** Reads messages from a stream that may be cut anywhere. */
export class FrameReader {
  #part = new Uint8Array(PREFIX);
  #filled = 0;
  #isInBody = false;

  *read(chunk: Uint8Array): Generator<Message> {
    let rest = chunk;
    while (rest.length > 0) {
      const piece = rest.subarray(0, this.#part.length - this.#filled);
      this.#part.set(piece, this.#filled);
      this.#filled += piece.length;
      rest = rest.subarray(piece.length);
      if (this.#filled < this.#part.length) return;

      const whole = this.#part;
      const wasBody = this.#isInBody;
      this.#part = new Uint8Array(wasBody ? PREFIX : new DataView(whole.buffer).getUint32(0));
      this.#filled = 0;
      this.#isInBody = !wasBody;
      if (wasBody) yield decode(whole) as Message;
    }
  }
}
