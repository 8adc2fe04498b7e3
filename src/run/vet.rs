//! Refuses a plan whose result a teammate's clone would not have, or that would write where it must not.

use std::collections::BTreeMap;

use super::Intent;
use crate::catalog::source;
use crate::error::{Error, Result};
use crate::lock::Lock;
use crate::path::{RepoPath, is_within};
use crate::plan::{Action, Entry};
use crate::repo::{self, Change, Node, Repo, Sharing, Tree, Unshared, could_name_a_path, git};
use crate::settings::SettingsFile;

pub fn refuse(repo: &Repo, intent: Intent, tree: &Tree, entries: &[Entry], changes: &[Change]) -> Result<()> {
    let locks = [tree, &tree.unstaged()].map(|tree| Lock::read(tree).unwrap_or_default());
    refuse_changed_source(changes, &source::places(&repo.root, locks.iter().flat_map(|lock| &lock.catalogs)))?;
    let verdict = match intent {
        Intent::Undo | Intent::Uninstall => Ok(()),
        Intent::Personal => refuse_other_repositories(tree, changes),
        Intent::Install | Intent::Update | Intent::Change => refuse_unshared(tree, entries)
            .and_then(|()| refuse_other_repositories(tree, changes))
            .and_then(|()| refuse_uncommittable(tree, changes)),
    };
    tree.checkout().and_then(|git| git.failure()).map_or(verdict, |failure| Err(failure.clone()))
}

/// The installed files that would never reach a teammate: one error for each cause.
pub fn unshared(tree: &Tree, entries: &[Entry]) -> Vec<Error> {
    let stays = |entry: &&Entry| !matches!(entry.action, Action::Remove | Action::Release) && !entry.is_left_alone();
    let mut paths = vec![SettingsFile::path(), Lock::path()];
    paths.extend(entries.iter().filter(stays).map(|entry| entry.path.clone()).filter(|path| tree.has(path)));
    paths.dedup();
    let groups = by_fault(tree, &paths);
    // An installation that git ignores whole is one person's, and no clone has a part of it.
    let ignored = groups.iter().filter(|(fault, _)| matches!(fault, Unshared::Ignored(_)));
    if ignored.map(|(_, paths)| paths.len()).sum::<usize>() == paths.len() {
        return Vec::new();
    }
    groups.into_iter().map(|(fault, paths)| explain(&fault, &paths)).collect()
}

fn refuse_unshared(tree: &Tree, entries: &[Entry]) -> Result<()> {
    let mut errors = unshared(tree, entries).into_iter();
    let Some(first) = errors.next() else { return Ok(()) };
    Err(Error { cause: errors.fold(first.cause, |causes, next| format!("{causes}\n{next}")), ..first })
}

fn refuse_changed_source(changes: &[Change], sources: &[RepoPath]) -> Result<()> {
    match changes.iter().find(|change| sources.iter().any(|source| is_within(&change.path, source))) {
        Some(Change { path, .. }) => Err(Error::new(
            format!("this would change {path}, which is a catalog's own source"),
            "remove the link that leads into the catalog, or move the catalog",
        )),
        None => Ok(()),
    }
}

fn refuse_other_repositories(tree: &Tree, changes: &[Change]) -> Result<()> {
    let paths: Vec<_> = changes.iter().map(|change| change.path.clone()).collect();
    let mut faults = by_fault(&tree.unstaged(), &paths).into_iter();
    faults
        .find(|(fault, _)| !matches!(fault, Unshared::Ignored(_)))
        .map_or(Ok(()), |(fault, paths)| Err(explain(&fault, &paths)))
}

