// The repository's settings, people, labels and releases.
import { HttpError, created, found, invalid, noContent, page, pick, requireFields } from "./http.mjs";

// GitHub leaves the merge settings out for those who cannot push.
const MERGE_SETTING = /^(allow_|delete_branch_on_merge)/;
const BASE_PERMISSION = { maintain: "write", triage: "read" };

export const sameName = (a, b) => a.toLowerCase() === b.toLowerCase();
const findLabel = (github, name) => github.labels.find((label) => sameName(label.name, name));

// Putting an unknown label on an issue creates it.
export function ensureLabel(github, fields) {
  if (!findLabel(github, fields.name)) {
    github.labels.push({ id: github.nextId(), color: "ededed", description: null, default: false, ...fields });
  }
  return findLabel(github, fields.name);
}

export function repositoryEndpoints(github) {
  const write = { needs: "write" };

  github.route("GET /user", ({ user }) => {
    if (user.type === "Bot") throw new HttpError(403, "Resource not accessible by integration");
    return user;
  }, { needs: "none" });
  github.route("GET /users/:login", ({ params }) => found(github.users.get(params.login)).account, { needs: "none" });

  github.route("GET", ({ user }) => {
    const can = (role) => github.hasRole(user.login, role);
    const visible = Object.entries(github.repository).filter(([key]) => can("write") || !MERGE_SETTING.test(key));
    const permissions = { admin: can("admin"), maintain: can("maintain"), push: can("write"), triage: can("triage"), pull: true };
    return { ...Object.fromEntries(visible), permissions };
  });
  github.route("PATCH", ({ body }) => Object.assign(github.repository, body), { needs: "admin" });

  github.route("GET collaborators/:login/permission", ({ params }) => {
    const { account, role } = found(github.users.get(params.login), `${params.login} is not a user`);
    // An App is installed; it is no collaborator.
    if (account.type === "Bot") return { permission: "none", role_name: "", user: account };
    return { permission: BASE_PERMISSION[role] ?? role, role_name: role, user: account };
  }, write);

  const labelFields = (body) => {
    if (body.color !== undefined && !/^[0-9a-f]{6}$/i.test(body.color)) throw invalid("Label", { code: "invalid", field: "color" });
    if (body.description?.length > 100) throw invalid("Label", { code: "custom", field: "description" });
    return pick(body, "color", "description");
  };
  github.route("GET labels", (request) => page(request, github.labels));
  github.route("GET labels/:name", ({ params }) => found(findLabel(github, params.name)));
  github.route("POST labels", ({ body }) => {
    requireFields(body, "name");
    if (findLabel(github, body.name)) throw invalid("Label", { code: "already_exists", field: "name" });
    return created(ensureLabel(github, { name: body.name, ...labelFields(body) }));
  }, write);
  github.route("PATCH labels/:name", ({ params, body }) => {
    const label = found(findLabel(github, params.name));
    return Object.assign(label, labelFields(body), { name: body.new_name ?? label.name });
  }, write);
  github.route("DELETE labels/:name", ({ params }) => {
    const label = found(findLabel(github, params.name));
    for (const holder of [github, ...github.issues]) holder.labels = holder.labels.filter((other) => other !== label);
    return noContent();
  }, write);

  github.route("GET releases", (request) => page(request, github.releases.toReversed()));
  github.route("GET releases/tags/*tag", ({ params }) => found(github.releases.find((release) => release.tag_name === params.tag)));
  github.route("POST releases", ({ body }) => {
    requireFields(body, "tag_name");
    if (github.releases.some((release) => release.tag_name === body.tag_name)) throw invalid("Release", { code: "already_exists", field: "tag_name" });
    github.releases.push({ id: github.nextId(), draft: false, prerelease: false, ...body, html_url: `${github.url}/releases/tag/${body.tag_name}` });
    return created(github.releases.at(-1));
  }, write);
}
