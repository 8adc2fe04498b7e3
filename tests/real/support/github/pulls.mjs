// Pull requests. A head follows its branch in the bare repository, however that branch is moved.
import { HttpError, byStateAndOrder, created, found, invalid, page, pick, requireFields } from "./http.mjs";
import { openIssue, record, setState } from "./issues.mjs";

export const findPull = (github, number) => found(github.pulls.find((pull) => pull.issue.number === Number(number)));

// Catches up with pushes. Deleting or renaming the head branch closes a pull request.
export function syncPulls(github) {
  const open = github.pulls.filter((pull) => pull.issue.state === "open");
  if (!open.length) return;
  const refs = github.bare.refs();
  for (const pull of open) {
    const sha = refs.get(`refs/heads/${pull.head}`);
    pull.baseSha = refs.get(`refs/heads/${pull.base}`);
    if (!sha) setState(github, pull.issue, pull.issue.user, "closed");
    else if (sha !== pull.headSha) {
      pull.headSha = sha;
      pull.issue.updated_at = github.now();
      github.bare.git(["update-ref", `refs/pull/${pull.issue.number}/head`, sha]);
    }
  }
}

// As lists and webhooks show it. Set `pull.fork` to a full name to make the head another repository's.
export function summary(github, pull) {
  const shared = ["id", "node_id", "number", "state", "title", "body", "user", "author_association", "labels", "assignees", "html_url"];
  const side = (ref, sha, repo) => ({ ref, sha, repo, label: `${repo.full_name.split("/")[0]}:${ref}` });
  return {
    ...pick(pull.issue, ...shared, "created_at", "updated_at", "closed_at"),
    ...pick(pull, "draft", "merged_at", "merge_commit_sha"),
    head: side(pull.head, pull.headSha, pull.fork ? { id: 2, full_name: pull.fork, fork: true } : github.repository),
    base: side(pull.base, pull.baseSha, github.repository),
  };
}

export function pullEndpoints(github) {
  const { bare } = github;
  const pullOf = ({ params }) => findPull(github, params.number);
  const filesOf = (pull) => bare.files(pull.baseSha, pull.headSha);
  const commitsOf = (pull) => bare.log(`${pull.baseSha}..${pull.headSha}`).reverse();

  // Set `pull.mergeableState` for what branch protection would say.
  function detail(pull) {
    const files = filesOf(pull);
    const total = (key) => files.reduce((sum, file) => sum + file[key], 0);
    const mergeable = pull.issue.state === "open" ? Boolean(bare.mergeTree(pull.baseSha, pull.headSha)) : null;
    return {
      ...summary(github, pull), merged: Boolean(pull.merged_at), merged_by: pull.merged_by ?? null, mergeable,
      mergeable_state: pull.mergeableState ?? { true: "clean", false: "dirty", null: "unknown" }[mergeable], commits: commitsOf(pull).length,
      changed_files: files.length, additions: total("additions"), deletions: total("deletions"),
    };
  }

  github.route("GET pulls", (request) => {
    const { head, base } = request.query;
    // GitHub ignores a `head` that lacks its `OWNER:`.
    const matching = github.pulls.map((pull) => summary(github, pull))
      .filter((pull) => (!head?.includes(":") || pull.head.label === head) && (!base || pull.base.ref === base));
    return page(request, byStateAndOrder(matching, request.query));
  });
  github.route("POST pulls", ({ user, body }) => {
    requireFields(body, "title", "head", "base");
    const head = body.head.split(":").at(-1);
    const refuse = (message) => invalid("PullRequest", { code: "custom", message });
    const [headSha, baseSha] = Object.entries({ head, base: body.base }).map(([field, branch]) => {
      const sha = bare.resolve(`refs/heads/${branch}`);
      if (!sha) throw invalid("PullRequest", { code: "invalid", field });
      return sha;
    });
    if (github.pulls.some((pull) => pull.issue.state === "open" && !pull.fork && pull.head === head && pull.base === body.base)) {
      throw refuse(`A pull request already exists for ${github.repository.owner.login}:${head}.`);
    }
    if (!commitsOf({ headSha, baseSha }).length) throw refuse(`No commits between ${body.base} and ${head}`);
    const issue = openIssue(github, user, body);
    issue.html_url = `${github.url}/pull/${issue.number}`;
    issue.pull_request = { html_url: issue.html_url, merged_at: null };
    const pull = { issue, head, base: body.base, draft: body.draft === true, merged_at: null, merge_commit_sha: null, reviews: [], reviewComments: [] };
    github.pulls.push(pull);
    syncPulls(github);
    github.emit("pull_request", user, { action: "opened", number: issue.number, pull_request: detail(pull) });
    return created(detail(pull));
  });
  github.route("GET pulls/:number", (request) => {
    const pull = pullOf(request);
    return request.accept?.includes("diff") ? `${bare.git(["diff", `${pull.baseSha}...${pull.headSha}`])}\n` : detail(pull);
  });
  github.route("PATCH pulls/:number", (request) => {
    const { user, body } = request;
    const pull = pullOf(request);
    github.api(user.login, "PATCH", `issues/${pull.issue.number}`, pick(body, "title", "body", "state"));
    if (body.base && body.base !== pull.base) record(github, pull.issue, user, "base_ref_changed");
    Object.assign(pull, pick(body, "base"));
    syncPulls(github);
    return detail(pull);
  });
  github.route("GET pulls/:number/files", (request) => page(request, filesOf(pullOf(request)).slice(0, 3000)));
  github.route("GET pulls/:number/commits", (request) => page(request, commitsOf(pullOf(request)).slice(0, 250)));

  github.route("PUT pulls/:number/merge", (request) => {
    const { user, body } = request;
    const pull = pullOf(request);
    const { issue } = pull;
    const method = body.merge_method ?? "merge";
    const setting = { merge: "allow_merge_commit", squash: "allow_squash_merge", rebase: "allow_rebase_merge" }[method];
    if (body.sha && body.sha !== pull.headSha) throw new HttpError(409, "Head branch was modified. Review and try the merge again.");
    if (pull.draft) throw new HttpError(405, "Pull Request is still a draft");
    if (!github.repository[setting]) throw new HttpError(405, `${method} merges are not allowed on this repository.`);
    const tree = issue.state === "open" && bare.mergeTree(pull.baseSha, pull.headSha);
    if (!tree) throw new HttpError(405, "Pull Request is not mergeable");

    // A rebase is modelled as a squash.
    const parents = method === "merge" ? [pull.baseSha, pull.headSha] : [pull.baseSha];
    const sha = bare.commitTree(tree, parents, `${body.commit_title ?? `${issue.title} (#${issue.number})`}\n\n${body.commit_message ?? ""}`);
    bare.git(["update-ref", `refs/heads/${pull.base}`, sha]);
    Object.assign(pull, { merged_at: github.now(), merged_by: user, merge_commit_sha: sha });
    issue.pull_request.merged_at = pull.merged_at;
    record(github, issue, user, "merged", { commit_id: sha });
    setState(github, issue, user, "closed");
    // Closing keywords work on the default branch alone.
    if (pull.base === github.repository.default_branch) {
      for (const [, number] of (issue.body ?? "").matchAll(/\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? #(\d+)/gi)) {
        if (github.issues[number - 1]) setState(github, github.issues[number - 1], user, "closed");
      }
    }
    if (github.repository.delete_branch_on_merge) bare.git(["update-ref", "-d", `refs/heads/${pull.head}`]);
    return { sha, merged: true, message: "Pull Request successfully merged" };
  }, { needs: "write" });
}
