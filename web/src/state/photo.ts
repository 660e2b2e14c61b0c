/** Attaches a photo to a session's next message, as `/image` does from a terminal. */

import type { SessionId } from "../wire";
import { broker, freshKey } from "./broker";

const PIECE_BYTES = 256 << 10;

export async function attachPhoto(
  session: SessionId,
  photo: File,
  onProgress: (share: number) => void,
): Promise<void> {
  // The name is only a label, and must stay one word of the command.
  const name = photo.name.replace(/[^\p{L}\p{N}._-]/gu, "_") || "photo";
  const command = { session, text: `/image ${name}`, key: freshKey() };
  const { limit } = await broker.get("fetch", "send", command);
  if (photo.size === 0) throw new Error(`The file ${name} is empty.`);
  if (photo.size > limit) throw new Error(`A photo has at most ${limit >> 20} MiB.`);

  for (let offset = 0; offset < photo.size; offset += PIECE_BYTES) {
    onProgress(offset / photo.size);
    const bytes = new Uint8Array(await photo.slice(offset, offset + PIECE_BYTES).arrayBuffer());
    await broker.ask("upload", { key: command.key, offset, bytes });
  }
  await broker.ask("send", { ...command, uploaded: true });
}
