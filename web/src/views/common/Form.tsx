import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { broker } from "../../state/broker";
import { causeOf } from "../../state/toasts";

export interface FormProps {
  /** This is the word on the button. */
  verb: string;
  isDestructive?: boolean;
  act(fields: FormData): Promise<unknown>;
  children: ComponentChildren;
}

/** A form that keeps its fields, and says why, when its work fails. */
export function Form({ verb, isDestructive, act, children }: FormProps) {
  const [isBusy, setBusy] = useState(false);
  const [failure, setFailure] = useState<string>();
  const submit = async (form: HTMLFormElement) => {
    setBusy(true);
    setFailure(undefined);
    await act(new FormData(form)).catch((error) => setFailure(causeOf(error)));
    setBusy(false);
  };
  return (
    <form
      class="form"
      onSubmit={(event) => {
        event.preventDefault();
        void submit(event.currentTarget);
      }}
    >
      {children}
      {failure && (
        <p class="failure" role="alert">
          {failure}
        </p>
      )}
      <button type="submit" class={`button ${isDestructive ? "danger" : "primary"}`} disabled={isBusy}>
        {isBusy && !broker.isOpen ? "Waiting for the connection…" : verb}
      </button>
    </form>
  );
}
