//! One repository behind GitHub's REST API, on loopback: with its pages, ETags, filters and orders.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex, MutexGuard};

use jiff::Timestamp;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use url::Url;

use super::history::moment;
use super::server::{Asked, Server, response};

const REPOSITORY_ID: u64 = 4200;
/// A filtered list of runs ends here.
const CEILING: usize = 1000;
const BOT: &str = "shop-agent[bot]";

pub struct GitHub {
    pub server: Server,
    data: Arc<Mutex<Data>>,
}

/// Bytes to send in place of the right answer.
type Trouble = Box<dyn FnMut(&Asked) -> Option<Vec<u8>> + Send>;

#[derive(Default)]
pub struct Data {
    host: String,
    /// If a test changes it, `acme/shop` redirects.
    pub name: String,
    /// Those that no issue needs to have.
    pub labels: BTreeSet<String>,
    pub tags: Vec<String>,
    items: BTreeMap<u64, Item>,
    deployments: Vec<(Value, Vec<Value>)>,
    /// Of the deployments whose statuses are dropped, by their node's id.
    states: HashMap<String, Value>,
    /// Each day's `runs.jsonl`.
    pub records: BTreeMap<String, String>,
    runs: Vec<Value>,
    trouble: Option<Trouble>,
    served: Vec<Served>,
}

/// A request that met no trouble.
#[derive(Debug)]
pub struct Served {
    /// Below the repository, without the query.
    pub path: String,
    pub status: u16,
}

/// An issue or a pull request.
#[derive(Clone, Default)]
pub struct Item {
    number: u64,
    title: String,
    body: Option<String>,
    author: String,
    created: Timestamp,
    updated: Timestamp,
    closed: Option<Timestamp>,
    state_reason: Option<String>,
    labels: Vec<String>,
    events: Vec<Value>,
    /// Only a pull request has one.
    branch: Option<String>,
    is_from_fork: bool,
    is_draft: bool,
    merge_commit: Option<String>,
    commits: Vec<(Timestamp, String)>,
}

pub fn issue(number: u64, opened: &str) -> Item {
    let (title, created) = (format!("Change {number}"), moment(opened));
    Item { number, title, author: "developer".into(), created, updated: created, ..Item::default() }
}

pub fn pull(number: u64, opened: &str) -> Item {
    issue(number, opened).branch(&format!("change-{number}"))
}

/// A pull request that a route opened for `issues`, with spaces between them.
pub fn route_pull(number: u64, opened: &str, issues: &str) -> Item {
    let body = format!("<!-- agent-issues: {} {issues} -->\nWhat was asked for.", moment(opened));
    pull(number, opened).by(BOT).branch(&format!("agent/{number}-1")).body(&body)
}

impl Item {
    pub fn title(self, title: &str) -> Self {
        Self { title: title.into(), ..self }
    }

    pub fn body(self, body: &str) -> Self {
        Self { body: Some(body.into()), ..self }
    }

    pub fn by(self, login: &str) -> Self {
        Self { author: login.into(), ..self }
    }

    pub fn branch(self, branch: &str) -> Self {
        Self { branch: Some(branch.into()), ..self }
    }

    pub fn in_fork(self) -> Self {
        Self { is_from_fork: true, ..self }
    }

    pub fn draft(self) -> Self {
        Self { is_draft: true, ..self }
    }

    pub fn updated(self, at: &str) -> Self {
        Self { updated: self.updated.max(moment(at)), ..self }
    }

    /// From its opening.
    pub fn label(self, label: &str) -> Self {
        let at = self.created;
        self.label_event("labeled", label, at)
    }

    pub fn labelled(self, label: &str, at: &str) -> Self {
        self.label_event("labeled", label, moment(at)).updated(at)
    }

    pub fn unlabelled(self, label: &str, at: &str) -> Self {
        self.label_event("unlabeled", label, moment(at)).updated(at)
    }

    pub fn commit(mut self, authored: &str, message: &str) -> Self {
        self.commits.push((moment(authored), message.into()));
        self
    }

    pub fn closed(self, at: &str) -> Self {
        self.closed_as("completed", at)
    }

    pub fn closed_as(self, reason: &str, at: &str) -> Self {
        let state_reason = self.branch.is_none().then(|| reason.into());
        Self { closed: Some(moment(at)), state_reason, ..self }.updated(at)
    }

    /// As a commit that the clone does not have.
    pub fn merged(self, at: &str) -> Self {
        let id = digest(&format!("merge {}", self.number));
        self.merged_as(&id, at)
    }

    pub fn merged_as(self, commit: &str, at: &str) -> Self {
        Self { merge_commit: Some(commit.into()), ..self }.closed(at)
    }

