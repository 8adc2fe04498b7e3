//! `undo`.

use crate::apply::history;
use crate::cli::context::{Context, WriteFlags, telling_of_waits};
use crate::error::Result;
use crate::repo::Repo;
use crate::run::Request;
use crate::ui::Exit;

pub fn undo(context: &Context, flags: WriteFlags) -> Result<Exit> {
    context.perform(&last_changed(context)?, Request::Undo, flags, None)
}

/// A package that was just uninstalled has no settings to be found by, and its history is still the one meant.
pub fn last_changed(context: &Context) -> Result<Repo> {
    let found = context.find_repo()?;
    let here = dunce::canonicalize(".").ok().filter(|_| context.root.is_none()).unwrap_or_default();
    let roots = here.ancestors().take_while(|folder| folder.starts_with(&found.root)).flat_map(Repo::at);
    let changed = |repo: &Repo| history::folder(repo).metadata().and_then(|folder| folder.modified()).ok();
    let repo = roots.max_by_key(changed).map_or(found.clone(), telling_of_waits);
    context.name_root(&repo);
    Ok(repo)
}
