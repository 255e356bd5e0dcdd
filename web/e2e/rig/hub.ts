import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import createClient from "openapi-fetch";
import type { paths } from "../../src/api/schema";
import type { Schemas, Thread } from "../../src/api/types";

export const root = resolve(import.meta.dirname, "../../..");
export const binary = process.env.DROVER_BIN ?? join(root, "bin/e2e/drover");

const run = promisify(execFile);

export function writeFiles(dir: string, files: Record<string, string>) {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), text);
  }
}

/** The real binary with a throwaway home, a stub model, and only the agents that are configured here. */
export class Hub {
  readonly home = realpathSync(mkdtempSync(join(tmpdir(), "drover-web-")));
  readonly configPath = join(this.home, ".drover/config.yaml");
  /** The whole environment. The test's own is never passed on: it may hold a person's keys. */
  readonly env = {
    HOME: this.home,
    DROVER_HOME: join(this.home, ".drover"),
    TMPDIR: join(this.home, "tmp"),
    PATH: `${this.home}/bin:/usr/bin:/bin`,
    SHELL: "/bin/bash",
    LANG: "C.UTF-8",
  };
  url = "";
  token = "";
  modelUrl = "";
  api = createClient<paths>();
  private model?: ChildProcess;

  /** Starts it with the stub model's rules; see docs/stub.md. Without rules it has no model and no agent. */
  async start(rules?: unknown[]) {
    for (const dir of ["tmp", "bin"]) mkdirSync(join(this.home, dir));
    symlinkSync(process.execPath, join(this.home, "bin/node"));
    writeFiles(this.home, { ".gitconfig": "[user]\nname = Test\nemail = test@example.com\n" });
    if (rules) {
      writeFiles(this.home, { "script.json": JSON.stringify({ rules }) });
      const args = ["stub", "model", join(this.home, "script.json")];
      const model = spawn(binary, args, { env: this.env, stdio: ["ignore", "pipe", "inherit"] });
      this.model = model;
      this.modelUrl = String(await once(model.stdout, "data")).trim();
    }
    this.configure();
    await this.up();
    return this;
  }

  /** "scripted" is the default. "claude" is the pinned Claude Code. */
  agents() {
    if (!this.modelUrl) return {};
    const env = { ANTHROPIC_BASE_URL: this.modelUrl };
    return {
      scripted: { driver: "claude", command: [binary, "stub", "agent"], env },
      claude: {
        driver: "claude",
        command: [join(root, "tools/agents/node_modules/.bin/claude")],
        env: {
          ...env,
          ANTHROPIC_API_KEY: "stub-key",
          CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
          CLAUDE_CODE_TMPDIR: this.env.TMPDIR,
          DISABLE_AUTOUPDATER: "1",
        },
      },
    };
  }

  /** The pinned Codex, as an entry of `agents`. Whatever it still sends elsewhere ends at the stub. */
  codex() {
    const url = this.modelUrl;
    const settings = [
      'model = "stub-model"\nmodel_provider = "stub"\ncheck_for_update_on_startup = false\nallow_login_shell = false',
      "analytics.enabled = false",
      `model_providers.stub = {name = "Stub", base_url = "${url}/v1", wire_api = "responses", env_key = "STUB_API_KEY"}`,
      "features = {plugins = false, remote_plugin = false, apps = false, daemon_auto_start = false, shell_snapshot = false}",
    ];
    writeFiles(this.home, { ".codex/config.toml": settings.join("\n") });
    const env = { STUB_API_KEY: "stub-key", HTTP_PROXY: url, HTTPS_PROXY: url, NO_PROXY: "127.0.0.1,localhost" };
    return { driver: "codex", command: [join(root, "tools/agents/node_modules/.bin/codex")], env };
  }

  /** Writes the config anew, with these keys laid over the rig's own. */
  configure(more: object = {}) {
    const defaults = this.modelUrl ? { defaultAgent: "scripted" } : {};
    const values = { listen: "127.0.0.1:0", ...defaults, agents: this.agents(), ...more };
    const lines = Object.entries(values).map(([key, value]) => `${key}: ${JSON.stringify(value)}\n`);
    writeFiles(this.env.DROVER_HOME, { "config.new": `# A comment to keep.\n${lines.join("")}` });
    renameSync(join(this.env.DROVER_HOME, "config.new"), this.configPath);
  }

  async up() {
    await this.drover("up");
    this.url = JSON.parse(await this.drover("status", "--json")).url;
    this.token = (await this.drover("token")).trim();
    this.api = createClient<paths>({ baseUrl: `${this.url}/api/v1`, headers: this.headers });
  }

  get headers() {
    return { Authorization: `Bearer ${this.token}` };
  }

  async stop() {
    await this.drover("down");
    this.model?.kill();
    rmSync(this.home, { recursive: true, force: true, maxRetries: 3 });
  }

  /** Runs a command that must succeed, and gives its output. */
  async drover(...args: string[]) {
    return (await run(binary, args, { env: this.env, cwd: this.home })).stdout;
  }

  async git(cwd: string, ...args: string[]) {
    return (await run("git", args, { env: this.env, cwd })).stdout;
  }

  /** Makes a repository with one commit on main. */
  async repo(files: Record<string, string> = { "notes.txt": "one\n" }, name = "notes") {
    const dir = join(mkdtempSync(join(this.home, "code-")), name);
    writeFiles(dir, files);
    await this.git(dir, "init", "-qb", "main");
    await this.git(dir, "add", ".");
    await this.git(dir, "commit", "-qm", "Start");
    return dir;
  }

  /** Creates a thread, by default in a new repository, and does not wait for it. */
  async thread(body: Partial<Schemas["NewThread"]>): Promise<Thread> {
    const { data, error } = await this.api.POST("/threads", {
      body: { ...body, cwd: body.cwd ?? (await this.repo()) },
    });
    if (!data) throw new Error(error.message);
    return data;
  }

  /** A one-time sign-in link. */
  async link(body: Schemas["NewLink"] = {}) {
    const { data, error } = await this.api.POST("/links", { body: { url: this.url, ...body } });
    if (!data) throw new Error(error.message);
    return data.url;
  }

  async send(id: string, text: string) {
    const { error } = await this.api.POST("/threads/{id}/messages", { params: { path: { id } }, body: { text } });
    if (error) throw new Error(error.message);
  }

  /** Waits until a thread has settled, and gives it. */
  async settled(id: string): Promise<Thread> {
    return JSON.parse(await this.drover("wait", id, "--json"));
  }

  /** A gate stays open, so put {{input}} or {{first}} in its name, and make the prompt unique. */
  async open(gate: string) {
    await fetch(`${this.modelUrl}/stub/gates/${encodeURIComponent(gate)}/open`, { method: "POST" });
  }

  async reached(gate: string) {
    await fetch(`${this.modelUrl}/stub/gates/${encodeURIComponent(gate)}/reached`);
  }
}
