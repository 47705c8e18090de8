// The three views, switched by click or by arrow key.
import { element } from "./dom.js";
import { type Tab, TABS } from "./state/document.js";

export function startTabs(select: (tab: Tab) => void): void {
  TABS.forEach((tab, index) => {
    const handle = element(`${tab}-tab`);
    handle.addEventListener("click", () => {
      select(tab);
    });
    handle.addEventListener("keydown", (event) => {
      const next = { ArrowLeft: index - 1, ArrowRight: (index + 1) % TABS.length, Home: 0, End: -1 }[event.key];
      const target = next === undefined ? undefined : TABS.at(next);
      if (!target) return;
      event.preventDefault();
      select(target);
      element(`${target}-tab`).focus();
    });
  });
}

export function showTab(current: Tab): void {
  for (const tab of TABS) {
    element(tab).hidden = tab !== current;
    element(`${tab}-tab`).ariaSelected = String(tab === current);
    element(`${tab}-tab`).tabIndex = tab === current ? 0 : -1;
  }
}
