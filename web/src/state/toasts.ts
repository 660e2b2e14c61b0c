/** Short messages that pass, and what only a screen reader is told. */

import { signal } from "@preact/signals";
import { sentence } from "../text/format";

const SHOWN_MS = 8000;
const MOST_SHOWN = 3;

export interface Toast {
  id: number;
  text: string;
  isError?: boolean;
  /** The toast leads to this path. */
  to?: string;
}

export const toasts = signal<Toast[]>([]);
export const announcement = signal("");

let lastId = 0;

export function tell(toast: Omit<Toast, "id">): void {
  const id = ++lastId;
  const others = toasts.peek().filter(({ text }) => text !== toast.text);
  toasts.value = [...others, { ...toast, id }].slice(-MOST_SHOWN);
  setTimeout(() => dismiss(id), SHOWN_MS);
}

export function dismiss(id: number): void {
  toasts.value = toasts.peek().filter((toast) => toast.id !== id);
}

export function causeOf(error: unknown): string {
  return sentence(error instanceof Error ? error.message : String(error));
}

export function complain(error: unknown): void {
  tell({ text: causeOf(error), isError: true });
}
