// Replies, errors, paging and path patterns, as GitHub's REST API has them.
import http from "node:http";

export class Reply {
  constructor(status, body, headers = {}) {
    Object.assign(this, { status, body, headers });
  }
}

export class HttpError extends Error {
  constructor(status, message, errors) {
    super(message);
    Object.assign(this, { status, errors });
  }
}

export const created = (body) => new Reply(201, body);
export const noContent = () => new Reply(204);
export const notFound = (message = "Not Found") => new HttpError(404, message);
export const invalid = (resource, detail) => new HttpError(422, "Validation Failed", [{ resource, ...detail }]);
export const unprocessable = (reason) => new HttpError(422, "Unprocessable Entity", [reason]);

export function refusal({ status, message, headers }) {
  const usual = { 403: "Resource not accessible by integration" }[status] ?? http.STATUS_CODES[status];
  return new Reply(status, { message: message ?? usual, status: String(status) }, headers);
}

export function found(value, message) {
  if (!value) throw notFound(message);
  return value;
}

export function requireFields(body, ...names) {
  const missing = names.find((name) => body[name] === undefined || body[name] === "");
  if (missing) throw new HttpError(422, `Invalid request.\n\n"${missing}" wasn't supplied.`);
  if (body.body?.length > 65536) throw unprocessable("Body is too long (maximum is 65536 characters)");
}

export const pick = (source, ...keys) => Object.fromEntries(keys.filter((key) => key in source).map((key) => [key, source[key]]));

// Issues and pull requests: `state`, `sort` and `direction`, newest first by default.
export function byStateAndOrder(items, { state = "open", sort = "created", direction = "desc" }) {
  const key = sort === "updated" ? "updated_at" : "created_at";
  const chosen = items.filter((item) => state === "all" || item.state === state);
  chosen.sort((a, b) => a[key].localeCompare(b[key]) || a.number - b.number);
  return direction === "asc" ? chosen : chosen.reverse();
}

// One page of `items` with its Link header. `wrap` builds the body of a list that sits inside an object.
export function page({ query, url, whole }, items, wrap = (list) => list) {
  if (whole) return new Reply(200, wrap(items));
  const size = Math.min(Number(query.per_page) || 30, 100);
  const current = Number(query.page) || 1;
  const last = Math.ceil(items.length / size);
  const targets = {
    ...(current > 1 && { prev: current - 1, first: 1 }),
    ...(current < last && { next: current + 1, last }),
  };
  const link = Object.entries(targets).map(([relation, number]) => {
    const target = new URL(url);
    target.searchParams.set("page", number);
    return `<${target}>; rel="${relation}"`;
  }).join(", ");
  return new Reply(200, wrap(items.slice((current - 1) * size, current * size)), link ? { link } : {});
}

export const countedPage = (request, key, items) => page(request, items, (list) => ({ total_count: items.length, [key]: list }));

// Gives a function from a method and path to the pattern's parameters, or to undefined. `*` is any method.
export function compile(method, pattern) {
  const source = pattern.replace(/\/([:*])(\w+)/g, (_, kind, name) => `/(?<${name}>${kind === ":" ? "[^/]+" : ".+"})`);
  const expression = new RegExp(`^${source}$`);
  return (asked, path) => {
    const match = (method === "*" || method === asked) && expression.exec(path);
    if (!match) return undefined;
    return Object.fromEntries(Object.entries(match.groups ?? {}).map(([name, value]) => [name, decodeURIComponent(value)]));
  };
}
