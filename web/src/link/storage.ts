/** The browser's storage, which is kept apart by port as no cookie is. It may be full or switched off. */

type Area = "localStorage" | "sessionStorage";

export function load(key: string, area: Area = "localStorage"): string | undefined {
  try {
    return window[area].getItem(key) ?? undefined;
  } catch {
    return undefined;
  }
}

/** Stores `value`, or removes the key if that is empty. */
export function store(key: string, value: string, area: Area = "localStorage"): void {
  try {
    if (value === "") window[area].removeItem(key);
    else window[area].setItem(key, value);
  } catch {
    // The page still works, and only forgets this at a reload.
  }
}

export function keysUnder(prefix: string): string[] {
  try {
    return Object.keys(localStorage).filter((key) => key.startsWith(prefix));
  } catch {
    return [];
  }
}
