/** One WebSocket to `snaga web`, from its hello until it closes or falls silent. */

import type { Message, PageHello, PageWelcome } from "../wire";
import { FrameReader, frame } from "./frames";

/** `snaga web` takes no larger message. */
const MESSAGE_BYTES = 64 << 10;

/** A network that is gone closes nothing, so silence for this long after a question counts as a loss. */
const PATIENCE_MS = 10_000;

export interface SocketListener {
  onWelcome(welcome: PageWelcome): void;
  onMessage(message: Message): void;
  onClose(): void;
}

export class Socket {
  readonly #socket = new WebSocket(`${location.origin.replace(/^http/, "ws")}/socket`);
  readonly #frames = new FrameReader();
  readonly #listener: SocketListener;
  #isWelcomed = false;
  #deadline: number | undefined;

  constructor(hello: PageHello, listener: SocketListener) {
    this.#listener = listener;
    this.#socket.binaryType = "arraybuffer";
    this.#socket.onopen = () => this.#socket.send(JSON.stringify(hello));
    this.#socket.onmessage = ({ data }) => this.#receive(data);
    this.#socket.onclose = () => this.close();
    this.#expectAnswer();
  }

  send(call: object): void {
    const bytes = frame(call);
    for (let start = 0; start < bytes.length; start += MESSAGE_BYTES) {
      this.#socket.send(bytes.subarray(start, start + MESSAGE_BYTES));
    }
  }

  /** Finds out whether the way is still open, and closes the socket if it is not. */
  probe(): void {
    if (!this.#isWelcomed || this.#deadline !== undefined) return;
    this.#socket.send("");
    this.#expectAnswer();
  }

  close(): void {
    clearTimeout(this.#deadline);
    this.#socket.onmessage = null;
    this.#socket.onclose = null;
    this.#socket.close();
    this.#listener.onClose();
  }

  #expectAnswer(): void {
    const unsent = this.#socket.bufferedAmount;
    // The question may be waiting behind a photo.
    const check = () => (this.#socket.bufferedAmount < unsent ? this.#expectAnswer() : this.close());
    this.#deadline = setTimeout(check, PATIENCE_MS);
  }

  #receive(data: string | ArrayBuffer): void {
    clearTimeout(this.#deadline);
    this.#deadline = undefined;
    if (typeof data !== "string") {
      for (const message of this.#frames.read(new Uint8Array(data))) this.#listener.onMessage(message);
    } else if (!this.#isWelcomed) {
      this.#isWelcomed = true;
      this.#listener.onWelcome(JSON.parse(data));
    }
  }
}
