import { Check, Copy } from "lucide-preact";
import { useState } from "preact/hooks";
import { complain } from "../../state/toasts";
import { IconButton } from "./IconButton";

const CONFIRMED_MS = 1500;

export function CopyButton({ text, label }: { text: string; label: string }) {
  const [isCopied, setCopied] = useState(false);
  const confirm = () => {
    setCopied(true);
    setTimeout(() => setCopied(false), CONFIRMED_MS);
  };
  // A page that came over plain HTTP has no clipboard.
  if (!isSecureContext) return null;
  return (
    <IconButton
      icon={isCopied ? Check : Copy}
      label={isCopied ? "Copied" : label}
      class="small"
      onClick={() => navigator.clipboard.writeText(text).then(confirm, complain)}
    />
  );
}
