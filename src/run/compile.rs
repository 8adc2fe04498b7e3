//! Runs `gh aw compile` after a change to workers, and says when their locks need it.

use std::collections::BTreeSet;
use std::process::{Command, Output, Stdio};

use super::Notice;
use crate::apply::Writer;
use crate::apply::history::Run;
use crate::error::Result;
use crate::ghaw::{self, LockState};
use crate::machine::hide_ci;
use crate::path::{RepoPath, is_within};
use crate::repo::{Change, Repo, Tree};

/// Where the compiler writes, beside `.gitattributes`.
const OUTPUT_FOLDERS: [&str; 2] = [ghaw::WORKFLOWS, ".github/aw"];
/// Where `gh aw logs` downloads to, which can be gigabytes.
const LOGS: &str = ".github/aw/logs";
pub const COMMAND: &str = "gh aw compile";

pub fn touches_workers(changes: &[Change]) -> bool {
    changes.iter().any(|change| is_within(&change.path, ghaw::WORKFLOWS) && change.path.ends_with(".md"))
}

/// Compiles `workers` if gh-aw is installed. What the compiler changes becomes part of `run`.
pub fn compile(repo: &Repo, writer: &Writer, run: &mut Run, workers: &[RepoPath]) -> Result<Option<Notice>> {
    if !gh_aw(repo, ["version"]).is_ok_and(|output| output.status.success()) {
        return Ok(None);
    }
    let before = Tree::new(&repo.root);
    let old_paths = output_paths(&before)?;
    let mut old_locks = Vec::new();
    for path in &old_paths {
        let node = before.node(path)?;
        if workers.iter().any(|worker| ghaw::lock_of(worker).as_ref() == Some(path)) {
            old_locks.push(Change { path: path.clone(), before: node.clone(), after: node });
        }
    }
    writer.record(run, &old_locks)?;

    let result = gh_aw(repo, std::iter::once("compile").chain(workers.iter().map(|worker| worker.as_str())));

    let after = Tree::new(&repo.root);
    let mut changes = Vec::new();
    for path in old_paths.union(&output_paths(&after)?) {
        let before = if old_paths.contains(path) { before.node(path)? } else { None };
        changes.push(Change { path: path.clone(), before, after: after.node(path)? });
    }
    changes.retain(|change| change.before != change.after);
    writer.record(run, &changes)?;
    Ok(Some(match result {
        Ok(output) if output.status.success() => Notice::info(format!("Compiled the workers with `{COMMAND}`.")),
        Ok(output) => Notice::problem(
            format!("`{COMMAND}` failed:\n{}", String::from_utf8_lossy(&output.stderr).trim_end()),
            COMMAND,
        ),
        Err(error) => Notice::problem(format!("`{COMMAND}` could not be started: {error}"), COMMAND),
    }))
}

/// One missing lock breaks the whole router, so a set that is partly compiled needs a person.
pub fn review(tree: &Tree, workers: &[RepoPath], excused: bool) -> Result<Option<Notice>> {
    let states = workers.iter().map(|worker| ghaw::lock_state(tree, worker)).collect::<Result<Vec<_>>>()?;
    let waiting = workers.iter().zip(&states).filter(|(_, state)| **state != LockState::Fresh);
    let names: Vec<_> = waiting.filter_map(|(worker, _)| worker.rsplit('/').next()).collect();
    if names.is_empty() {
        return Ok(None);
    }
    if states.iter().all(|state| *state == LockState::Missing) {
        let text = "The workers are not compiled yet (`inspan doctor` shows how to install the compiler).";
        return Ok(Some(Notice { needs_person: false, ..Notice::problem(text, COMMAND) }));
    }
    let text = format!("The compiled lock is stale or missing for {}.", names.join(", "));
    Ok(Some(Notice { needs_person: !excused, ..Notice::problem(text, COMMAND) }))
}

fn output_paths(tree: &Tree) -> Result<BTreeSet<RepoPath>> {
    let mut paths = BTreeSet::from([RepoPath::fixed(".gitattributes")]);
    for folder in OUTPUT_FOLDERS {
        paths.extend(tree.list(&RepoPath::fixed(folder))?);
    }
    paths.retain(|path| !is_within(path, LOGS));
    Ok(paths)
}

fn gh_aw<'a>(repo: &Repo, arguments: impl IntoIterator<Item = &'a str>) -> std::io::Result<Output> {
    hide_ci(&mut Command::new("gh")).arg("aw").args(arguments).current_dir(&repo.root).stdin(Stdio::null()).output()
}
