// An agent's side of Agent-Reach over HTTP: claim, heartbeat, call and commit.

import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";

type Data = Record<string, any>;
type StepRef = { task_id: string; seq: number; lease: number };
type Delivery = {
  step: StepRef;
  event: { type: string; data: Data };
  task: { id: string; state: string; priority: string; data: Data };
  entered: number;
};

export type Context = Pick<Delivery, "event" | "task"> & {
  /** Await one call before you make the next: the first long wait parks the step. */
  call(tool: string, args: Data): Promise<any>;
};
/** May run again for one event; the calls that it made before then give their stored results. */
export type Handler = (context: Context) => Promise<{ to: string; data?: Data } | void>;

export class Refusal extends Error {
  constructor(readonly code: string, message: string, readonly retryable: boolean) {
    super(message);
  }
}

class Parked {
  constructor(readonly on: string[]) {}
}

/** Every request is safe to repeat, so this outlasts a restart of the server or the core. */
async function post(path: string, body: object): Promise<any> {
  const request = {
    method: "POST",
    headers: {
      authorization: `Bearer ${process.env.REACH_TOKEN}`,
      "content-type": "application/json",
    },
    body: JSON.stringify(body),
  };
  const url = new URL(`${process.env.REACH_HTTP_URL}/api/work/${path}`);
  for (; ; await sleep(500)) {
    const response = await fetch(url, request).catch(() => null);
    const answer = await response?.json().catch(() => null);
    if (!response || !answer || response.status >= 500) continue;
    if (response.ok) return answer;
    throw new Refusal(answer.error.code, answer.error.message, answer.error.retryable);
  }
}

async function handle(handler: Handler, { step, event, task, entered }: Delivery): Promise<void> {
  const made = new Map<string, number>();
  const commit = (outcome: object) =>
    post("commit", { step, urgent: task.priority === "urgent", ...outcome });

  async function call(tool: string, args: Data) {
    const same = JSON.stringify([tool, args], sortKeys);
    const occurrence = made.get(same) ?? 0;
    made.set(same, occurrence + 1);
    const result = await post("call", { step, tool, args, occurrence, priority: task.priority });
    if (result.parked_on) throw new Parked(result.parked_on);
    return result.data;
  }

  try {
    const move = await handler({ event, task, call });
    await commit(move ? { move: { data: {}, ...move, entered } } : {});
  } catch (error) {
    const retryable = !(error instanceof Refusal) || error.retryable;
    await commit(error instanceof Parked ? { parked_on: error.on } : { error: `${error}`, retryable });
  }
}

/** The core tells equal calls by their arguments, whatever the order of the keys. */
function sortKeys(_: string, value: any) {
  if (value?.constructor !== Object) return value;
  return Object.fromEntries(Object.keys(value).sort().map((key) => [key, value[key]]));
}

/** Handle steps, up to `concurrency` at once, until SIGTERM; then finish those in hand. */
export async function work(handler: Handler, concurrency = 16): Promise<void> {
  const replica = { session: randomUUID(), process: { host: hostname(), pid: process.pid } };
  const running = new Map<StepRef, Promise<unknown>>();
  let stopping = false;
  process.once("SIGTERM", () => (stopping = true));

  // Also while idle: that hands back a step whose claim was answered but never heard.
  const beats = setInterval(() => post("heartbeat", { ...replica, steps: [...running.keys()] }), 1000);
  while (!stopping) {
    if (running.size >= concurrency) await Promise.race(running.values());
    const claimed: Delivery[] = await post("claim", { ...replica, limit: concurrency - running.size });
    for (const each of claimed) {
      running.set(each.step, handle(handler, each).finally(() => running.delete(each.step)));
    }
  }
  await Promise.all(running.values());
  clearInterval(beats);
  await post("heartbeat", { ...replica, leaving: true });
}