    fn label_event(mut self, event: &str, label: &str, at: Timestamp) -> Self {
        self.labels.retain(|other| other != label);
        self.labels.extend((event == "labeled").then(|| label.into()));
        let id = self.number * 1000 + self.events.len() as u64;
        self.events.push(json!({ "id": id, "event": event, "label": { "name": label }, "created_at": at }));
        self
    }

    fn state(&self) -> &str {
        if self.closed.is_some() { "closed" } else { "open" }
    }

    fn merged_at(&self) -> Option<Timestamp> {
        self.merge_commit.as_ref().and(self.closed)
    }

    fn commits(&self) -> Vec<Value> {
        let only = [(self.created, self.title.clone())];
        let id = |place: usize| digest(&format!("commit {place} of {}", self.number));
        let describe = |(place, (date, message)): (usize, &(Timestamp, String))| {
            let signature = json!({ "name": self.author, "email": "t@example.invalid", "date": date });
            json!({
                "sha": id(place + 1), "parents": [{ "sha": id(place) }], "author": user(&self.author),
                "commit": { "author": signature, "committer": signature, "message": message },
            })
        };
        if self.commits.is_empty() { &only[..] } else { &self.commits }.iter().enumerate().map(describe).collect()
    }
}

impl GitHub {
    /// It has `acme/shop`.
    pub fn start() -> Self {
        let server = Server::tls();
        let data = Data { host: server.host.clone(), name: "acme/shop".into(), ..Data::default() };
        let github = Self { server, data: Arc::new(data.into()) };
        let data = github.data.clone();
        github.server.handle(move |asked| data.lock().unwrap().answer(asked));
        github
    }

    pub fn data(&self) -> MutexGuard<'_, Data> {
        self.data.lock().unwrap()
    }

    /// Each replaces what has its number.
    pub fn add(&self, items: impl IntoIterator<Item = Item>) {
        let mut data = self.data();
        for item in items {
            data.labels.extend(item.labels.clone());
            data.items.insert(item.number, item);
        }
    }

    /// `statuses` are states and their dates, oldest first.
    pub fn deploy(&self, environment: &str, commit: &str, created: &str, statuses: &[(&str, &str)]) {
        let mut data = self.data();
        let id = 1 + data.deployments.len();
        let updated = moment(statuses.last().map_or(created, |(_, at)| at));
        let deployment = json!({
            "id": id, "node_id": format!("DE_{id}"), "sha": commit, "ref": "main", "task": "deploy", "environment": environment,
            "created_at": moment(created), "updated_at": updated,
        });
        let status =
            |(state, at): &(&str, &str)| json!({ "state": state, "created_at": moment(at), "updated_at": moment(at) });
        data.deployments.push((deployment, statuses.iter().rev().map(status).collect()));
    }

    /// As GitHub does after 90 days. Each deployment keeps its last state.
    pub fn drop_statuses(&self) {
        let mut data = self.data();
        let last = |(it, statuses): &mut (Value, Vec<Value>)| {
            (
                it["node_id"].to_string(),
                std::mem::take(statuses).first().map_or(json!("pending"), |it| it["state"].clone()),
            )
        };
        data.states = data.deployments.iter_mut().map(last).collect();
    }

    /// Adds each to the file of the day on which it began.
    pub fn record(&self, records: impl IntoIterator<Item = Value>) {
        for record in records {
            let day = record["started"].as_str().unwrap()[..10].to_owned();
            *self.data().records.entry(day).or_default() += &format!("{record}\n");
        }
    }

    /// A run of the router. One without a conclusion is in progress.
    pub fn run(&self, id: u64, title: &str, created: Timestamp, conclusion: Option<&str>) {
        self.data().runs.push(json!({
            "id": id, "run_attempt": 1, "display_title": title, "created_at": created, "updated_at": created,
            "status": conclusion.map_or("in_progress", |_| "completed"), "conclusion": conclusion,
        }));
    }

    pub fn trouble(&self, trouble: impl FnMut(&Asked) -> Option<Vec<u8>> + Send + 'static) {
        self.data().trouble = Some(Box::new(trouble));
    }

    pub fn recover(&self) {
        self.data().trouble = None;
    }

    /// Since the last call.
    pub fn served(&self) -> Vec<Served> {
        std::mem::take(&mut self.data().served)
    }
}

/// An error as GitHub words it.
pub fn refusal(status: u16, headers: &[&str], message: &str) -> Vec<u8> {
    response(status, headers, json!({ "message": message, "status": status.to_string() }).to_string().as_bytes())
}

type Query = HashMap<String, String>;
/// A body, and its links to other pages.
type Content = (String, Option<String>);

