// Reviews of a pull request and their comments on lines.
import { created, found, page, pick, requireFields, unprocessable } from "./http.mjs";
import { authored, record } from "./issues.mjs";
import { findPull, summary } from "./pulls.mjs";

const STATE = { APPROVE: "APPROVED", REQUEST_CHANGES: "CHANGES_REQUESTED", COMMENT: "COMMENTED" };

export function reviewEndpoints(github) {
  const pullOf = ({ params }) => findPull(github, params.number);
  const reviewOf = (request) => found(pullOf(request).reviews.find((review) => review.id === Number(request.params.id)));

  function submit(pull, user, { event, body = "", commit_id = pull.headSha, comments = [] }) {
    if (event !== "COMMENT" && user.login === pull.issue.user.login) {
      throw unprocessable(`Review Can not ${event === "APPROVE" ? "approve" : "request changes on"} your own pull request`);
    }
    if (event === "APPROVE" && user.login === "github-actions[bot]" && !github.workflowPermissions.can_approve_pull_request_reviews) {
      throw unprocessable("GitHub Actions is not permitted to approve pull requests.");
    }
    if (!github.bare.resolve(commit_id)) throw unprocessable("The commitOID is not part of the pull request");
    const { created_at, ...fields } = pick(authored(github, user, body), "id", "node_id", "user", "author_association", "body", "created_at");
    const review = { ...fields, state: STATE[event], commit_id, submitted_at: created_at, html_url: `${pull.issue.html_url}#pullrequestreview-${fields.id}` };
    pull.reviews.push(review);
    pull.issue.updated_at = created_at;
    for (const comment of comments) {
      const place = pick(comment, "path", "line", "side", "in_reply_to_id");
      pull.reviewComments.push({ ...authored(github, user, comment.body), ...place, commit_id, pull_request_review_id: review.id });
    }
    // Webhooks give the state in lower case.
    const delivered = { ...review, state: review.state.toLowerCase() };
    github.emit("pull_request_review", user, { action: "submitted", review: delivered, pull_request: summary(github, pull) });
    return review;
  }

  // A single comment arrives as a review with an empty body.
  function comment(request, replyTo) {
    const pull = pullOf(request);
    const fields = { ...request.body };
    requireFields(fields, "body", ...(replyTo ? [] : ["commit_id", "path"]));
    if (replyTo) {
      const parent = found(pull.reviewComments.find((other) => other.id === Number(replyTo)));
      Object.assign(fields, pick(parent, "path", "line", "side"), { in_reply_to_id: parent.in_reply_to_id ?? parent.id });
    }
    submit(pull, request.user, { event: "COMMENT", commit_id: fields.commit_id, comments: [fields] });
    return created(pull.reviewComments.at(-1));
  }

  github.route("GET pulls/:number/reviews", (request) => page(request, pullOf(request).reviews));
  github.route("GET pulls/:number/reviews/:id", reviewOf);
  github.route("POST pulls/:number/reviews", (request) => {
    const { body } = request;
    requireFields(body, "event", ...(body.event === "APPROVE" || body.comments?.length ? [] : ["body"]));
    return submit(pullOf(request), request.user, body);
  });
  github.route("PUT pulls/:number/reviews/:id/dismissals", (request) => {
    const review = reviewOf(request);
    requireFields(request.body, "message");
    if (![STATE.APPROVE, STATE.REQUEST_CHANGES].includes(review.state)) {
      throw unprocessable(`Can not dismiss a ${review.state.toLowerCase()} pull request review`);
    }
    record(github, pullOf(request).issue, request.user, "review_dismissed");
    return Object.assign(review, { state: "DISMISSED" });
  }, { needs: "write" });
  github.route("GET pulls/:number/reviews/:id/comments", (request) =>
    page(request, pullOf(request).reviewComments.filter((other) => other.pull_request_review_id === reviewOf(request).id)));
  github.route("GET pulls/:number/comments", (request) => page(request, pullOf(request).reviewComments));
  github.route("POST pulls/:number/comments", (request) => comment(request, request.body.in_reply_to));
  github.route("POST pulls/:number/comments/:id/replies", (request) => comment(request, request.params.id));
}
