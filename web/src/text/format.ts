/** Numbers, times and names, written for people. */

import type { Author, Timestamp } from "../wire";

const MINUTE_MS = 60_000;

export function counted(count: number, noun: string): string {
  return `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** Making an `Intl.NumberFormat` would take a tenth of the first screen's time. */
export function grouped(count: number): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ",");
}

export function tokens(count: number): string {
  if (count < 1000) return String(Math.round(count));
  const [amount, unit] = count < 999_500 ? [count / 1000, "k"] : [count / 1_000_000, "M"];
  return `${Number(amount.toFixed(amount < 10 ? 1 : 0))}${unit}`;
}

/** A `+` marks a sum that lacks some requests. */
export function dollars(amount: number, isPartial = false): string {
  return `$${amount.toFixed(amount >= 0.1 || amount === 0 ? 2 : 4)}${isPartial ? "+" : ""}`;
}

export function duration(milliseconds: number): string {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  const minutes = Math.floor(seconds / 60);
  if (minutes === 0) return `${seconds}s`;
  return minutes < 60 ? `${minutes}m ${seconds % 60}s` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

export function ago(then: Timestamp, now: Timestamp): string {
  const minutes = Math.floor((now - then) / MINUTE_MS);
  if (minutes < 1) return "now";
  if (minutes < 60) return `${minutes}m`;
  return minutes < 24 * 60 ? `${Math.floor(minutes / 60)}h` : `${Math.floor(minutes / (24 * 60))}d`;
}

/** Writes the time of day, after the date unless that is today's. */
export function clock(at: Timestamp): string {
  const date = new Date(at);
  const day = date.toDateString();
  const time = date.toTimeString().slice(0, 5);
  return day === new Date().toDateString() ? time : `${day.slice(4, 10)}, ${time}`;
}

export function person({ user, terminal }: Author): string {
  return terminal ? `${user}@${terminal}` : user;
}

/** Ends a message of the broker's as a sentence. Its first word may be a name, and so keeps its case. */
export function sentence(text: string): string {
  return /[.!?]$/.test(text) ? text : `${text}.`;
}

export function lastName(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1) || path;
}
