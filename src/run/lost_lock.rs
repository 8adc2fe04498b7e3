//! What git still knows of a lock that was deleted.

use crate::lock::{Base, Kind, Lock};
use crate::repo::{Repo, Tree, git};
use crate::settings::SettingsFile;

/// An absent lock, with the last committed one's record of shared files and of untouched files. Nothing else tells
/// inspan's key from an equal one of the project's.
pub fn recover(repo: &Repo, tree: &Tree) -> Lock {
    let Some(Lock { files, mut shared, skills, always, defaults, .. }) = last_committed(repo) else {
        return Lock::default();
    };
    let is_untouched =
        |path, base: &Base| tree.read(path).ok().flatten().is_some_and(|disk| base.matches_as_saved(&disk));
    // No render would bring a vendored file's record back.
    let files = files.iter().filter(|(path, base)| base.kind == Kind::Vendored || is_untouched(path, base));
    let files = files.map(|(path, base)| (path.clone(), base.clone())).collect();
    shared.retain(|path, _| tree.has(path));
    Lock { files, shared, skills, always, defaults, ..Lock::default() }
}

fn last_committed(repo: &Repo) -> Option<Lock> {
    let (lock, settings) = (Lock::path(), SettingsFile::path());
    let commit = git::last_change(repo, &lock)?;
    let found = git::files(repo, &[(&commit, &settings), (&commit, &lock), (&format!("{commit}^"), &lock)]);
    // A lock that went with the settings belongs to an installation that was removed.
    let [Some(_), after, before] = &found[..] else { return None };
    Lock::from_bytes(after.as_ref().or(before.as_ref())?).ok()
}
