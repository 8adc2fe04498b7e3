//! Lends the agent the installed files that are not pushed yet, so that a route runs right after `inspan add`.

use std::path::Path;

use crate::agent::scratch;
use crate::error::Result;
use crate::path::{RepoPath, as_pattern, is_within};
use crate::repo::{Repo, Tree, git};
use crate::run::Installation;
use crate::settings;

/// Git is told to ignore them there, so they are no part of the agent's patch. Gives their number.
pub fn lend(repo: &Repo, installation: &Installation, workspace: &Path) -> Result<usize> {
    let Installation { lock, tree, .. } = installation;
    // The lock is untrusted, and could name a personal file such as `.env`.
    let shared = git::names(repo, &["ls-files", "--cached", "--others", "--exclude-standard", "-z"]);
    let (clone, settings) = (Tree::new(workspace), RepoPath::fixed(settings::PATH));
    let mut lent = Vec::new();
    for path in lock.files.keys().chain(lock.shared.keys()).chain([&settings]) {
        // Either side's links are followed, and refused if they lead out. Git's own files would change the patch.
        let (Ok(from), Ok(to)) = (tree.real_path(path), clone.real_path(path)) else { continue };
        if is_within(path, ".github") || path.starts_with(".git") || clone.has(&to) || !shared.contains(from.as_str()) {
            continue;
        }
        if let Ok(Some(content)) = tree.read(&from) {
            scratch::write(&to.under(workspace), content)?;
            lent.push(to);
        }
    }
    let rules: String = lent.iter().map(|path| as_pattern(path) + "\n").collect();
    scratch::write(&workspace.join(".git/info/exclude"), rules)?;
    // A `!` in a .gitignore outranks those rules, so workspace.sh gets the list too.
    scratch::write(&workspace.join(".git/info/lent"), lent.iter().map(|path| format!("{path}\0")).collect::<String>())?;
    Ok(lent.len())
}
