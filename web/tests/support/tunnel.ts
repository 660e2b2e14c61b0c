/** A tunnel to `snaga web` on another port, which can fail as a phone's network does. */

import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import type { World } from "./world";

export class Tunnel {
  /** `deaf` lets requests through, and loses what comes back. */
  #state: "open" | "deaf" | "cut" = "open";
  #target = 0;
  readonly #sockets = new Set<Socket>();
  readonly #server = createServer((near) => {
    if (this.#state === "cut") return near.destroy();
    const far = connect(this.#target, "127.0.0.1");
    near.pipe(far);
    far.on("data", (bytes) => this.#state === "open" && near.write(bytes));
    far.on("close", () => near.end());
    near.on("close", () => far.destroy());
    for (const socket of [near, far]) this.#sockets.add(socket.on("error", () => {}));
  });

  /** Returns the owner's address at the near end. */
  async dig(world: World): Promise<string> {
    await once(this.#server.listen(0, "127.0.0.1").unref(), "listening");
    const origin = `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
    await world.serve("--tunnel", origin);
    const { port, hash } = new URL(world.address);
    this.#target = Number(port);
    return `${origin}/session/1${hash}`;
  }

  set(state: "open" | "deaf" | "cut"): void {
    this.#state = state;
    if (state === "cut") for (const socket of this.#sockets) socket.destroy();
  }
}
