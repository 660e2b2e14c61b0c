import { useMemo } from "preact/hooks";
import { encode } from "uqr";
import { CopyButton } from "./CopyButton";

/** A scanner needs this much white around the code. */
const BORDER = 4;

/** A link's address, as a QR code and as text. */
export function Invitation({ address }: { address: string }) {
  const { size, data } = useMemo(() => encode(address, { border: BORDER, ecc: "M" }), [address]);
  const squares = data.flatMap((row, y) => row.map((isDark, x) => (isDark ? `M${x} ${y}h1v1h-1z` : "")));
  return (
    <div class="invitation">
      <svg viewBox={`0 0 ${size} ${size}`} role="img" aria-label="The link as a QR code">
        <path d={squares.join("")} />
      </svg>
      <div class="address">
        <code>{address}</code>
        <CopyButton text={address} label="Copy the link" />
      </div>
    </div>
  );
}
