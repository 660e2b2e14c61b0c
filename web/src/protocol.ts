/** Ways to name one part of the generated wire types. */

import type { Event, Reply, Request } from "./wire";

type KeysOf<Union> = Union extends unknown ? keyof Union : never;

export type RequestName = KeysOf<Request>;

/** The broker gives each field that is left out its default. */
export type FieldsOf<Name extends RequestName> = Partial<Extract<Request, Record<Name, unknown>>[Name]>;

export type ReplyOf<Type extends Reply["type"]> = Extract<Reply, { type: Type }>;

export type EventOf<Type extends Event["type"]> = Extract<Event, { type: Type }>;
