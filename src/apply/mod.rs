//! Writes staged changes as one transaction.
//!
//! What is about to be replaced goes into a journal first. Renaming the journal into the history
//! commits the run, so a journal that is still there belongs to a run that must be rolled back.

mod disk;
pub mod history;
mod interrupt;

use std::fs::File;
use std::path::{Path, PathBuf};

use history::{Run, Step};
pub use interrupt::Shield;

use crate::error::{Error, ErrorKind, Result};
use crate::lock::Lock;
use crate::path::RepoPath;
use crate::repo::{Change, Node, Repo, Tree};
use crate::settings::SettingsFile;

/// A consistent view of a repository: no run writes while this lives.
pub struct Reader {
    /// As it will be once an interrupted run is rolled back.
    pub tree: Tree,
    pub interrupted: bool,
    _lock: Option<File>,
}

impl Reader {
    pub fn open(repo: &Repo) -> Result<Self> {
        let path = lock_path(repo);
        // Where no run has ever written there is no lock, and reading must not make one.
        let lock = File::open(&path).ok();
        lock.iter().try_for_each(File::lock_shared).map_err(|error| Error::io("lock", &path, &error))?;
        let journal = history::journal_folder(repo);
        let mut tree = Tree::new(&repo.root);
        if let Some(run) = Run::read(&journal)? {
            run.stage_reversal(&mut tree)?;
            tree = Tree::after(&repo.root, tree.changes()?);
        }
        Ok(Self { tree, interrupted: journal.exists(), _lock: lock })
    }
}

/// The right to change a repository. It waits for other runs, and rolls back one that was interrupted.
pub struct Writer<'a> {
    repo: &'a Repo,
    shield: Shield,
    _lock: File,
}

impl<'a> Writer<'a> {
    pub fn open(repo: &'a Repo) -> Result<Self> {
        let path = lock_path(repo);
        let lock = disk::open_lock(&path)?;
        lock.lock().map_err(|error| Error::io("lock", &path, &error))?;
        let writer = Self { repo, shield: Shield::raise(), _lock: lock };
        writer.roll_back()?;
        Ok(writer)
    }

    /// Makes all the changes staged in `tree`, or none.
    pub fn commit(&self, mut run: Run, tree: &Tree) -> Result<Run> {
        let changes = tree.changes()?;
        // The plan rests on these two even where it leaves them alone.
        for record in [SettingsFile::path(), Lock::path()] {
            let record = tree.real_path(&record)?;
            self.expect(&record, tree.on_disk(&record)?.as_ref())?;
        }
        changes.iter().try_for_each(|change| self.expect(&change.path, change.before.as_ref()))?;

        run.folder = history::journal_folder(self.repo);
        run.keep_folders.extend(tree.link_targets());
        let attempt = self.record(&mut run, &changes).and_then(|()| self.write(&run, &changes, true));
        match attempt.and_then(|()| self.archive(&mut run)) {
            Ok(()) => Ok(run),
            Err(error) if self.roll_back().is_ok() => Err(error),
            Err(error) => Err(Error { hint: format!("{}; that run first rolls this one back", error.hint), ..error }),
        }
    }

    /// Adds files to the record of `run`, saving what they held before.
    pub fn record(&self, run: &mut Run, changes: &[Change]) -> Result<()> {
        let mut saved = Vec::new();
        let known = run.files.len();
        for change in changes {
            let step = Step::of(change);
            if let Some(earlier) = run.files[..known].iter_mut().find(|earlier| earlier.path == change.path) {
                earlier.after = step.after;
                continue;
            }
            if let Some(node @ Node::File { .. }) = &change.before {
                disk::put(&run.saved_copy(&change.path), node)?;
                saved.push(run.saved_copy(&change.path));
            }
            run.files.push(step);
        }
        let record = run.folder.join(history::RECORD);
        let json = serde_json::to_vec_pretty(run).map_err(|error| Error::io("write", &record, &error.into()))?;
        disk::sync_names(saved.into_iter());
        disk::put(&record, &Node::new_file(&json))?;
        disk::sync_names([record, run.folder.clone()].into_iter());
        Ok(())
    }

    fn write(&self, run: &Run, changes: &[Change], may_cancel: bool) -> Result<()> {
        let root = &self.repo.root;
        // Removals come first, so that a file can take the place of a folder.
        let (removals, writes): (Vec<_>, Vec<_>) = changes.iter().partition(|change| change.after.is_none());
        for change in removals.into_iter().chain(writes) {
            self.expect(&change.path, change.before.as_ref())?;
            match &change.after {
                Some(node) => disk::put(&change.path.under(root), node)?,
                None => {
                    disk::remove(&change.path.under(root))?;
                    disk::prune(root, &change.path, &run.keep_folders);
                }
            }
            if may_cancel && self.shield.was_hit() {
                return Err(Error::cancelled());
            }
        }
        disk::sync_names(changes.iter().map(|change| change.path.under(root)));
        Ok(())
    }

    fn archive(&self, run: &mut Run) -> Result<()> {
        let folder = history::next_folder(self.repo)?;
        disk::rename(&run.folder, &folder)?;
        run.folder = folder;
        Ok(())
    }

    fn roll_back(&self) -> Result<()> {
        let journal = history::journal_folder(self.repo);
        if let Some(mut run) = Run::read(&journal)? {
            let mut tree = Tree::new(&self.repo.root);
            let edited = run.stage_reversal(&mut tree)?;
            for step in &run.files {
                disk::remove(&disk::temporary_for(&step.path.under(&self.repo.root)))?;
                disk::prune(&self.repo.root, &step.path, &run.keep_folders);
            }
            self.write(&run, &tree.changes()?, false)?;
            if !edited.is_empty() {
                run.interrupted = true;
                self.record(&mut run, &[])?;
                return self.archive(&mut run);
            }
            // Without its record the journal is only litter, however far its removal gets.
            disk::remove(&journal.join(history::RECORD))?;
        }
        if journal.exists() { disk::remove_all(&journal) } else { Ok(()) }
    }

    fn expect(&self, path: &RepoPath, planned: Option<&Node>) -> Result<()> {
        if Node::on_disk(&path.under(&self.repo.root))?.as_ref() == planned {
            return Ok(());
        }
        let error = Error::new(format!("{path} changed after the plan was made"), "run the command again");
        Err(Error { kind: ErrorKind::Outdated, ..error })
    }
}

/// Writes a file that is no part of a repository's history, such as an exported catalog or a cache.
pub fn write_untracked(path: &Path, bytes: &[u8]) -> Result<()> {
    disk::put(path, &Node::new_file(bytes))
}

fn lock_path(repo: &Repo) -> PathBuf {
    repo.state.join("lock")
}
