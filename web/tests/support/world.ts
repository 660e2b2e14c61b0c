/** The folders and processes of one test: a home, a repository, a model, the broker and `snaga web`. */

import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import type { Event, SessionInfo } from "../../src/wire";
import { Model } from "./model";

const SNAGA = resolve(process.env.SNAGA_BIN ?? join(import.meta.dirname, "../../../target/debug/snaga"));

export class World {
  readonly root = realpathSync(mkdtempSync(join(tmpdir(), "snaga-")));
  readonly project = join(this.root, "shop");
  readonly model = new Model();
  /** This is what `snaga web` printed first, token included. */
  address = "";
  web: ChildProcess | undefined;
  readonly #env: Record<string, string> = {
    PATH: "/usr/bin:/bin",
    HOME: this.root,
    SNAGA_HOME: join(this.root, "home"),
    SNAGA_MODEL: "scripted",
  };

  async start(): Promise<void> {
    this.#env.SNAGA_BASE_URL = await this.model.start();
    this.write("../home/config.toml", "[provider]\nimages = true\nprice = { input = 3, output = 15 }\n");
    this.write("../.gitconfig", "[user]\nname = t\nemail = t@example.com\n");
    this.write("cart.py", "def total(items):\n    return sum(item.price for item in items)\n");
    await this.shell("git init -q -b main && git add -A && git commit -q -m first");
    await this.serve("--port", "0");
  }

  async serve(...flags: string[]): Promise<void> {
    await this.killWeb();
    const web = spawn(SNAGA, ["web", ...flags], { cwd: this.project, env: this.#env });
    this.web = web;
    [this.address] = await once(createInterface(web.stdout), "line");
  }

  async killWeb(): Promise<void> {
    if (this.web?.kill("SIGKILL")) await once(this.web, "exit");
    this.web = undefined;
  }

  async killBroker(): Promise<void> {
    process.kill(JSON.parse(await this.snaga("broker", "status", "--json")).pid, "SIGKILL");
  }

  /** Returns the owner's address of a path of the page. */
  at(path: string): string {
    return this.address.replace("/#", `${path}#`);
  }

  snaga(...words: string[]): Promise<string> {
    return this.#run(SNAGA, words);
  }

  shell(script: string): Promise<string> {
    return this.#run("sh", ["-c", script]);
  }

  /** Has the model answer one message in a session. */
  async converse(name: string, message: string, reply: string): Promise<void> {
    await Promise.all([this.snaga("send", "-t", name, "--wait", message), this.model.says(reply)]);
  }

  async link(name: string, order: string): Promise<string> {
    return /http\S+/.exec(await this.snaga("send", "-t", name, `/share link ${order}`))?.[0] ?? "";
  }

  async sessions(): Promise<SessionInfo[]> {
    return JSON.parse(await this.snaga("ls", "--json"));
  }

  async events(name: string, type: Event["type"]): Promise<Event[]> {
    const lines = (await this.snaga("log", "-t", name, "--json")).split("\n");
    return lines.map((line) => JSON.parse(line)).filter((event) => event.type === type);
  }

  write(path: string, text: string): void {
    mkdirSync(dirname(join(this.project, path)), { recursive: true });
    writeFileSync(join(this.project, path), text);
  }

  read(path: string): string {
    return readFileSync(join(this.project, path), "utf8");
  }

  async stop(): Promise<void> {
    await this.killWeb();
    for (const { name } of await this.sessions()) await this.snaga("kill", "-t", name).catch(() => {});
    await this.snaga("broker", "stop");
    this.model.stop();
    rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
  }

  async #run(program: string, words: string[]): Promise<string> {
    const options = { cwd: this.project, env: this.#env, maxBuffer: 1 << 28 };
    return (await promisify(execFile)(program, words, options)).stdout.trim();
  }
}
