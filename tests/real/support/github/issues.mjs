// Issues with their comments, labels, assignees and events. A pull request is an issue too.
import { HttpError, byStateAndOrder, created, found, noContent, page, pick, requireFields } from "./http.mjs";
import { ensureLabel, sameName } from "./repository.mjs";

export const findIssue = (github, number) => found(github.issues.find((issue) => issue.number === Number(number)));

// The fields that issues, comments and review comments share.
export function authored(github, user, body) {
  const time = github.now();
  const id = github.nextId();
  return { id, node_id: `N_${id}`, user, author_association: github.association(user), body, created_at: time, updated_at: time };
}

export function openIssue(github, user, { title, body = null }) {
  const number = github.issues.length + 1;
  const issue = {
    ...authored(github, user, body), number, title, state: "open", state_reason: null, closed_at: null, locked: false,
    labels: [], assignees: [], assignee: null, comments: 0, html_url: `${github.url}/issues/${number}`,
  };
  // Not enumerable, so that replies leave them out. `edits` holds { editor, edited_at } for each change of the body.
  Object.defineProperties(issue, { events: { value: [] }, edits: { value: [] } });
  github.issues.push(issue);
  return issue;
}

export function record(github, issue, actor, event, details = {}) {
  issue.updated_at = github.now();
  issue.events.push({ id: github.nextId(), event, actor, created_at: issue.updated_at, ...details });
}

function announce(github, issue, user, action, fields) {
  if (!issue.pull_request) github.emit("issues", user, { action, issue, ...fields });
}

export function setState(github, issue, user, state, reason) {
  if (issue.state === state) return;
  const closed = state === "closed";
  Object.assign(issue, { state, state_reason: closed ? (reason ?? "completed") : "reopened", closed_at: closed ? github.now() : null });
  record(github, issue, user, closed ? "closed" : "reopened");
  announce(github, issue, user, closed ? "closed" : "reopened");
}

