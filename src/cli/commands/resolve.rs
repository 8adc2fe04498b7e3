//! `resolve`.

use std::path::PathBuf;

use clap::{ArgGroup, Args};

use crate::cli::Exit;
use crate::cli::context::{Context, WriteFlags, typed_path};
use crate::error::{Error, Result};
use crate::plan::Resolution;
use crate::run::{self, Request};

#[derive(Debug, Args)]
#[command(group(ArgGroup::new("side").required(true)))]
pub struct Resolve {
    path: PathBuf,
    /// Keep the file as it is, and count the catalog's change as seen
    #[arg(long, group = "side")]
    ours: bool,
    /// Take the catalog's version; yours goes into the history
    #[arg(long, group = "side")]
    theirs: bool,
    /// Merge, and put conflict markers where both changed the same lines
    #[arg(long, group = "side")]
    markers: bool,
    #[command(flatten)]
    write: WriteFlags,
}

impl Resolve {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let repo = context.repo()?;
        let path = typed_path(&repo, &self.path)?;
        let resolution = match (self.ours, self.theirs) {
            (true, _) => Resolution::Ours,
            (_, true) => Resolution::Theirs,
            _ => Resolution::Markers,
        };
        let request = Request::resolving(&path, resolution);
        let planned = run::prepare(&repo, &request)?;
        let parts = || planned.entries.iter().filter(|entry| entry.path == path);
        if parts().next().is_none() {
            return Err(Error::new(
                format!("inspan does not manage {path}"),
                "`inspan status` lists the files that need you",
            ));
        }
        if let Some(stuck) = parts().find(|entry| entry.action.is_stuck()) {
            return Err(Error::new(
                format!("{} cannot hold conflict markers", stuck.label()),
                "pass `--ours` or `--theirs`",
            ));
        }
        let marked = self.markers && parts().any(|entry| entry.note.is_some());
        context.perform(
            &repo,
            request,
            self.write,
            marked.then(|| format!("edit {path} and take the markers out")).as_deref(),
        )
    }
}