impl Data {
    fn answer(&mut self, asked: &Asked) -> Vec<u8> {
        if let Some(bytes) = self.trouble.as_mut().and_then(|trouble| trouble(asked)) {
            return bytes;
        }
        if asked.target == "/api/graphql" && asked.method == "POST" {
            let id = serde_json::from_str::<Value>(&asked.body).unwrap()["variables"]["id"].to_string();
            let state = self.states.get(&id).map_or("pending", |state| state.as_str().unwrap());
            let data = json!({ "data": { "node": { "state": state.replace("success", "active").to_uppercase() } } });
            return response(200, &[""; 0], data.to_string().as_bytes());
        }
        let url = Url::parse(&format!("https://{}{}", self.host, asked.target)).unwrap();
        let by_id = format!("/api/v3/repositories/{REPOSITORY_ID}");
        let below = |root: &str| url.path().strip_prefix(root).filter(|rest| rest.is_empty() || rest.starts_with('/'));
        let Some(path) = below(&format!("/api/v3/repos/{}", self.name)).or(below(&by_id)) else {
            return match asked.target.strip_prefix("/api/v3/repos/acme/shop") {
                Some(rest) => refusal(301, &[&format!("location: https://{}{by_id}{rest}", self.host)], "Moved"),
                None => refusal(404, &[], "Not Found"),
            };
        };
        let (path, mut link_base) = (path.trim_start_matches('/'), url.clone());
        // GitHub's links name the repository by its id.
        link_base.set_path(&format!("{by_id}/{path}"));
        let (status, bytes) = match self.content(path, &link_base, asked).filter(|_| asked.method == "GET") {
            None => (404, refusal(404, &[], "Not Found")),
            Some((body, links)) => {
                let tag = format!("W/\"{}\"", digest(&body));
                let mut headers = vec![format!("etag: {tag}")];
                if asked.if_none_match == Some(tag) {
                    (304, response(304, &headers, b""))
                } else {
                    headers.push(format!("content-length: {}", body.len()));
                    headers.extend(links.map(|links| format!("link: {links}")));
                    (200, response(200, &headers, body.as_bytes()))
                }
            }
        };
        self.served.push(Served { path: path.into(), status });
        bytes
    }

    fn content(&self, path: &str, url: &Url, asked: &Asked) -> Option<Content> {
        let query: Query = url.query_pairs().into_owned().collect();
        let item = |number: &str| self.items.get(&number.parse().ok()?);
        let whole = |value: Value| Some((value.to_string(), None));
        let list = match path.split('/').collect::<Vec<_>>()[..] {
            [""] => return whole(self.repository(false)),
            ["labels"] => self.labels.iter().map(|name| json!({ "name": name })).collect(),
            ["pulls"] => self.listed(&query).filter(|it| it.branch.is_some()).map(|it| self.as_pull(it)).collect(),
            ["pulls", number, "commits"] => item(number).filter(|item| item.branch.is_some())?.commits(),
            ["issues"] => self.listed(&query).map(|item| self.as_issue(item)).collect(),
            ["issues", number, "events"] => item(number)?.events.clone(),
            ["deployments"] => {
                let is_wanted = |it: &Value| query.get("environment").is_none_or(|name| it["environment"] == *name);
                newest_first(self.deployments.iter().map(|(it, _)| it.clone()).filter(is_wanted).collect())
            }
            ["deployments", id, "statuses"] => self.deployments.get(id.parse::<usize>().ok()? - 1)?.1.clone(),
            ["git", "matching-refs", ..] => {
                let start = path.replace("git/matching-refs", "refs");
                let refs = self.records.iter().map(|(day, text)| (format!("refs/inspan/runs/{day}"), digest(text)));
                let refs = refs.chain(self.tags.iter().map(|tag| (format!("refs/tags/{tag}"), digest(tag))));
                let describe = |(name, id)| json!({ "ref": name, "object": { "type": "commit", "sha": id } });
                return whole(refs.filter(|(name, _)| name.starts_with(&start)).map(describe).collect());
            }
            ["contents", "runs.jsonl"] => {
                let text = self.records.values().find(|text| query.get("ref") == Some(&digest(text)))?;
                return asked.accept.as_ref()?.contains("raw").then(|| (text.clone(), None));
            }
            ["actions", "runs", id] => {
                return whole(self.runs.iter().find(|run| run["id"].as_u64() == id.parse().ok())?.clone());
            }
            ["actions", "workflows", "work-router.yml", "runs"] => return Some(self.listed_runs(url, &query)),
            _ => return None,
        };
        let (entries, links) = page(&list, url, &query);
        Some((json!(entries).to_string(), links))
    }

