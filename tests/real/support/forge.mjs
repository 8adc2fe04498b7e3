// What the fake GitLab and the fake Azure DevOps share: one address on loopback with an API and a git host behind it.
import { once } from "node:events";
import http from "node:http";
import { text } from "node:stream/consumers";
import { compile, HttpError, notFound } from "./github/http.mjs";
import { startGitHost } from "./sources.mjs";

export const WRITE_TOKEN = "dummy-write-token";

// A subclass has `isApi(path)`, `admits(headers)` and `endpoints()`, a map from "METHOD /pattern" to a handler.
export class Forge {
  pulls = [];
  requests = [];
  #faults = [];

  // What `host` publishes is at ORIGIN/team/NAME.git. The repository `app` starts as the Scratch repository's last commit.
  static async start(t, repo) {
    const forge = new this();
    forge.host = await startGitHost(t, repo);
    forge.bare = forge.host.publish("app", {});
    forge.bare.lock(WRITE_TOKEN, "oauth2");
    forge.bare.git(["config", "http.receivepack", "true"]);
    forge.bare.git(["fetch", "-q", repo.dir, "+main:main"]);
    const server = http.createServer((request, response) => forge.#serve(request, response)).listen(0, "127.0.0.1");
    t.after(() => server.close().closeAllConnections());
    await once(server, "listening");
    forge.origin = `http://127.0.0.1:${server.address().port}`;
    return forge;
  }

  // The next API request with this method gets `status`, after taking effect if `applied`.
  fail(method, status, applied = false) {
    this.#faults.push({ method, status, applied });
  }

  // An open pull request follows its branch, and a closed one keeps the commit that it had.
  headOf(pull) {
    return pull.closedAt ?? this.bare.resolve(pull.source);
  }

  close(pull) {
    pull.closedAt = this.headOf(pull);
  }

  open() {
    return this.pulls.filter((pull) => !pull.closedAt && !pull.fromFork);
  }

  addPull(fields) {
    if (!fields.fromFork) {
      if (this.open().some((pull) => pull.source === fields.source)) throw new HttpError(409, "This branch has an open request.");
      if (![fields.source, fields.target].every((branch) => this.bare.resolve(branch))) throw new HttpError(400, "No such branch.");
    }
    return this.pulls[this.pulls.push({ number: this.pulls.length + 1, ...fields }) - 1];
  }

  async #serve(request, response) {
    const { method, headers } = request;
    const url = new URL(request.url, this.origin);
    if (!this.isApi(url.pathname)) {
      const relay = (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers));
      return request.pipe(http.request(this.host.origin + request.url.replace(/^\/team/, ""), { method, headers }, relay));
    }
    const sent = await text(request);
    const reply = (status, body) => response.writeHead(status, { "Content-Type": "application/json" }).end(JSON.stringify(body));
    this.requests.push(`${method} ${url.pathname}`);
    const fault = this.#faults[0]?.method === method && this.#faults.shift();
    try {
      if (!this.admits(headers)) throw new HttpError(401, "Unauthorized");
      if (sent && !headers["content-type"]?.startsWith("application/json")) throw new HttpError(415, "Unsupported media type");
      const answer = (!fault || fault.applied) && this.#answer(method, url, sent ? JSON.parse(sent) : {});
      if (fault) throw new HttpError(fault.status, "Try again later.");
      reply(method === "POST" ? 201 : 200, answer);
    } catch (error) {
      if (!(error instanceof HttpError)) throw error;
      reply(error.status, { message: error.message });
    }
  }

  #answer(method, url, body) {
    for (const [pattern, handler] of Object.entries(this.endpoints())) {
      const params = compile(...pattern.split(" "))(method, url.pathname);
      if (params) return handler({ params, query: Object.fromEntries(url.searchParams), body });
    }
    throw notFound();
  }
}
