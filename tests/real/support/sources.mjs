// Git repositories of skills, on a host of their own on loopback.
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { createInterface } from "node:readline";
import { BareRepository } from "./github/bare.mjs";

export const skill = (name, description, body) => `---\nname: ${name}\ndescription: ${description}\n---\n${body}\n`;

// The host lasts as long as `t`, and keeps its files beside the Scratch repository.
export async function startGitHost(t, repo) {
  const root = fs.mkdtempSync(path.join(repo.base, "host-"));
  const log = path.join(root, "requests");
  const server = spawn(process.execPath, [path.join(import.meta.dirname, "git-host.mjs"), root, log], { stdio: ["ignore", "pipe", "inherit"] });
  t.after(() => server.kill());
  const [origin] = await once(createInterface(server.stdout), "line");
  return {
    origin,
    // A BareRepository that holds `files`, with its `url`. After `lock(token)` it answers only to that token.
    publish(name, files) {
      const source = new BareRepository(path.join(root, `${name}.git`), () => new Date().toISOString());
      source.commit("main", files);
      const lock = (token, user = "x-access-token") => fs.writeFileSync(path.join(source.dir, "authorization"), `Basic ${btoa(`${user}:${token}`)}`);
      return Object.assign(source, { url: `${origin}/${name}.git`, lock });
    },
    // The requests since the last call.
    takeRequests() {
      const lines = fs.readFileSync(log, "utf8").split("\n").filter(Boolean);
      fs.truncateSync(log);
      return lines.map((line) => JSON.parse(line));
    },
  };
}
