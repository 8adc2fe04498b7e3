//! Turns a repository that the Node tools set up into one request. Nothing here writes.

mod harness;
mod old_settings;
mod shared;
mod workers;
mod workflows;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::Value;
pub use workflows::{find_marked_workflow, refuse_old_router};

use crate::apply::Reader;
use crate::catalog::ItemKind;
use crate::error::{Error, Result};
use crate::format::text::holds_whole;
use crate::lock::Lock;
use crate::path::RepoPath;
use crate::repo::{Repo, Tree};
use crate::run::{self, Edit, Notice, Prepared, Request};
use crate::settings::{self, SettingsFile};

static LAYOUT: LazyLock<Layout> =
    LazyLock::new(|| toml::from_str(include_str!("layout.toml")).expect("layout.toml is valid"));

/// layout.toml explains each field.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Layout {
    commands: Vec<String>,
    skills: Vec<String>,
    files: Vec<RepoPath>,
    tier_endings: Vec<String>,
    project_skills: Vec<String>,
    documents: Vec<RepoPath>,
    placeholder: String,
    records: Vec<RepoPath>,
    ignore_lines: Vec<String>,
    configs: Vec<RepoPath>,
    browser_plugin: String,
    old_settings: Vec<String>,
    workflow_files: Vec<RepoPath>,
    plumbing: Vec<RepoPath>,
    hook: RepoPath,
    compile_commands: Vec<String>,
    worker_values: BTreeMap<String, Vec<String>>,
}

pub struct Adoption {
    pub plan: Prepared,
    /// Files that are replaced or removed although no manifest tells whether someone edited them.
    pub unverified: BTreeSet<RepoPath>,
    pub notices: Vec<Notice>,
    /// Whether the old workers had compiled locks, so that the routes were in use.
    pub was_compiled: bool,
}

/// What becomes of the old files.
struct Takeover<'a> {
    tree: &'a Tree,
    /// None removes a file, which the catalog may then install anew.
    staged: BTreeMap<RepoPath, Option<Vec<u8>>>,
    unverified: BTreeSet<RepoPath>,
    notices: Vec<Notice>,
}

/// The plan for taking over. The edits in `request` win over what is carried over. None if inspan has done so already.
pub fn prepare(repo: &Repo, mut request: Request) -> Result<Option<Adoption>> {
    let tree = Reader::open(repo)?.tree;
    let old = old_settings::read(&tree)?;
    let saved = if old.is_none() && tree.has(&SettingsFile::path()) { SettingsFile::read(&tree)? } else { None };
    if saved.is_some() && refuse_old_router(&tree).is_ok() {
        return Ok(None);
    }
    if old.is_none() && find_marked_workflow(&tree).is_none() {
        let cause = format!("{} holds nothing that the Node tools installed", repo.root.display());
        return Err(Error::new(cause, "run `inspan init`"));
    }
    let mut file = saved.clone().map_or_else(SettingsFile::with_defaults, Ok)?;
    let (catalog, _) = run::load_catalog(repo, &mut file, &Lock::default(), &request)?;
    let mut takeover =
        Takeover { tree: &tree, staged: BTreeMap::new(), unverified: BTreeSet::new(), notices: Vec::new() };

    let mut carried = if saved.is_some() { Vec::new() } else { old_settings::carry(&mut takeover, old.as_ref())? };
    if old.is_some() {
        harness::take(&mut takeover)?;
        shared::clean(&mut takeover)?;
    }
    let found = workflows::take(&mut takeover, &catalog, &Lock::read(&tree)?)?;
    if !found.workers.is_empty() {
        let platform =
            old.as_ref().map(|old| Ok(old.platform())).or(saved.as_ref().map(|saved| saved.raw(settings::REPO)));
        old_settings::require_github(platform.transpose()?, &request.edits)?;
        let mut routes = BTreeSet::from_iter(found.workers.keys().map(String::as_str));
        let listed = file.raw(ItemKind::Route.plural())?.as_array();
        routes.extend(listed.into_iter().flatten().filter_map(Value::as_str));
        carried.push(Edit::set(ItemKind::Route.plural(), Vec::from_iter(routes)));
    }
    // What the team has chosen since, above all the gateway, wins over the old workers.
    let is_chosen = |key: &str| {
        request.edits.iter().any(|edit| edit.key() == Some(key)) || file.raw(key).is_ok_and(|value| !value.is_null())
    };
    carried.extend(workers::carry(&mut takeover, &found.workers, &catalog, is_chosen)?);
    carried.retain(|edit| !request.edits.iter().any(|given| given.key() == edit.key()));
    request.edits.splice(0..0, carried);

    let mut plan_for = |takeover: &Takeover| {
        request.staged = takeover.staged.clone().into_iter().collect();
        run::prepare(repo, &request)
    };
    let mut plan = plan_for(&takeover)?;
    if workflows::spare_what_is_used(&mut takeover, &plan)? {
        plan = plan_for(&takeover)?;
    }
    let Takeover { mut unverified, notices, .. } = takeover;
    unverified.retain(|path| plan.tree.read(path).ok() != tree.read(path).ok());
    Ok(Some(Adoption { plan, unverified, notices, was_compiled: found.was_compiled }))
}

pub fn needs_adoption(path: &str) -> Error {
    Error::new(format!("{path} was written by the Node tools"), "run `inspan adopt` to take over")
}

impl Takeover<'_> {
    fn remove(&mut self, path: &RepoPath) {
        self.staged.insert(path.clone(), None);
    }

    fn remove_unverified(&mut self, path: &RepoPath) {
        self.remove(path);
        self.unverified.insert(path.clone());
    }

    fn removes(&self, path: &str) -> bool {
        self.staged.get(path) == Some(&None)
    }

    /// A link is never the Node tools' work.
    fn is_file(&self, path: &RepoPath) -> bool {
        self.tree.has(path) && !self.tree.is_link(path)
    }

    fn files_in(&self, folder: &RepoPath) -> Result<Vec<RepoPath>> {
        Ok(self.tree.list(folder)?.into_iter().filter(|path| self.is_file(path)).collect())
    }
}

fn holds_name(text: &str, name: &str) -> bool {
    holds_whole(text, name, |c| c.is_alphanumeric() || "-_".contains(c))
}

/// For a sentence.
fn listed<'a>(paths: impl IntoIterator<Item = &'a RepoPath>) -> String {
    paths.into_iter().map(RepoPath::as_str).collect::<Vec<_>>().join(", ")
}
