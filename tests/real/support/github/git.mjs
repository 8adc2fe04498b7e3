// Refs, branches, commits, comparisons and file contents, straight from the bare repository.
import { HttpError, created, found, noContent, page, requireFields } from "./http.mjs";

export function gitEndpoints(github) {
  const { bare } = github;
  const write = { needs: "write" };
  const refuse = (message) => new HttpError(422, message);
  const reference = (ref, sha) => ({ ref, object: { type: "commit", sha } });
  const commitAt = (revision) => bare.log("-1", found(bare.resolve(revision)))[0];
  const gitCommit = ({ sha, commit, parents }) => ({ sha, ...commit, parents });
  const branch = (name) => ({ name, commit: commitAt(found(bare.resolve(`refs/heads/${name}`), "Branch not found")), protected: false });

  function createRef(ref, sha) {
    if (bare.refs().has(ref)) throw refuse("Reference already exists");
    if (!/^[0-9a-f]{40}$/.test(sha) || !bare.resolve(sha)) throw refuse("Object does not exist");
    if (bare.attempt(["update-ref", ref, sha, ""]) === undefined) throw refuse("Reference update failed");
  }

  function existingRef({ params }) {
    const ref = `refs/${params.ref}`;
    if (!bare.refs().has(ref)) throw refuse("Reference does not exist");
    return ref;
  }

  github.route("GET git/ref/*ref", ({ params }) => reference(`refs/${params.ref}`, found(bare.refs().get(`refs/${params.ref}`))));
  github.route("GET git/matching-refs/*prefix", ({ params }) =>
    [...bare.refs()].filter(([ref]) => ref.startsWith(`refs/${params.prefix}`)).map(([ref, sha]) => reference(ref, sha)));
  github.route("POST git/refs", ({ body }) => {
    requireFields(body, "ref", "sha");
    createRef(body.ref, body.sha);
    return created(reference(body.ref, body.sha));
  }, write);
  github.route("PATCH git/refs/*ref", (request) => {
    const { sha, force } = request.body;
    const ref = existingRef(request);
    if (force !== true && bare.attempt(["merge-base", "--is-ancestor", ref, sha]) === undefined) throw refuse("Update is not a fast forward");
    bare.git(["update-ref", ref, sha]);
    return reference(ref, sha);
  }, write);
  github.route("DELETE git/refs/*ref", (request) => {
    bare.git(["update-ref", "-d", existingRef(request)]);
    return noContent();
  }, write);

  github.route("GET git/commits/:sha", ({ params }) => gitCommit(commitAt(params.sha)));
  github.route("POST git/commits", ({ body }) => {
    requireFields(body, "message", "tree");
    return created(gitCommit(commitAt(bare.commitTree(body.tree, body.parents ?? [], body.message))));
  }, write);

  github.route("GET branches", (request) => page(request, bare.branches().map(branch)));
  github.route("GET branches/*name", ({ params }) => branch(params.name));
  github.route("POST branches/*name/rename", ({ params, body }) => {
    requireFields(body, "new_name");
    createRef(`refs/heads/${body.new_name}`, branch(params.name).commit.sha);
    bare.git(["update-ref", "-d", `refs/heads/${params.name}`]);
    return created(branch(body.new_name));
  }, write);

  github.route("GET commits", (request) => page(request, bare.log(commitAt(request.query.sha ?? github.repository.default_branch).sha)));
  github.route("GET commits/*ref", ({ params }) => {
    if (!bare.resolve(params.ref)) throw refuse(`No commit found for SHA: ${params.ref}`);
    const commit = commitAt(params.ref);
    return { ...commit, files: commit.parents.length ? bare.files(commit.parents[0].sha, commit.sha) : [] };
  });
  // Files come on the first page alone, 300 at most.
  github.route("GET compare/*range", (request) => {
    const [base, head] = request.params.range.split("...").map((revision) => commitAt(revision).sha);
    const commits = bare.log(`${base}..${head}`).reverse();
    const [ahead, behind] = [commits.length, bare.log(`${head}..${base}`).length];
    const fields = {
      status: ahead ? (behind ? "diverged" : "ahead") : (behind ? "behind" : "identical"),
      ahead_by: ahead, behind_by: behind, total_commits: ahead,
      base_commit: commitAt(base), merge_base_commit: commitAt(bare.git(["merge-base", base, head])),
      ...(!(request.query.page > 1) && { files: bare.files(base, head).slice(0, 300) }),
    };
    if (!request.query.per_page && !request.query.page) return { ...fields, commits: commits.slice(-250) };
    return page(request, commits, (list) => ({ ...fields, commits: list }));
  });
  github.route("GET contents/*path", ({ params, query, accept }) => {
    const text = bare.read(query.ref ?? github.repository.default_branch, params.path);
    found(text !== undefined);
    if (accept?.includes("raw")) return text;
    return { type: "file", path: params.path, encoding: "base64", content: Buffer.from(text).toString("base64") };
  });
}
