// The two connections that REST lacks: an issue's edits, and whether a review thread is resolved.
import { HttpError } from "./http.mjs";
import { findIssue } from "./issues.mjs";
import { findPull } from "./pulls.mjs";

function connection(items, endCursor) {
  const end = Number(endCursor ?? 0) + 100;
  return { nodes: items.slice(end - 100, end), pageInfo: { hasNextPage: end < items.length, endCursor: String(end) } };
}

// To resolve a thread, set `resolved` on its first comment in `pull.reviewComments`.
export function graphqlEndpoints(github) {
  github.route("POST /graphql", ({ body: { query, variables } }) => {
    const { number, endCursor } = variables;
    if (query.includes("userContentEdits")) {
      // GraphQL names an App without its `[bot]`.
      const edits = findIssue(github, number).edits.toReversed().map(({ editor, edited_at }) =>
        ({ editedAt: edited_at, editor: { __typename: editor.type, login: editor.login.replace("[bot]", "") } }));
      return { data: { repository: { issue: { userContentEdits: connection(edits, endCursor) } } } };
    }
    if (query.includes("reviewThreads")) {
      const threads = findPull(github, number).reviewComments.filter((comment) => !comment.in_reply_to_id).map(({ id, resolved }) =>
        ({ isResolved: Boolean(resolved), comments: { nodes: [{ fullDatabaseId: String(id) }] } }));
      return { data: { repository: { pullRequest: { reviewThreads: connection(threads, endCursor) } } } };
    }
    throw new HttpError(501, "The fake does not know this query.");
  });
}
