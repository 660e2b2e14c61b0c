/**
 * A connection to the broker that outlives its sockets. After a loss it opens another, asks again what
 * was not answered, and renews each subscription.
 */

import { batch, signal } from "@preact/signals";
import type { FieldsOf, ReplyOf, RequestName } from "../protocol";
import type { Message, PageWelcome, Reply, Update } from "../wire";
import { Socket } from "./socket";

const FIRST_RETRY_MS = 200;
const SLOWEST_RETRY_MS = 4000;

/** `offline` means that `snaga web` cannot be reached. The others are its own words. */
export type Health = PageWelcome | { type: "connecting" } | { type: "offline" };

export type Admission = Extract<PageWelcome, { type: "admitted" }>;

export interface Follower {
  /** Returns the request that takes the subscription up where it stands now. */
  request(): { subscribe: FieldsOf<"subscribe"> } | { watch: FieldsOf<"watch"> };
  onUpdate(update: Update): void;
  onReply?(reply: Reply): void;
  onFailure?(error: Error): void;
}

/** Something that the broker still owes an answer to, or updates. */
interface Outstanding extends Partial<Omit<Follower, "request">> {
  request(): object;
}

/** Sent again at a later time, these would hit something other than what the person saw. */
const MOMENTARY: readonly RequestName[] = ["interrupt", "type"];

export class Connection {
  readonly health = signal<Health>({ type: "connecting" });
  /** This is the latest welcome that let the page in. It stays while the page reconnects. */
  readonly admission = signal<Admission | undefined>(undefined);

  readonly #token: string;
  readonly #outstanding = new Map<number, Outstanding>();
  readonly #momentary = new Set<number>();
  #socket: Socket | undefined;
  #lastId = 0;
  #retry: number | undefined;
  #retryMs = FIRST_RETRY_MS;

  constructor(token: string) {
    this.#token = token;
  }

  get isOpen(): boolean {
    return this.health.value.type === "admitted";
  }

  /** Connects at once, or makes sure that the socket still works. With `start`, a broker is started too. */
  wake(start = false): void {
    if (this.health.peek().type === "refused") return;
    if (this.#socket && start && !this.isOpen) this.#socket.close();
    if (this.#socket) this.#socket.probe();
    else this.#open(start);
  }

  ask<Name extends RequestName>(name: Name, fields: FieldsOf<Name>): Promise<Reply> {
    return new Promise((onReply, onFailure) => {
      const id = this.#add({ request: () => ({ [name]: fields }), onReply, onFailure });
      if (MOMENTARY.includes(name)) this.#momentary.add(id);
      if (this.health.peek().type !== "admitted") this.#failMomentary();
    });
  }

  /** Asks what can have only one type of reply. */
  async get<Type extends Reply["type"], Name extends RequestName>(
    type: Type,
    name: Name,
    fields: FieldsOf<Name>,
  ): Promise<ReplyOf<Type>> {
    const reply = await this.ask(name, fields);
    if (reply.type !== type) throw new Error("The broker gave an answer that this page does not know.");
    return reply as ReplyOf<Type>;
  }

  /** Subscribes, and returns the function that unsubscribes. */
  follow(follower: Follower): () => void {
    const subscription = this.#add(follower);
    return () => {
      if (this.#outstanding.delete(subscription))
        this.#send(++this.#lastId, { unsubscribe: { subscription } });
    };
  }

  #add(outstanding: Outstanding): number {
    const id = ++this.#lastId;
    this.#outstanding.set(id, outstanding);
    this.#send(id, outstanding.request());
    return id;
  }

  #send(id: number, request: object): void {
    if (this.health.peek().type === "admitted") this.#socket?.send({ id, request });
  }

  #open(start: boolean): void {
    clearTimeout(this.#retry);
    let refusal: Health | undefined;
    this.#socket = new Socket(
      { token: this.#token, start },
      {
        onWelcome: (welcome) => {
          if (welcome.type === "admitted") this.#resume(welcome);
          else refusal = welcome;
        },
        onMessage: (message) => this.#receive(message),
        onClose: () => this.#lose(refusal ?? { type: "offline" }),
      },
    );
  }

  #resume(admission: Admission): void {
    this.#retryMs = FIRST_RETRY_MS;
    for (const [id, outstanding] of this.#outstanding)
      this.#socket?.send({ id, request: outstanding.request() });
    batch(() => {
      this.health.value = admission;
      this.admission.value = admission;
    });
  }

  #lose(health: Health): void {
    this.#socket = undefined;
    this.health.value = health;
    this.#failMomentary();
    if (health.type === "refused") return;
    this.#retry = setTimeout(() => this.#open(false), this.#retryMs);
    this.#retryMs = Math.min(2 * this.#retryMs, SLOWEST_RETRY_MS);
  }

  #failMomentary(): void {
    for (const id of this.#momentary) this.#fail(id, "There is no connection. Try again when it is back.");
  }

  #fail(id: number, message: string): void {
    const outstanding = this.#outstanding.get(id);
    this.#forget(id);
    outstanding?.onFailure?.(new Error(message));
  }

  #forget(id: number): void {
    this.#outstanding.delete(id);
    this.#momentary.delete(id);
  }

  #receive(message: Message): void {
    if (message.type === "failure") {
      this.#fail(message.id, message.failure.message);
    } else if (message.type === "reply") {
      const outstanding = this.#outstanding.get(message.id);
      if (!outstanding?.onUpdate) this.#forget(message.id);
      outstanding?.onReply?.(message.reply);
    } else if (message.type === "update") {
      const outstanding = this.#outstanding.get(message.subscription);
      if (message.update.type === "ended") this.#forget(message.subscription);
      outstanding?.onUpdate?.(message.update);
    }
  }
}
