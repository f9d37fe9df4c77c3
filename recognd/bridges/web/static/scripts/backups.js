// Saving the whole state as a file, and putting one back.

import { download, send } from "./api.js";
import { openDialog } from "./dialogs.js";
import { button, h, icon, named, toast } from "./dom.js";
import { count, isoDay, when } from "./words.js";

export function backupSection() {
  const input = h("input", { type: "file", hidden: true });
  const report = ({ message }) => toast(message);
  input.addEventListener("change", () => {
    askToRestore(input.files[0]).catch(report);
    input.value = "";
  });
  return h("section.group", { "aria-label": "Backup" },
    h("h2", null, "Backup"),
    h("p.lede", null, "One file holds the gallery, history, audit, tokens and calibrations. It is not encrypted."),
    h("div.actions", null,
      button("", () => download(`recognd-${isoDay(new Date())}.zip`, "backup").catch(report), icon("download"), "Download a backup"),
      button("wary", () => input.click(), icon("upload"), "Restore a backup")),
    input);
}

async function askToRestore(file) {
  toast("Checking the backup…");
  const { device, time, people, visits, tokens, forgotten } = await send("POST", "restore", null, { body: file });
  openDialog({
    title: "Replace everything?",
    content: [
      h("p", null, "This backup of ", named(device), ` (${when(time)}) has ${count(people, "person", "people")}, ${count(visits, "visit")} and ${count(tokens, "token")}. All that has happened since is lost.`),
      forgotten > 0 && h("p.notice.grave", null, icon("warning"), `${count(forgotten, "person", "people")} forgotten since will be back.`),
    ],
    action: "Restore",
    danger: true,
    submit: async () => {
      await send("POST", "restore", { replace: true }, { body: file });
      toast("Restored");
    },
  });
}