export function issueEndpoints(github) {
  const triage = { needs: "triage" };
  const issueOf = ({ params }) => findIssue(github, params.number);
  const commentOf = ({ params }) => found(github.comments.find((comment) => comment.id === Number(params.id)));
  const commentsOn = (issue) => github.comments.filter((comment) => comment.issue_url.endsWith(`/${issue.number}`));
  const since = ({ query }) => (item) => !query.since || item.updated_at >= query.since;
  const labelNames = (body) => (body.labels ?? body).map((label) => label.name ?? label);

  function ownerOrWriter({ user }, item) {
    if (item.user.login !== user.login && !github.hasRole(user.login, "write")) throw new HttpError(403, "Forbidden");
    return item;
  }

  // Moves `issue[field]` to `wanted`, with an event for each difference.
  function change(issue, user, field, wanted, event, key) {
    const removed = issue[field].filter((item) => !wanted.includes(item));
    const added = [...new Set(wanted)].filter((item) => !issue[field].includes(item));
    issue[field] = [...new Set(wanted)];
    issue.assignee = issue.assignees[0] ?? null;
    for (const [name, items] of [[`un${event}`, removed], [event, added]]) {
      for (const item of items) {
        record(github, issue, user, name, { [key]: structuredClone(item) });
        announce(github, issue, user, name, { [key]: item });
      }
    }
    return issue[field];
  }
  const setLabels = (issue, user, names) =>
    change(issue, user, "labels", names.map((name) => ensureLabel(github, { name })), "labeled", "label");
  // Those who cannot be assigned, Apps among them, are silently left out.
  const setAssignees = (issue, user, logins) => {
    const accounts = logins.filter((login) => github.hasRole(login, "triage")).map((login) => github.users.get(login).account);
    change(issue, user, "assignees", accounts.filter((account) => account.type === "User"), "assigned", "assignee");
    return issue;
  };
  function applyTriage(issue, { user, body }) {
    if (!github.hasRole(user.login, "triage")) return;
    if (body.labels) setLabels(issue, user, labelNames(body));
    if (body.assignees) setAssignees(issue, user, body.assignees);
  }

  github.route("GET issues", (request) => {
    const { labels = "", creator, assignee } = request.query;
    const assigned = ({ assignees }) =>
      assignee === "none" ? !assignees.length : assignees.some(({ login }) => assignee === "*" || login === assignee);
    const matching = github.issues.filter(since(request)).filter((issue) =>
      labels.split(",").filter(Boolean).every((name) => issue.labels.some((label) => sameName(label.name, name))) &&
      (!creator || issue.user.login === creator) && (!assignee || assigned(issue)));
    return page(request, byStateAndOrder(matching, request.query));
  });
  github.route("POST issues", (request) => {
    requireFields(request.body, "title");
    const issue = openIssue(github, request.user, request.body);
    announce(github, issue, request.user, "opened");
    applyTriage(issue, request);
    return created(issue);
  });
  github.route("GET issues/:number", issueOf);
  github.route("PATCH issues/:number", (request) => {
    const { user, body } = request;
    const issue = ownerOrWriter(request, issueOf(request));
    requireFields(body);
    if (body.title && body.title !== issue.title) record(github, issue, user, "renamed", { rename: { from: issue.title, to: body.title } });
    if ("body" in body && body.body !== issue.body) issue.edits.push({ editor: user, edited_at: github.now() });
    Object.assign(issue, pick(body, "title", "body"), { updated_at: github.now() });
    if ("title" in body || "body" in body) announce(github, issue, user, "edited");
    if (body.state) setState(github, issue, user, body.state, body.state_reason);
    applyTriage(issue, request);
    return issue;
  });

  github.route("GET issues/:number/comments", (request) => page(request, commentsOn(issueOf(request)).filter(since(request))));
  github.route("POST issues/:number/comments", (request) => {
    const issue = issueOf(request);
    requireFields(request.body, "body");
    const comment = authored(github, request.user, request.body.body);
    comment.issue_url = `https://api.github.com/repos/${github.fullName}/issues/${issue.number}`;
    comment.html_url = `${issue.html_url}#issuecomment-${comment.id}`;
    github.comments.push(comment);
    Object.assign(issue, { comments: issue.comments + 1, updated_at: comment.created_at });
    github.emit("issue_comment", request.user, { action: "created", issue, comment });
    return created(comment);
  });
  github.route("GET issues/comments/:id", commentOf);
  github.route("PATCH issues/comments/:id", (request) => {
    requireFields(request.body, "body");
    return Object.assign(ownerOrWriter(request, commentOf(request)), { body: request.body.body, updated_at: github.now() });
  });
  github.route("DELETE issues/comments/:id", (request) => {
    const comment = ownerOrWriter(request, commentOf(request));
    github.comments.splice(github.comments.indexOf(comment), 1);
    findIssue(github, comment.issue_url.split("/").at(-1)).comments--;
    return noContent();
  });

  const labelsOn = (request) => issueOf(request).labels.map((label) => label.name);
  const loginsOn = (request) => issueOf(request).assignees.map((account) => account.login);
  github.route("GET issues/:number/labels", (request) => page(request, issueOf(request).labels));
  github.route("POST issues/:number/labels", (request) =>
    setLabels(issueOf(request), request.user, [...labelsOn(request), ...labelNames(request.body)]), triage);
  github.route("PUT issues/:number/labels", (request) => setLabels(issueOf(request), request.user, labelNames(request.body)), triage);
  github.route("DELETE issues/:number/labels/:name", (request) => {
    const others = labelsOn(request).filter((name) => !sameName(name, request.params.name));
    found(others.length < labelsOn(request).length, "Label does not exist");
    return setLabels(issueOf(request), request.user, others);
  }, triage);
  github.route("POST issues/:number/assignees", (request) =>
    created(setAssignees(issueOf(request), request.user, [...loginsOn(request), ...request.body.assignees])), triage);
  github.route("DELETE issues/:number/assignees", (request) =>
    setAssignees(issueOf(request), request.user, loginsOn(request).filter((login) => !request.body.assignees.includes(login))), triage);

  github.route("GET issues/:number/events", (request) => page(request, issueOf(request).events));
  github.route("GET issues/:number/timeline", (request) => {
    const issue = issueOf(request);
    const comments = commentsOn(issue).map((comment) => ({ ...comment, event: "commented", actor: comment.user }));
    const reviews = github.pulls.find((pull) => pull.issue === issue)?.reviews ?? [];
    const reviewed = reviews.map((review) => ({ ...review, event: "reviewed", state: review.state.toLowerCase() }));
    return page(request, [...issue.events, ...comments, ...reviewed].sort((a, b) => a.id - b.id));
  });
}
