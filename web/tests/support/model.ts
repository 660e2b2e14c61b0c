/** A model server that a test plays by hand, in the Chat Completions API. */

import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

export type Call = [name: string, arguments: object];

/** One request, whose answer is under the test's control. */
export class Exchange {
  static #calls = 0;
  readonly body: string;
  readonly #response: ServerResponse;
  #written = 0;

  constructor(body: string, response: ServerResponse) {
    this.body = body;
    this.#response = response.writeHead(200, { "content-type": "text/event-stream" });
  }

  think(thought: string): this {
    return this.#event({ choices: [{ delta: { reasoning_content: thought } }] });
  }

  say(content: string): this {
    return this.#event({ choices: [{ delta: { content } }] });
  }

  end(...calls: Call[]): void {
    calls.forEach(([name, fields], index) => {
      const call = {
        index,
        id: `call_${Exchange.#calls++}`,
        function: { name, arguments: JSON.stringify(fields) },
      };
      this.#event({ choices: [{ delta: { tool_calls: [call] } }] });
    });
    const usage = { prompt_tokens: this.body.length >> 2, completion_tokens: this.#written >> 2 };
    this.#event({ choices: [{ delta: {}, finish_reason: "stop" }], usage });
    this.#response.end("data: [DONE]\n\n");
  }

  #event(data: object): this {
    const line = `data: ${JSON.stringify(data)}\n\n`;
    this.#written += line.length;
    this.#response.write(line);
    return this;
  }
}

export class Model {
  readonly #unplayed: Exchange[] = [];
  readonly #server = createServer(async (request, response) => {
    const body = await text(request);
    if (request.headers["x-snaga-purpose"] !== "turn") return response.writeHead(404).end();
    this.#unplayed.push(new Exchange(body, response));
    this.#server.emit("exchange");
  });

  /** Returns the base URL. */
  async start(): Promise<string> {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}/v1`;
  }

  async next(): Promise<Exchange> {
    if (this.#unplayed.length === 0) await once(this.#server, "exchange");
    return this.#unplayed.shift() ?? this.next();
  }

  async says(words: string): Promise<void> {
    (await this.next()).say(words).end();
  }

  async calls(...calls: Call[]): Promise<void> {
    (await this.next()).end(...calls);
  }

  stop(): void {
    this.#server.close();
    this.#server.closeAllConnections();
  }
}
