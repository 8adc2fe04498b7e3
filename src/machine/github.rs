//! What the installed items need of the repository on GitHub, asked through `gh`.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::probe::version_in;
use super::{Check, Failure, Machine, State, block_list, command_line, side_by_side};
use crate::catalog::manifest::Label;
use crate::catalog::{Catalog, Item};
use crate::error::Result;
use crate::github::PUBLIC_HOST;
use crate::render::describe;
use crate::repo::{Tree, git};
use crate::settings::{COMPILER, REPO, Settings};

const RUNNER: &str = "workflows.runner";
const LABELS: &str = "labels";
/// The repository settings that GitHub keeps apart from the others.
const WORKFLOW_SETTINGS: [&str; 2] = ["can_approve_pull_request_reviews", "default_workflow_permissions"];

#[derive(Default)]
pub struct Wants {
    labels: Vec<Label>,
    secrets: Vec<String>,
    settings: BTreeMap<String, Value>,
    branches: BTreeSet<String>,
    has_workflows: bool,
    runner: Option<String>,
    gh_aw: Option<String>,
}

#[derive(Default)]
pub struct Findings {
    pub checks: Vec<Check>,
    pub missing_labels: Vec<String>,
    pub created_labels: Vec<String>,
}

struct GitHub<'a> {
    machine: &'a Machine,
    wants: &'a Wants,
    /// Only where gh would not choose it by itself.
    host: Option<String>,
    repository: Value,
}

impl Wants {
    pub fn of(catalog: &Catalog, items: &[Item], settings: &Settings) -> Result<Self> {
        if matches!(settings.text(REPO), Some("azure" | "gitlab")) {
            return Ok(Self::default());
        }
        let declared = |key: &str| {
            let is_declared = items.iter().any(|item| item.manifest.settings.contains_key(key));
            settings.text(key).filter(|_| is_declared).map(String::from)
        };
        let gh_aw = declared(COMPILER).filter(|_| !settings.has_plain_workers());
        let mut wants = Self { runner: declared(RUNNER), gh_aw, ..Self::default() };
        for (item, described) in items.iter().zip(describe(catalog, items, settings)?) {
            wants.labels.extend(described.labels);
            wants.secrets.extend(described.secrets.iter().map(|name| name.to_uppercase()));
            wants.settings.extend(described.repository);
            wants.branches.extend(described.branches);
            wants.has_workflows |= catalog.files_of(item).keys().any(|path| path.starts_with("workflows/"));
        }
        wants.labels.sort_by_key(|label| label.name.to_lowercase());
        wants.labels.dedup_by_key(|label| label.name.to_lowercase());
        wants.secrets.sort();
        wants.secrets.dedup();
        Ok(wants)
    }

    fn is_empty(&self) -> bool {
        !self.has_workflows
            && self.labels.is_empty()
            && self.secrets.is_empty()
            && self.settings.is_empty()
            && self.branches.is_empty()
    }
}

/// With `create_labels` it creates those that are missing. It changes nothing else.
pub fn examine(machine: &Machine, tree: &Tree, wants: &Wants, create_labels: bool) -> Findings {
    let mut findings = Findings::default();
    if wants.is_empty() {
        return findings;
    }
    match GitHub::open(machine, wants) {
        Ok(github) => {
            let parts: [fn(&GitHub) -> Vec<Check>; 5] =
                [|it| it.secrets(), |it| it.actions(), |it| it.runners(), |it| it.settings(), |it| it.branches()];
            findings.checks.push(Check::fine("repository", github.name()));
            let labels = (!wants.labels.is_empty()).then(|| github.labels(create_labels, &mut findings));
            findings.checks.extend(labels.into_iter().chain(side_by_side(&parts, |part| part(&github)).concat()));
            findings.checks.extend(wants.gh_aw.as_ref().map(|release| block_list::check(machine, tree, release)));
        }
        Err(failure) => {
            let detail = format!("{failure}; so nothing on GitHub was checked");
            let fix = "see that `gh repo view` shows this repository";
            findings.checks.push(Check::fault("repository", State::CouldNotCheck, detail, fix));
        }
    }
    findings
}

