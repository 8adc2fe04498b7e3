//! The only code that changes a repository. Each function is one step that a crash may follow.

#![allow(clippy::disallowed_methods)]

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::os;
use crate::path::RepoPath;
use crate::repo::{Mode, Node};

/// Replaces `path` in one step. Until then the content is in a file beside it.
pub fn put(path: &Path, node: &Node) -> Result<()> {
    let temporary = temporary_for(path);
    let write = || {
        fault::step()?;
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        absent_is_fine(fs::remove_file(&temporary))?;
        match node {
            Node::Link(target) => os::symlink(target, &temporary)?,
            Node::File { bytes, mode } => {
                let mut file = os::create_new(&temporary, mode.bits())?;
                file.write_all(bytes)?;
                if let (Mode::Exact(_), Some(permissions)) = (mode, os::permissions(mode.bits())) {
                    file.set_permissions(permissions)?;
                }
                file.sync_all()?;
            }
        }
        fault::step()?;
        fs::rename(&temporary, path)
    };
    write().map_err(|error| Error::io("write", path, &error))
}

pub fn remove(path: &Path) -> Result<()> {
    fault::step()
        .and_then(|()| absent_is_fine(fs::remove_file(path)))
        .map_err(|error| Error::io("remove", path, &error))
}

pub fn remove_all(folder: &Path) -> Result<()> {
    let removed = fault::step().and_then(|()| absent_is_fine(fs::remove_dir_all(folder)));
    removed.map_err(|error| Error::io("remove", folder, &error))
}

pub fn rename(from: &Path, to: &Path) -> Result<()> {
    let rename = || {
        fault::step()?;
        to.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::rename(from, to)
    };
    rename().map_err(|error| Error::io("write", to, &error))
}

/// Removes the folders around `path` that are empty, up to one in `keep`.
pub fn prune(root: &Path, path: &RepoPath, keep: &BTreeSet<RepoPath>) {
    for folder in path.folders().take_while(|folder| !keep.contains(*folder)) {
        if absent_is_fine(fs::remove_dir(root.join(folder))).is_err() {
            break;
        }
    }
}

/// Makes the names of these files survive a power cut, where the file system can.
pub fn sync_names(files: impl Iterator<Item = PathBuf>) {
    let folders: BTreeSet<_> = files.filter_map(|file| Some(file.parent()?.to_owned())).collect();
    folders.iter().for_each(|folder| drop(os::sync_folder(folder)));
}

pub fn open_lock(path: &Path) -> Result<fs::File> {
    let open = || {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::File::options().create(true).truncate(false).write(true).open(path)
    };
    open().map_err(|error| Error::io("open", path, &error))
}

/// The name is fixed, so that the run after a crash can find it.
pub fn temporary_for(path: &Path) -> PathBuf {
    path.with_file_name(format!(".{}.inspan-tmp", path.file_name().unwrap_or_default().display()))
}

fn absent_is_fine(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| match error.kind() {
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => Ok(()),
        _ => Err(error),
    })
}

/// Lets the tests break a debug build at its Nth step, with `INSPAN_FAULT=KIND:N`.
mod fault {
    use std::io;
    use std::sync::atomic::{AtomicUsize, Ordering};

    pub fn step() -> io::Result<()> {
        static STEPS: AtomicUsize = AtomicUsize::new(0);
        let Some(fault) = std::env::var("INSPAN_FAULT").ok().filter(|_| cfg!(debug_assertions)) else { return Ok(()) };
        let step = STEPS.fetch_add(1, Ordering::Relaxed);
        match fault.split_once(':').and_then(|(kind, at)| Some((kind, at.parse::<usize>().ok()?))) {
            Some(("error", at)) if step == at => Err(io::ErrorKind::PermissionDenied.into()),
            Some(("full", at)) if step >= at => Err(io::ErrorKind::StorageFull.into()),
            Some(("crash", at)) if step == at => std::process::exit(137),
            Some(("interrupt", at)) if step == at => signal_hook::low_level::raise(signal_hook::consts::SIGINT),
            _ => Ok(()),
        }
    }
}