/// Refuses a change that git would not commit as it is meant.
fn refuse_uncommittable(tree: &Tree, changes: &[Change]) -> Result<()> {
    let Some(git) = tree.checkout() else { return Ok(()) };
    let paths: Vec<_> = changes.iter().map(|change| tree.from_top(&change.path)).collect();
    let mut outside = paths.iter().map(String::as_str).filter(|path| git.is_outside_sparse(path)).peekable();
    if outside.peek().is_some() {
        return Err(repo::outside_sparse(outside));
    }
    for (Change { path, after, .. }, from_top) in changes.iter().zip(&paths) {
        if git.overlooks(from_top) {
            return Err(Error::new(
                format!("git is told to overlook changes to {path}, so this one would never reach a teammate"),
                format!("run `git update-index --no-skip-worktree` and `--no-assume-unchanged` on {path}"),
            ));
        }
        let content = after.as_ref().and_then(Node::bytes).filter(|content| !could_name_a_path(content));
        if content.is_some_and(|content| git.is_link_as_text(from_top, content.len())) {
            return Err(Error::new(
                format!("git has {path} as a link and checked it out as text, so it would commit a broken link"),
                format!("bring the link back with `git restore {path}`, or drop it with `git rm --cached {path}`"),
            ));
        }
    }
    Ok(())
}

/// The personal files and folders that git would start to show, because `changes` take lines out of a `.gitignore`.
pub fn exposed(repo: &Repo, tree: &Tree, changes: &[Change], entries: &[Entry]) -> Vec<String> {
    let lines = |node: &'_ Option<Node>| {
        let content = String::from_utf8_lossy(node.as_ref().and_then(Node::bytes).unwrap_or_default());
        content.lines().map(String::from).collect::<std::collections::BTreeSet<_>>()
    };
    let shortened = changes.iter().filter_map(|change| {
        let folder =
            change.path.strip_suffix(".gitignore").filter(|folder| folder.is_empty() || folder.ends_with('/'))?;
        (!lines(&change.before).is_subset(&lines(&change.after))).then(|| format!("./{folder}"))
    });
    let folders: Vec<_> = shortened.collect();
    if folders.is_empty() {
        return Vec::new();
    }
    let unstaged = tree.unstaged();
    let (before, after) = (Sharing::of(&unstaged), Sharing::of(tree));
    let is_planned = |path: &str| {
        entries.iter().any(|entry| *entry.path == *path) || changes.iter().any(|change| *change.path == *path)
    };
    let is_exposed = |listed: &String| {
        let (path, is_folder) = (listed.trim_end_matches('/'), listed.ends_with('/'));
        before.ignores(path, is_folder) && !after.ignores(path, is_folder) && !is_planned(path)
    };
    git::ignored_in(repo, &folders).into_iter().filter(is_exposed).map(|path| tree.from_top(&path)).collect()
}

fn by_fault<'a>(tree: &Tree, paths: &'a [RepoPath]) -> BTreeMap<Unshared, Vec<&'a RepoPath>> {
    let (sharing, mut groups) = (Sharing::of(tree), BTreeMap::<_, Vec<_>>::new());
    for path in paths {
        sharing.fault(path).into_iter().for_each(|fault| groups.entry(fault).or_default().push(path));
    }
    groups
}

fn explain(fault: &Unshared, paths: &[&RepoPath]) -> Error {
    let or_exclude = match paths.contains(&&SettingsFile::path()) {
        true => "",
        false => ", or leave those files out with the setting `exclude` or `inspan init --exclude PATH`",
    };
    let more = if paths.len() > 1 { format!(" and {} more", paths.len() - 1) } else { String::new() };
    let files = format!("{}{more}", paths[0]);
    let elsewhere = |kind: &str, folder: &str| {
        let cause = format!("{files} would be in {folder}, which is {kind}, and not in this repository's commits");
        Error::new(cause, format!("make {folder} a plain folder{or_exclude}"))
    };
    match fault {
        Unshared::Ignored(rule) => Error::new(
            format!("git ignores {files}, which would never reach a teammate: the rule is {rule}"),
            format!("change that rule{or_exclude}"),
        ),
        Unshared::InSubmodule(folder) => elsewhere("a submodule", folder),
        Unshared::InNestedRepository(folder) => elsewhere("another repository, nested in this one", folder),
    }
}
