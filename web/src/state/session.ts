/** The session on screen: a stretch of its events that reaches the present, its status and its streams. */

import { batch, computed, effect, signal } from "@preact/signals";
import type { EventOf } from "../protocol";
import type { EndReason, Event, Role, Seq, SessionId, SessionInfo, Update } from "../wire";
import { broker, isOwner } from "./broker";
import { Streams } from "./streams";
import { announcement, causeOf, complain } from "./toasts";

const FIRST_EVENTS = 40;
const OLDER_EVENTS = 100;

/** While the reader is at the end, a page that stays open all night keeps no more than this. */
const KEPT_EVENTS = 600;

/** After a draw, the next waits twice as long as that one took, so that a flood leaves time for typing. */
const REST_FACTOR = 2;
const SHORTEST_REST_MS = 30;
const LONGEST_REST_MS = 1000;

const ANNOUNCED_LENGTH = 400;

/** What only this page shows, such as the answer to a command. */
export interface Aside {
  after: Seq;
  text: string;
  command?: string;
  /** A link's address, which is shown as a QR code too. */
  address?: string;
}

export class Session {
  readonly id: SessionId;
  readonly events = signal<Event[]>([]);
  readonly asides = signal<Aside[]>([]);
  readonly streams = new Streams();
  /** This is set once the first events are all here. */
  readonly info = signal<SessionInfo | undefined>(undefined);
  readonly ended = signal<EndReason | undefined>(undefined);
  readonly failure = signal<string | undefined>(undefined);
  /** The live terminal that is open on screen. */
  readonly terminal = signal<Seq | undefined>(undefined);
  readonly hasOlder = computed(() => (this.events.value[0]?.seq ?? 1) > 1);
  readonly role = computed<Role>(() =>
    isOwner.value ? "drive" : (this.info.value?.viewers.find(({ you }) => you)?.role ?? "watch"),
  );
  isReadingOlder = false;

  #unfollow = () => {};
  #undrawn: Update[] = [];
  #isResting = false;
  #isAttached = false;
  #isLoadingOlder = false;
  #hasStaleStreams = false;
  #news: string | undefined;

  constructor(id: SessionId) {
    this.id = id;
  }

  get cursor(): Seq | undefined {
    return this.events.peek().at(-1)?.seq;
  }

  /**
   * To attach is to count among the viewers, and the owner's attaching reopens a stopped session. So a
   * subscription that is renewed after a while attaches only once a status has shown that it may.
   */
  follow(shouldAttach: boolean): void {
    this.unfollow();
    let isFirst = true;
    this.#unfollow = broker.follow({
      request: () => {
        this.#draw();
        this.#hasStaleStreams = true;
        this.#isAttached = (isFirst && shouldAttach) || !isOwner.peek();
        isFirst = false;
        const from = this.cursor === undefined ? { tail: FIRST_EVENTS } : { after: this.cursor };
        return { subscribe: { session: this.id, from, attach: this.#isAttached, deltas: true } };
      },
      onUpdate: (update) => {
        if (update.type === "ended" && update.reason === "killed") return this.follow(false);
        this.#undrawn.push(update);
        if (update.type === "status" && update.session.state !== "stopped" && !this.#isAttached)
          this.follow(true);
        if (!this.#isResting || document.hidden) this.#drawNowAndLater();
      },
      onReply: (reply) => {
        // It says what happened while nobody looked, and belongs after the events that are yet to come.
        if (reply.type === "text") this.#news = reply.text;
      },
      onFailure: (error) => {
        this.failure.value = causeOf(error);
      },
    });
  }

  unfollow(): void {
    this.#unfollow();
  }

  addAside(aside: Omit<Aside, "after">): void {
    this.#draw();
    this.asides.value = [...this.asides.peek(), { ...aside, after: this.cursor ?? 0 }];
  }

  /** Waits for the first event of this type after `seq`, as for the end of work that began there. */
  eventAfter<Type extends Event["type"]>(seq: Seq, type: Type): Promise<EventOf<Type>> {
    const { events } = this;
    return new Promise((resolve) => {
      effect(function () {
        const found = events.value.find((event) => event.seq > seq && event.type === type);
        if (!found) return;
        this.dispose();
        resolve(found as EventOf<Type>);
      });
    });
  }

  async loadOlder(): Promise<void> {
    const before = this.events.peek()[0]?.seq;
    if (this.#isLoadingOlder || !this.hasOlder.peek()) return;
    this.#isLoadingOlder = true;
    try {
      const older = await broker.get("events", "history", { session: this.id, before, limit: OLDER_EVENTS });
      // If the start has been dropped meanwhile, these would leave a hole.
      if (this.events.peek()[0]?.seq === before) this.events.value = [...older.events, ...this.events.peek()];
    } catch (error) {
      complain(error);
    }
    this.#isLoadingOlder = false;
  }

  #drawNowAndLater(): void {
    this.#isResting = false;
    if (this.#undrawn.length === 0) return;
    const began = performance.now();
    const isFirstScreen = this.info.peek() === undefined;
    this.#draw();
    // A hidden page draws no frame to wait for.
    if (isFirstScreen || document.hidden) return;
    this.#isResting = true;
    const rest = () => {
      const wanted = Math.max(REST_FACTOR * (performance.now() - began), SHORTEST_REST_MS);
      setTimeout(() => this.#drawNowAndLater(), Math.min(wanted, LONGEST_REST_MS));
    };
    requestAnimationFrame(() => setTimeout(rest));
  }

  #draw(): void {
    batch(() => {
      for (const update of this.#undrawn.splice(0)) this.#apply(update);
    });
  }

  #apply(update: Update): void {
    // A new subscription sends all that still streams again.
    if (this.#hasStaleStreams) this.streams.clear();
    this.#hasStaleStreams = false;
    if (update.type === "events") {
      this.#append(update.events);
    } else if (update.type === "delta") {
      this.streams.add(update);
    } else if (update.type === "ended") {
      this.ended.value = update.reason;
    } else if (update.type === "status") {
      this.info.value = update.session;
      const text = this.#news;
      this.#news = undefined;
      if (text) this.asides.value = [...this.asides.peek(), { text, after: update.session.seq }];
    }
  }

  #append(events: Event[]): void {
    for (const event of events) {
      this.streams.settle(event);
      if (event.type === "assistant" && event.text !== "" && this.info.peek()) {
        announcement.value = `The agent says: ${event.text.slice(0, ANNOUNCED_LENGTH)}`;
      }
    }
    const all = [...this.events.peek(), ...events];
    this.events.value = this.isReadingOlder ? all : all.slice(-KEPT_EVENTS);
  }
}
