// Taking a change back, once the daemon has said what that would do.

import { send } from "./api.js";
import { openDialog } from "./dialogs.js";
import { h, setText, toast } from "./dom.js";

/** `route` is a visit's or a change's. `picture` goes beside the explanation. */
export function askToUndo(route, picture) {
  const effect = h("p", { role: "status" }, "Checking…");
  const plan = send("POST", `${route}/undo`, { dry_run: true });
  plan.then(({ summary }) => setText(effect, `${summary}.`), (refusal) => setText(effect, refusal.message));
  openDialog({
    title: "Undo this change?",
    content: h("div.subject", null, picture, effect),
    action: "Undo",
    submit: async () => {
      await send("POST", `audit/${(await plan).change}/undo`); // the one that was described
      toast("Undone");
    },
  });
}
