import { Bell, BellOff } from "lucide-preact";
import { isNotifying, toggleNotifications } from "../../state/notifications";
import { IconButton } from "./IconButton";

export function NotifyButton() {
  const label = `Turn notifications ${isNotifying.value ? "off" : "on"}`;
  return <IconButton icon={isNotifying.value ? Bell : BellOff} label={label} onClick={toggleNotifications} />;
}