/// Whether the compiler is the release that the workers are written for.
pub fn gh_aw(machine: &Machine, wants: &Wants) -> Option<Check> {
    let wanted = wants.gh_aw.as_ref()?;
    let install = format!("gh extension install github/gh-aw --pin {}", command_line(&[wanted]));
    // Over an installed release, `--force` would ignore the pin and take the newest.
    let replace = format!("gh extension remove gh-aw; {install}");
    let fault = |state, detail: String| {
        Check::fault("gh aw", state, detail, if state == State::Missing { &install } else { &replace })
    };
    Some(match machine.ask(&["gh", "aw", "version"]) {
        Ok(output) | Err(Failure::Exited(output))
            if output.mentions("extension install") || output.mentions("unknown command") =>
        {
            fault(State::Missing, String::new())
        }
        Ok(output) => match version_in(&format!("{} {}", output.stdout, output.stderr)) {
            Some(found) if Some(&found) == version_in(wanted).as_ref() => Check::fine("gh aw", found.to_string()),
            Some(found) => fault(State::Wrong, format!("found v{found}, and {COMPILER} is {wanted}")),
            None => fault(State::CouldNotCheck, "it names no version".into()),
        },
        Err(Failure::NotFound(_)) => fault(State::Missing, String::new()),
        Err(failure) => fault(State::CouldNotCheck, failure.to_string()),
    })
}

impl<'a> GitHub<'a> {
    fn open(machine: &'a Machine, wants: &'a Wants) -> Result<Self, String> {
        // `gh api` takes the owner and name from the remote, and the host only from its own default.
        let origin = machine.ask_in_repo(&["git", "remote", "get-url", "origin"]).ok();
        let is_signed_in =
            |host: &String| machine.ask(&["gh", "config", "get", "user", &format!("--host={host}")]).is_ok();
        let host = origin.map(|origin| git::host_of(origin.stdout.trim()));
        let host = host.filter(|host| !["", PUBLIC_HOST].contains(&host.as_str())).filter(is_signed_in);
        let mut github = Self { machine, wants, host, repository: Value::Null };
        github.repository = github.json("repos/{owner}/{repo}")?;
        if github.name().is_empty() { Err("the answer names no repository".into()) } else { Ok(github) }
    }

    fn name(&self) -> &str {
        self.repository["full_name"].as_str().unwrap_or_default()
    }

    fn path(&self, below: &str) -> String {
        format!("repos/{}/{below}", self.name()).trim_end_matches('/').into()
    }

