// Serves the repositories under a folder on loopback, over smart HTTP, through the real `git http-backend`.
// usage: node git-host.mjs ROOT LOG
// It prints its URL, and appends a line of JSON to LOG for each request. A repository that has a file named
// `authorization` answers only to that header. This is a process of its own, so a blocking caller can use it.
import { spawn } from "node:child_process";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";

const [root, log] = process.argv.slice(2);

function admits(pathname, authorization) {
  const file = path.join(root, pathname.replace(/\/(info\/refs|git-(upload|receive)-pack)$/, ""), "authorization");
  return !fs.existsSync(file) || fs.readFileSync(file, "utf8") === authorization;
}

// Turns the head of a CGI answer into a response's, and passes the body on as it comes.
function relay(output, response) {
  let head = Buffer.alloc(0);
  output.on("data", function read(chunk) {
    head = Buffer.concat([head, chunk]);
    const end = head.indexOf("\r\n\r\n");
    if (end < 0) return;
    const { Status = "200", ...headers } = Object.fromEntries(head.subarray(0, end).toString().split("\r\n").map((line) => line.split(": ")));
    response.writeHead(parseInt(Status), headers).write(head.subarray(end + 4));
    output.off("data", read).pipe(response);
  });
}

const server = http.createServer((request, response) => {
  const { method, headers } = request;
  const { pathname, search } = new URL(request.url, "http://localhost");
  fs.appendFileSync(log, `${JSON.stringify({ method, path: pathname, authorization: headers.authorization })}\n`);
  if (!admits(pathname, headers.authorization)) return response.writeHead(401, { "WWW-Authenticate": "Basic" }).end();
  const backend = spawn("git", ["http-backend"], {
    stdio: ["pipe", "pipe", "ignore"],
    env: {
      PATH: process.env.PATH, GIT_PROJECT_ROOT: root, GIT_HTTP_EXPORT_ALL: "1",
      REQUEST_METHOD: method, PATH_INFO: pathname, QUERY_STRING: search.slice(1), CONTENT_TYPE: headers["content-type"],
      HTTP_CONTENT_ENCODING: headers["content-encoding"], GIT_PROTOCOL: headers["git-protocol"],
    },
  });
  // A backend that refuses the request may end before it has read it.
  request.pipe(backend.stdin).on("error", () => {});
  relay(backend.stdout, response);
});
fs.writeFileSync(log, "");
server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
