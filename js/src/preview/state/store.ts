// One of the browser's two storages. A browser may refuse either, and the page works without them.

export class Store {
  /** Even to ask for the storage may throw. */
  constructor(private readonly storage: () => Storage) {}

  read(key: string): string | undefined {
    return this.attempt((storage) => storage.getItem(key)) ?? undefined;
  }

  /** Says whether the value was stored. */
  write(key: string, value: string): boolean {
    const isStored = this.attempt((storage) => {
      storage.setItem(key, value);
      return true;
    });
    return isStored ?? false;
  }

  remove(key: string): void {
    this.attempt((storage) => {
      storage.removeItem(key);
    });
  }

  keys(prefix: string): string[] {
    return (this.attempt(Object.keys) ?? []).filter((key) => key.startsWith(prefix));
  }

  private attempt<T>(work: (storage: Storage) => T): T | undefined {
    try {
      return work(this.storage());
    } catch {
      return undefined;
    }
  }
}
