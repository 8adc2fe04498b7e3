//! `catalog export`.

use std::path::{Path, PathBuf};

use clap::Subcommand;
use serde_json::json;

use crate::apply::write_untracked;
use crate::catalog::layer::{FOLDERS, Layer};
use crate::cli::context::Context;
use crate::cli::{Exit, output};
use crate::error::{Error, Result};
use crate::plan::Action;

#[derive(Debug, Subcommand)]
pub enum Catalog {
    /// Write the built-in catalog into a folder, to change it or to learn from it
    Export {
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        /// Write nothing
        #[arg(long)]
        dry_run: bool,
    },
}

impl Catalog {
    pub fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Export { folder, dry_run } => export(context, &folder, dry_run),
        }
    }
}

fn export(context: &Context, folder: &Path, dry_run: bool) -> Result<Exit> {
    if let Some(taken) = FOLDERS.iter().map(|top| folder.join(top)).find(|top| top.symlink_metadata().is_ok()) {
        return Err(Error::new(format!("{} exists already", taken.display()), "export into a new folder"));
    }
    let layer = Layer::builtin();
    if !dry_run {
        layer.files.iter().try_for_each(|(path, content)| write_untracked(&folder.join(path), content))?;
    }
    if context.json {
        let files: Vec<_> = layer.files.keys().map(|path| json!({ "path": path, "action": Action::Create })).collect();
        output::json(&json!({ "files": files, "applied": !dry_run }));
    } else {
        let verb = if dry_run { "Would write" } else { "Wrote" };
        output::say(format!("{verb} {} files to {}.", layer.files.len(), folder.display()));
    }
    Ok(Exit::Done)
}
