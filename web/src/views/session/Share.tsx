import { useState } from "preact/hooks";
import type { ReplyOf } from "../../protocol";
import { broker, freshKey } from "../../state/broker";
import { clock } from "../../text/format";
import type { SessionInfo } from "../../wire";
import { Dialog } from "../common/Dialog";
import { Form } from "../common/Form";
import { useAction } from "../common/hooks";
import { Invitation } from "../common/Invitation";
import { Markdown } from "../common/Markdown";

const ROLES = [
  ["watch", "Watch", "Reads all of this session, past output included."],
  ["suggest", "Suggest", "Also writes messages, which you accept or reject."],
  ["drive", "Drive", "Also sends and approves, and so can run any command as you."],
];

const LIFETIMES = [
  ["1h", "An hour"],
  ["24h", "A day"],
  ["7d", "A week"],
  ["30d", "30 days"],
];

/** Makes and revokes links with `/share`, so that the page and the terminal cannot differ. */
export function Share({ info, onClose }: { info: SessionInfo; onClose(): void }) {
  const [link, setLink] = useState<ReplyOf<"link">>();
  const [isBusy, run] = useAction();
  const share = (words: string) =>
    broker.ask("send", { session: info.id, text: `/share ${words}`, key: freshKey() });
  const makeLink = async (fields: FormData) => {
    const name = String(fields.get("name")).trim().replace(/\s+/g, "-");
    const reply = await share(`link ${name} ${fields.get("role")} ${fields.get("lifetime")}`);
    if (reply.type !== "link") throw new Error("The link was made, but its address was lost. Make it again.");
    setLink(reply);
  };
  return (
    <Dialog title={`Share ${info.name}`} onClose={onClose}>
      {link ? (
        <>
          <Invitation address={link.address} />
          <Markdown text={link.text} />
        </>
      ) : (
        <Form verb="Make a link" act={makeLink}>
          <div class="form-row">
            <label>
              Guest's name
              <input name="name" required autocomplete="off" autocapitalize="off" autofocus />
            </label>
            <label>
              Valid for
              <select name="lifetime">
                {LIFETIMES.map(([value, label]) => (
                  <option value={value} selected={value === "24h"}>
                    {label}
                  </option>
                ))}
              </select>
            </label>
          </div>
          <fieldset aria-label="Role">
            {ROLES.map(([value, label, power]) => (
              <label class="choice">
                <input type="radio" name="role" value={value} defaultChecked={value === "watch"} />
                <span>
                  {label} <small>{power}</small>
                </span>
              </label>
            ))}
          </fieldset>
        </Form>
      )}
      {info.guests.length > 0 && (
        <ul class="guests" aria-label="Who has access">
          {info.guests.map(({ user, role, expires }) => (
            <li>
              <span>
                {user}{" "}
                <small>{`May ${role}, ${expires ? `by a link until ${clock(expires)}` : "by account"}`}</small>
              </span>
              <button
                type="button"
                class="button small"
                aria-label={`Revoke ${user}`}
                disabled={isBusy}
                onClick={() => run(() => share(`revoke ${user}`))}
              >
                Revoke
              </button>
            </li>
          ))}
        </ul>
      )}
    </Dialog>
  );
}
