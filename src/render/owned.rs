//! `owned`: the files that are inspan's, for a catalog to tell other tools about.

use std::collections::HashMap;

use serde::Serialize;

use crate::lock::{self, Kind, Lock};
use crate::path::RepoPath;
use crate::repo::Tree;
use crate::settings;

/// Taken from the lock, which has no entry for a file that is the project's own. Links to folders are followed,
/// because other tools go by real paths.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Owned {
    /// What inspan keeps current, with the settings and the lock.
    files: Vec<String>,
    starters: Vec<String>,
    /// The files that it created to hold a block or keys.
    created: Vec<String>,
}

impl Owned {
    pub fn of(tree: &Tree, lock: &Lock) -> Self {
        let mut real_folders = HashMap::new();
        let mut owned = Self::default();
        let records = [settings::PATH, lock::PATH].map(|path| (path, Some(Kind::Managed)));
        let files =
            lock.files.iter().filter(|(_, base)| !base.released).map(|(path, base)| (path.as_str(), Some(base.kind)));
        let created = lock
            .shared
            .iter()
            .filter(|(_, shared)| shared.created && !shared.is_released())
            .map(|(path, _)| (path.as_str(), None));
        for (path, kind) in files.chain(records).chain(created) {
            let real = path.rsplit_once('/').and_then(|(folder, name)| {
                let follow = || RepoPath::new(folder).and_then(|folder| tree.real_path(&folder)).ok();
                Some(format!("{}/{name}", real_folders.entry(folder).or_insert_with(follow).as_ref()?))
            });
            let list = match kind {
                Some(Kind::Starter) => &mut owned.starters,
                Some(_) => &mut owned.files,
                None => &mut owned.created,
            };
            list.push(real.unwrap_or_else(|| path.to_owned()));
        }
        owned.files.sort();
        owned
    }
}
