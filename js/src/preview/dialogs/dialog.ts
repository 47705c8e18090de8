// What the dialogs share: a button opens each, and the focus has a place to go afterwards.
import { byId, element } from "../dom.js";

export class Dialog {
  private readonly dialog: HTMLDialogElement;

  /** The page has the dialog `id`, and buttons with `-open` and `-close` after that id. */
  constructor(id: string, onOpen: () => void) {
    this.dialog = byId(id, HTMLDialogElement);
    const opener = element(`${id}-open`);
    opener.addEventListener("click", () => {
      // Safari does not focus a button that is clicked, and a dialog returns the focus to where it was.
      opener.focus();
      this.dialog.showModal();
      onOpen();
    });
    element(`${id}-close`).addEventListener("click", () => {
      this.close();
    });
  }

  close(): void {
    this.dialog.close();
  }
}
