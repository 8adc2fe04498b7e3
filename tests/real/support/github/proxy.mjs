// An HTTPS proxy on loopback that connects nowhere: it ends every tunnel itself, at the fake.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import tls from "node:tls";

export const ENTERPRISE = "github.example.invalid";

// Hands each connection to the HTTP `server`. Resolves to the variables that send gh and inspan there.
export async function startProxy(t, server, folder) {
  const [key, cert] = [`${folder}/key.pem`, `${folder}/cert.pem`];
  execFileSync("openssl", [
    "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", key, "-out", cert,
    "-subj", "/CN=fake", "-addext", `subjectAltName=DNS:api.github.com,DNS:${ENTERPRISE}`,
    // rustls refuses a CA's certificate as a server's own.
    "-addext", "basicConstraints=critical,CA:FALSE",
  ], { stdio: "pipe" });
  const secureContext = tls.createSecureContext({ key: fs.readFileSync(key), cert: fs.readFileSync(cert) });
  const proxy = http.createServer().on("connect", (_, socket) => {
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    server.emit("connection", new tls.TLSSocket(socket, { isServer: true, secureContext }));
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  t.after(() => proxy.close());
  return { HTTPS_PROXY: `http://127.0.0.1:${proxy.address().port}`, SSL_CERT_FILE: cert };
}
