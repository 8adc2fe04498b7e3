//! Where catalogs come from, and how the lock pins them.

use std::path::Path;
use std::sync::Arc;

use super::Catalog;
use super::layer::Layer;
use crate::error::{Error, Result};
use crate::lock::{Lock, Pin};
use crate::repo::Repo;

pub const BUILTIN: &str = "builtin";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Freshness {
    Newest,
    /// Without the network: a remote source as it is pinned in the cache.
    Offline,
    /// Like `Offline`, and fetches what the cache lacks.
    Cached,
    /// What the lock pins, so that changing a setting brings no upgrade with it.
    #[default]
    Pinned,
}

/// A `--catalog` argument as the settings hold it.
pub fn to_setting(repo: &Repo, typed: &str) -> Result<String> {
    if typed == BUILTIN {
        return Ok(typed.into());
    }
    let path = repo.relative(Path::new(typed))?;
    Ok(if path == BUILTIN { format!("./{path}") } else { path })
}

/// The layered catalog and its new pins.
pub fn load(root: &Path, sources: &[&str], _lock: &Lock, _freshness: Freshness) -> Result<(Catalog, Vec<Pin>)> {
    let mut layers = Vec::new();
    let mut pins = Vec::new();
    for &source in sources {
        let layer = match source {
            BUILTIN => Layer::builtin(),
            folder => Arc::new(Layer::from_folder(&root.join(folder))?),
        };
        let (name, version) = (layer.about.name.clone(), layer.about.version.clone());
        pins.push(Pin { source: source.into(), name, version, resolved: None, digest: layer.digest.clone() });
        layers.push(layer);
    }
    Ok((Catalog::new(layers)?, pins))
}

pub fn refuse_downgrade(pins: &[Pin], lock: &Lock) -> Result<()> {
    for old in lock.sides().flat_map(|lock| &lock.catalogs) {
        let newest = pins.iter().filter(|pin| pin.name == old.name).max_by_key(|pin| &pin.version);
        if let (Some(installed), Some(Pin { source, version: Some(offered), .. })) = (&old.version, newest)
            && offered < installed
        {
            return Err(Error::new(
                format!("the catalog `{source}` has version {offered}, older than the installed {installed}"),
                "upgrade inspan or that catalog, or run `inspan update --allow-downgrade`",
            ));
        }
    }
    Ok(())
}

pub fn refuse_unpinned(pins: &[Pin], lock: &Lock) -> Result<()> {
    if pins.iter().map(|pin| &pin.digest).eq(lock.catalogs.iter().map(|pin| &pin.digest)) {
        return Ok(());
    }
    Err(Error::new("the catalog has changed since the last update", "run `inspan update` first"))
}
