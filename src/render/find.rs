//! A manifest's `[find]`: which of some paths are the project's own files.

use std::collections::BTreeMap;

use crate::catalog::Item;
use crate::catalog::manifest::Find;
use crate::lock::Lock;
use crate::path::RepoPath;
use crate::repo::{Repo, Sharing, Tree};

/// For each `[find]` of the items, the project's own files among its paths.
pub fn found(repo: &Repo, tree: &Tree, lock: &Lock, items: &[Item]) -> BTreeMap<String, Vec<RepoPath>> {
    let above = |path: &RepoPath| {
        let mut folders = repo.root.ancestors().skip(1).take_while(|folder| folder.starts_with(&repo.git_root));
        let is_inspans = |folder| Lock::read(&Tree::new(folder)).is_ok_and(|lock| lock.created(path));
        folders.any(|folder| {
            path.under(folder).is_file() && !is_inspans(folder) && Sharing::of(&tree.at(folder)).shares(path)
        })
    };
    // A link to a file of inspan's, or to nothing, is no file of the project's.
    let created: Vec<_> = lock.shared.keys().filter(|path| lock.created(path)).collect();
    let is_ours = |path: &RepoPath| {
        let real = tree.real_path(path).ok();
        lock.created(path) || (real.is_some() && created.iter().any(|ours| tree.real_path(ours).ok() == real))
    };
    let sharing = Sharing::of(tree);
    let exists = |path: &RepoPath| tree.has(path) && !matches!(tree.read(path), Ok(None)) && sharing.shares(path);
    let found = items.iter().flat_map(|item| &item.manifest.find).map(|(name, find)| {
        let is_own = |path: &&RepoPath| (exists(path) && !is_ours(path)) || (find.upward && above(path));
        let own: Vec<_> = find.paths.iter().filter(is_own).cloned().collect();
        (name.clone(), if own.is_empty() { to_create(find, lock, &sharing) } else { own })
    });
    found.collect()
}

/// The first of `otherwise` that git shares. The lock's comes first, since a clone lacks the rule that led to it.
fn to_create(find: &Find, lock: &Lock, sharing: &Sharing) -> Vec<RepoPath> {
    let mut paths = find.otherwise.iter().filter(|path| sharing.shares(path));
    paths.clone().find(|path| lock.created(path)).or(paths.next()).cloned().into_iter().collect()
}