    fn listed(&self, query: &Query) -> impl Iterator<Item = &Item> {
        let get = |key: &str, default: &'static str| query.get(key).map_or(default, String::as_str);
        let is_wanted = |item: &&Item| {
            let has = |wanted: &str| item.labels.iter().any(|label| label.eq_ignore_ascii_case(wanted));
            ["all", item.state()].contains(&get("state", "open"))
                && get("labels", "").split_terminator(',').all(has)
                && query.get("since").is_none_or(|since| item.updated >= since.parse().unwrap())
        };
        let mut items = Vec::from_iter(self.items.values().filter(is_wanted));
        items.sort_by_key(|item| if get("sort", "created") == "updated" { item.updated } else { item.created });
        if get("direction", "desc") == "desc" {
            items.reverse();
        }
        items.into_iter()
    }

    fn listed_runs(&self, url: &Url, query: &Query) -> Content {
        let span = query.get("created").map(|span| span.split_once("..").unwrap());
        let span = span.map(|(first, last)| first.parse::<Timestamp>().unwrap()..=last.parse().unwrap());
        let is_wanted = |run: &&Value| {
            query.get("status").is_none_or(|status| run["status"] == *status || run["conclusion"] == *status)
                && span.as_ref().is_none_or(|span| span.contains(&created(run)))
        };
        let runs = newest_first(self.runs.iter().filter(is_wanted).cloned().collect());
        let (entries, links) = page(&runs[..runs.len().min(CEILING)], url, query);
        (json!({ "total_count": runs.len(), "workflow_runs": entries }).to_string(), links)
    }

    fn repository(&self, is_fork: bool) -> Value {
        let name = if is_fork { "outsider/shop" } else { &self.name };
        json!({
            "id": REPOSITORY_ID + u64::from(is_fork), "full_name": name, "fork": is_fork, "default_branch": "main",
            "html_url": format!("https://{}/{name}", self.host),
        })
    }

    fn shared_fields(&self, item: &Item) -> Value {
        let kind = if item.branch.is_some() { "pull" } else { "issues" };
        json!({
            "id": 9000 + item.number, "number": item.number, "title": item.title, "body": item.body,
            "state": item.state(), "user": user(&item.author),
            "labels": Vec::from_iter(item.labels.iter().map(|name| json!({ "name": name }))),
            "html_url": format!("https://{}/{}/{kind}/{}", self.host, self.name, item.number),
            "created_at": item.created, "updated_at": item.updated, "closed_at": item.closed,
        })
    }

    fn as_issue(&self, item: &Item) -> Value {
        let mut issue = self.shared_fields(item);
        issue["state_reason"] = json!(item.state_reason);
        if item.branch.is_some() {
            issue["draft"] = item.is_draft.into();
            issue["pull_request"] = json!({ "html_url": issue["html_url"], "merged_at": item.merged_at() });
        }
        issue
    }

    fn as_pull(&self, item: &Item) -> Value {
        let mut pull = self.shared_fields(item);
        let head = item.commits().pop().unwrap()["sha"].take();
        pull["draft"] = item.is_draft.into();
        pull["merged_at"] = json!(item.merged_at());
        // One that is not merged has the commit of a trial merge.
        pull["merge_commit_sha"] = item.merge_commit.clone().unwrap_or_else(|| digest(&head.to_string())).into();
        pull["head"] = json!({ "ref": item.branch, "sha": head, "repo": self.repository(item.is_from_fork) });
        pull["base"] = json!({ "ref": "main", "sha": digest("base"), "repo": self.repository(false) });
        pull
    }
}

fn page<'a>(list: &'a [Value], url: &Url, query: &Query) -> (&'a [Value], Option<String>) {
    let number = |key: &str, default: usize| query.get(key).map_or(default, |text| text.parse().unwrap());
    let (size, page) = (number("per_page", 30).min(100), number("page", 1));
    let last = list.len().div_ceil(size);
    let link = |(relation, page): (&str, usize)| {
        let (mut link, others) = (url.clone(), url.query_pairs().filter(|(key, _)| key != "page"));
        link.query_pairs_mut().clear().extend_pairs(others).append_pair("page", &page.to_string());
        format!("<{link}>; rel=\"{relation}\"")
    };
    let earlier = [("prev", page - 1), ("first", 1)].into_iter().filter(|_| page > 1);
    let later = [("next", page + 1), ("last", last)].into_iter().filter(|_| page < last);
    let links = Vec::from_iter(earlier.chain(later).map(link)).join(", ");
    (list.chunks(size).nth(page - 1).unwrap_or_default(), Some(links).filter(|links| !links.is_empty()))
}

fn created(entry: &Value) -> Timestamp {
    entry["created_at"].as_str().unwrap().parse().unwrap()
}

fn newest_first(mut entries: Vec<Value>) -> Vec<Value> {
    entries.sort_by_cached_key(|entry| Reverse(created(entry)));
    entries
}

fn user(login: &str) -> Value {
    json!({ "login": login, "type": if login.ends_with("[bot]") { "Bot" } else { "User" } })
}

/// As long as a commit's id.
fn digest(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..20])
}
