import { useState } from "preact/hooks";
import { broker, freshKey } from "../../state/broker";
import { sendTyped } from "../../state/outbox";
import { go, pathOf } from "../../state/route";
import { sessions } from "../../state/sessions";
import { tell } from "../../state/toasts";
import { Confirm } from "../common/Confirm";

export function NewSession({ onClose }: { onClose(): void }) {
  const [folders] = useState(knownFolders);
  const create = async (fields: FormData) => {
    const text = (name: string) => String(fields.get(name)).trim();
    const { session, warnings } = await broker.get("session", "create", {
      workspace: text("folder"),
      name: text("name") || undefined,
      worktree: fields.has("worktree"),
      key: freshKey(),
    });
    for (const warning of warnings) tell({ text: warning });
    if (text("task") !== "") sendTyped(session.id, text("task"));
    go(pathOf(session.id));
  };
  return (
    <Confirm title="New session" verb="Start" act={create} onClose={onClose}>
      <label>
        Task
        <textarea name="task" rows={3} placeholder="What should the agent do?" autofocus />
      </label>
      <label>
        Folder
        <input
          name="folder"
          list="folders"
          defaultValue={folders[0]}
          required
          autocapitalize="off"
          spellcheck={false}
        />
      </label>
      <datalist id="folders">
        {folders.map((folder) => (
          <option value={folder} />
        ))}
      </datalist>
      <label>
        Name
        <input
          name="name"
          placeholder="The folder's"
          autocomplete="off"
          autocapitalize="off"
          spellcheck={false}
        />
      </label>
      <label class="choice">
        <input type="checkbox" name="worktree" />
        <span>
          In a worktree of its own
          <small>Your checkout stays as it is until you land the work.</small>
        </span>
      </label>
    </Confirm>
  );
}

/** The folder that `snaga web` runs in comes first. Another session's worktree is no place to start. */
function knownFolders(): string[] {
  const others = [...sessions.peek().values()].filter((session) => !session.unlanded && !session.folder_gone);
  return [...new Set([broker.admission.peek()?.folder ?? "", ...others.map(({ workspace }) => workspace)])];
}
