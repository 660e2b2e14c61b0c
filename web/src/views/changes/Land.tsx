import { broker, freshKey } from "../../state/broker";
import { go, pathOf } from "../../state/route";
import type { SessionInfo } from "../../wire";
import { Confirm } from "../common/Confirm";

export function Land({ info, onClose }: { info: SessionInfo; onClose(): void }) {
  const land = async (fields: FormData) => {
    const order = { squash: fields.has("squash"), keep: fields.has("keep") };
    await broker.ask("land", { session: info.id, key: freshKey(), ...order });
    // The check, any conflict and the outcome all show in the conversation.
    go(pathOf(info.id));
  };
  return (
    <Confirm title={`Land on ${info.unlanded?.base}`} verb="Land" act={land} onClose={onClose}>
      <p>
        The work is committed and rebased. The branch moves once the project's check, if it has one, has
        passed.
      </p>
      <label class="choice">
        <input type="checkbox" name="squash" />
        <span>Squash it into one commit</span>
      </label>
      <label class="choice">
        <input type="checkbox" name="keep" />
        <span>Keep the worktree, to go on in it</span>
      </label>
    </Confirm>
  );
}
