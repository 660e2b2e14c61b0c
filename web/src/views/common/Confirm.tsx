import { Dialog } from "./Dialog";
import { Form, type FormProps } from "./Form";

/** A form in a dialog, which closes once its work is done. */
export function Confirm({ title, onClose, act, ...form }: FormProps & { title: string; onClose(): void }) {
  return (
    <Dialog title={title} onClose={onClose}>
      <Form act={(fields) => act(fields).then(onClose)} {...form} />
    </Dialog>
  );
}
