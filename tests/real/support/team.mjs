// A team's own catalog layer.
import fs from "node:fs";
import path from "node:path";

// The examples in docs/writing-routes.md, and a route that shares its event with apply-review.
export function teamLayer(repo) {
  const page = fs.readFileSync(new URL("../../../docs/writing-routes.md", import.meta.url), "utf8");
  const [manifest, worker, plain] = [...page.matchAll(/```(?:toml|jinja)\n([^]*?)```/g)].map(([, text]) => text);
  const reusable = "on: workflow_call\njobs:\n  say:\n    runs-on: ubuntu-latest\n    steps:\n      - run: echo plain-$((40 + 2))\n";
  const files = {
    "explain/route.toml": manifest,
    "explain/workflows/agent-explain.md.j2": worker,
    "stale-drafts/route.toml": plain.replace("on = [", 'on = [{ event = "pull_request_review", match = { marker = "verdict" } }, '),
    "stale-drafts/workflows/stale-drafts.yml": reusable,
  };
  for (const [name, text] of Object.entries(files)) repo.write(path.join("team/catalog/routes", name), text);
  return [...(process.env.INSPAN_TEST_CATALOG ? [] : ["--catalog", "builtin"]), "--catalog", "team"];
}