    fn api_command<'b>(&'b self, arguments: &[&'b str]) -> Vec<&'b str> {
        let host = self.host.iter().flat_map(|host| ["--hostname", host]);
        ["gh", "api"].into_iter().chain(host).chain(arguments.iter().copied()).collect()
    }

    fn api(&self, arguments: &[&str]) -> Result<String, String> {
        match self.machine.ask_in_repo(&self.api_command(arguments)) {
            Ok(output) => Ok(output.stdout),
            Err(Failure::Exited(output)) if output.code == Some(4) => Err("gh is signed out".into()),
            Err(failure) => Err(failure.to_string().trim_start_matches("gh: ").into()),
        }
    }

    fn json(&self, path: &str) -> Result<Value, String> {
        serde_json::from_str(&self.api(&[path])?).map_err(|_| "the answer is not JSON".into())
    }

    /// The names in a list, from all its pages and in lower case, since GitHub ignores case in them.
    fn names(&self, below: &str, list: &str) -> Result<Vec<String>, String> {
        let (path, filter) = (self.path(&format!("{below}?per_page=100")), format!(".{list}[].name"));
        Ok(self.api(&[&path, "--paginate", "--jq", &filter])?.lines().map(str::to_lowercase).collect())
    }

    fn labels(&self, create: bool, findings: &mut Findings) -> Check {
        let present = match self.names(LABELS, "") {
            Ok(present) => present,
            Err(failure) => return unchecked(LABELS, failure),
        };
        let mut refusal = None;
        for label in self.wants.labels.iter().filter(|label| !present.contains(&label.name.to_lowercase())) {
            match create.then(|| self.create(label)) {
                Some(Ok(_)) => findings.created_labels.push(label.name.clone()),
                attempt => {
                    findings.missing_labels.push(label.name.clone());
                    refusal = refusal.or(attempt.and_then(Result::err));
                }
            }
        }
        let missing = findings.missing_labels.join(", ");
        match refusal {
            _ if missing.is_empty() => Check::fine(LABELS, format!("all {}", self.wants.labels.len())),
            None => Check::fault(LABELS, State::Missing, missing, "inspan doctor --fix"),
            Some(failure) => {
                let fix = "have someone with write access run `inspan doctor --fix`";
                Check::fault(LABELS, State::Missing, format!("{missing}; not created: {failure}"), fix)
            }
        }
    }

    fn create(&self, label: &Label) -> Result<String, String> {
        let fields = [
            ("name", &*label.name),
            ("color", label.color.trim_start_matches('#')),
            ("description", &label.description),
        ];
        let fields = fields
            .iter()
            .filter(|(_, value)| !value.is_empty())
            .map(|(key, value)| format!("--raw-field={key}={value}"));
        let arguments: Vec<_> = [self.path(LABELS), "--method=POST".into()].into_iter().chain(fields).collect();
        self.api(&arguments.iter().map(String::as_str).collect::<Vec<_>>())
    }

    fn secrets(&self) -> Vec<Check> {
        if self.wants.secrets.is_empty() {
            return Vec::new();
        }
        let mut lists = vec![("in the repository", self.names("actions/secrets", "secrets"))];
        if self.repository["owner"]["type"] != "User" {
            lists.push(("from the organisation", self.names("actions/organization-secrets", "secrets")));
        }
        let repository = self.host.iter().map(String::as_str).chain([self.name()]).collect::<Vec<_>>().join("/");
        let check = |secret: &String| {
            let name = format!("secret {secret}");
            let holder =
                lists.iter().find(|(_, list)| list.as_ref().is_ok_and(|list| list.contains(&secret.to_lowercase())));
            match (holder, lists.iter().find_map(|(_, list)| list.as_ref().err())) {
                (Some((place, _)), _) => Check::fine(name, *place),
                (None, Some(failure)) => unchecked(&name, failure.clone()),
                (None, None) => Check::fault(
                    name,
                    State::Missing,
                    "",
                    command_line(&["gh", "secret", "set", secret, "--repo", &repository]),
                ),
            }
        };
        self.wants.secrets.iter().map(check).collect()
    }

    fn actions(&self) -> Vec<Check> {
        const NAME: &str = "Actions";
        if !self.wants.has_workflows {
            return Vec::new();
        }
        let path = self.path("actions/permissions");
        let wrong = |detail: &str, fields: &[&str]| {
            let words = [&[&path, "--method", "PUT", "-F", "enabled=true"], fields].concat();
            Check::fault(NAME, State::Wrong, detail, command_line(&self.api_command(&words)))
        };
        vec![match self.json(&path) {
            Err(failure) => unchecked(NAME, failure),
            Ok(policy) => match (policy["enabled"].as_bool(), policy["allowed_actions"].as_str()) {
                (None, _) => unchecked(NAME, "the answer does not say".into()),
                (Some(false), _) => wrong("it is off", &[]),
                (_, Some("local_only")) => {
                    wrong("only the owner's own actions may run", &["-f", "allowed_actions=all"])
                }
                (_, Some("selected")) => Check::fine(NAME, "on, for selected actions"),
                _ => Check::fine(NAME, "on"),
            },
        }]
    }

    /// On a public repository, a stranger's pull request can run code on a self-hosted runner.
    fn runners(&self) -> Vec<Check> {
        const NAME: &str = "runner";
        if !self.wants.has_workflows {
            return Vec::new();
        }
        if self.repository["private"] == true {
            return vec![Check::fine(NAME, "the repository is not public")];
        }
        let is_githubs = |label: &&str| ["ubuntu-", "windows-", "macos-"].iter().any(|start| label.starts_with(start));
        let own_label = self.wants.runner.as_deref().filter(|label| !is_githubs(label));
        let use_hosted = format!("inspan config set {RUNNER} ubuntu-latest");
        let exposed = |what: &str, fix: &str| {
            Check::fault(NAME, State::Wrong, format!("{what} is self-hosted, and the repository is public"), fix)
        };
        vec![match (own_label, self.names("actions/runners", "runners")) {
            (Some(label), _) if label.eq_ignore_ascii_case("self-hosted") => exposed(RUNNER, &use_hosted),
            (_, Ok(runners)) if !runners.is_empty() => {
                exposed(&runners.join(", "), "remove it on GitHub, under Settings, Actions, Runners")
            }
            (Some(label), _) => {
                let detail = format!("the repository is public, and `{label}` may be a self-hosted runner");
                Check::fault(NAME, State::CouldNotCheck, detail, use_hosted)
            }
            (None, Err(failure)) => unchecked(NAME, failure),
            (None, Ok(_)) => Check::fine(NAME, "none is self-hosted"),
        }]
    }

    fn branches(&self) -> Vec<Check> {
        let check = |branch: &String| {
            let name = format!("branch {branch}");
            match self.json(&self.path(&format!("git/ref/heads/{branch}"))) {
                Ok(_) => Check::fine(name, ""),
                Err(failure) if failure.contains("HTTP 404") => {
                    let push = command_line(&["git", "push", "origin", &format!("HEAD:refs/heads/{branch}")]);
                    Check::fault(name, State::Missing, "", push)
                }
                Err(failure) => unchecked(&name, failure),
            }
        };
        self.wants.branches.iter().map(check).collect()
    }

    fn settings(&self) -> Vec<Check> {
        let check = |(key, wanted): (&String, &Value)| {
            let (path, method, holder) = if WORKFLOW_SETTINGS.contains(&key.as_str()) {
                let path = self.path("actions/permissions/workflow");
                (path.clone(), "PUT", self.json(&path))
            } else {
                (self.path(""), "PATCH", Ok(self.repository.clone()))
            };
            match holder.map(|holder| holder[key].clone()) {
                Err(failure) => unchecked(key, failure),
                Ok(Value::Null) => unchecked(key, "GitHub does not show it to this account".into()),
                Ok(found) if found == *wanted => Check::fine(key, found.to_string()),
                Ok(found) => {
                    let (flag, value) = wanted.as_str().map_or(("-F", wanted.to_string()), |text| ("-f", text.into()));
                    let fix =
                        command_line(&self.api_command(&[&path, "--method", method, flag, &format!("{key}={value}")]));
                    Check::fault(key, State::Wrong, format!("it is {found}, and must be {wanted}"), fix)
                }
            }
        };
        self.wants.settings.iter().map(check).collect()
    }
}

fn unchecked(name: &str, failure: String) -> Check {
    let is_about_access = ["HTTP 403", "HTTP 404", "account"].iter().any(|sign| failure.contains(sign));
    let fix = if is_about_access && !failure.contains("rate limit") {
        "have an admin of the repository run `inspan doctor`"
    } else {
        "run `inspan doctor` again later"
    };
    Check::fault(name, State::CouldNotCheck, failure, fix)
}
