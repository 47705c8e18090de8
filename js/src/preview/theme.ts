// Light or dark: the system's choice, until the user makes their own.
import { element } from "./dom.js";
import type { Store } from "./state/store.js";

const KEY = "jenkube.v1.theme";

export function startTheme(store: Store): void {
  const [toggle, system] = [element("theme"), matchMedia("(prefers-color-scheme: dark)")];
  let chosen = store.read(KEY);
  const isDark = (): boolean => (chosen === undefined ? system.matches : chosen === "dark");
  const show = (): void => {
    document.documentElement.style.colorScheme = isDark() ? "dark" : "light";
    document.documentElement.dataset.theme = isDark() ? "dark" : "light";
    toggle.textContent = isDark() ? "Light" : "Dark";
  };
  toggle.addEventListener("click", () => {
    chosen = isDark() ? "light" : "dark";
    store.write(KEY, chosen);
    show();
  });
  system.addEventListener("change", show);
  show();
}
