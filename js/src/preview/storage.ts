// What survives a reload. A browser may refuse storage, and the page works without it.

const KEYS = { draft: "jenkube.v1.draft", theme: "jenkube.v1.theme" } as const;

export function recall(what: keyof typeof KEYS): string | undefined {
  try {
    return localStorage.getItem(KEYS[what]) ?? undefined;
  } catch {
    return undefined;
  }
}

/** Says whether it was stored. */
export function remember(what: keyof typeof KEYS, value: string): boolean {
  try {
    localStorage.setItem(KEYS[what], value);
    return true;
  } catch {
    return false;
  }
}
