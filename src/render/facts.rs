//! The little that rendering needs to know about the repository, gathered beforehand.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::find::{self, Findings};
use super::owned::Owned;
use crate::catalog::Item;
use crate::error::Result;
use crate::lock::Lock;
use crate::path::{RepoPath, is_within, with_slashes};
use crate::repo::{Repo, Sharing, Tree};

const AGENT_FOLDERS: [&str; 2] = [".opencode/agent", ".opencode/agents"];

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Facts {
    /// From the top of the git repository, and empty there.
    pub root_path: String,
    pub findings: Findings,
    pub above: Findings,
    pub owned: Owned,
    pub engineers: BTreeMap<RepoPath, Arc<[u8]>>,
}

impl Facts {
    pub fn gather(repo: &Repo, tree: &Tree, lock: &Lock, items: &[Item]) -> Result<Self> {
        let (findings, above) = find::search(repo, tree, lock, items)?;
        Ok(Self {
            root_path: repo.root.strip_prefix(&repo.git_root).map(with_slashes).unwrap_or_default(),
            findings,
            above,
            owned: Owned::of(tree, lock),
            engineers: engineers_in(tree, lock)?,
        })
    }
}

fn engineers_in(tree: &Tree, lock: &Lock) -> Result<BTreeMap<RepoPath, Arc<[u8]>>> {
    let (mut engineers, sharing) = (BTreeMap::new(), Sharing::of(tree));
    // What links out of the root is not this repository's. Installing into it is refused later.
    let is_inside = |path: &RepoPath| tree.real_path(path).is_ok();
    for folder in AGENT_FOLDERS.map(RepoPath::fixed).iter().filter(|folder| is_inside(folder)) {
        let is_teams = |path: &RepoPath| {
            engineer_name(path).is_some() && is_inside(path) && (lock.manages(path) || sharing.shares(path))
        };
        for path in tree.list(folder)?.into_iter().filter(is_teams) {
            engineers.extend(tree.read(&path)?.map(|content| (path, content)));
        }
    }
    Ok(engineers)
}

/// The agent's name, if `path` is an engineer's file.
pub fn engineer_name(path: &str) -> Option<&str> {
    let folder = AGENT_FOLDERS.iter().find(|folder| is_within(path, folder))?;
    path.get(folder.len() + 1..)?.strip_suffix(".md").filter(|name| name.ends_with("-engineer"))
}
