/** Highlights code in a worker, which is loaded on first use and can never hold up typing. */

import { scriptUrl } from "../link/scripts";
import type { Highlighted, Job } from "./highlighting";

/** Longer code stays plain. */
const MOST_LENGTH = 100_000;

let worker: Worker | undefined;
let latest: Promise<unknown> = Promise.resolve();

/** Jobs run one at a time, so that one which is no longer wanted when its turn comes costs nothing. */
export function highlight(job: Job, isWanted: () => boolean): Promise<Highlighted> {
  if (job.language === "" || job.code.length > MOST_LENGTH) return Promise.resolve(null);
  const done = latest.then(() => (isWanted() ? run(job) : null));
  latest = done;
  return done;
}

function run(job: Job): Promise<Highlighted> {
  const running = worker ?? new Worker(scriptUrl("/highlighter.js"));
  worker = running;
  return new Promise((resolve) => {
    running.onmessage = ({ data }) => resolve(data);
    running.onerror = () => {
      running.terminate();
      worker = undefined;
      resolve(null);
    };
    running.postMessage(job);
  });
}
