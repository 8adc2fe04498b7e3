//! Turns the address of a catalog or of skills into verified bytes, and a pin for the lock.

pub mod address;
pub mod archive;
pub mod digest;
pub mod folder;
pub mod git;
pub mod layer;
pub mod loaded;
pub mod pasted;
pub mod remote;
pub mod snapshot;

use std::path::Path;
use std::sync::Arc;

use archive::Holds;
use layer::{FOLDERS, Layer};
use loaded::LoadedLayers;
use remote::Remote;
use url::Url;

use crate::error::{Error, Result};
use crate::github::Repository;
use crate::lock::{Lock, Pin};
use crate::net;
use crate::path::RepoPath;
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

enum Source<'a> {
    Builtin,
    /// A folder or an archive.
    Local(&'a Path),
    Remote(Remote<'a>),
}

impl<'a> Source<'a> {
    /// No message here repeats `text`, which may hold a credential.
    fn parse(text: &'a str) -> Result<Self> {
        if text == BUILTIN {
            return Ok(Self::Builtin);
        }
        if let Some((_, name)) = text.split_once(':').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("github")) {
            return Ok(Self::Remote(Remote { source: text, repository: Some(Repository::parse(name)?) }));
        }
        // A scheme of one letter is a Windows drive.
        let url = Url::parse(text).ok().filter(|url| url.scheme().len() > 1);
        let cause = match url {
            None if !text.contains("://") && !text.contains('?') => return Ok(Self::Local(Path::new(text))),
            Some(url) if url.query().is_some() || url.fragment().is_some() => {
                "a catalog's URL may not have a query or a fragment, which could hold credentials that get committed"
            }
            Some(url) if net::is_secure(&url) => return Ok(Self::Remote(Remote { source: text, repository: None })),
            _ => "a catalog's URL must be https:// and without credentials (http:// is for loopback only)",
        };
        Err(Error::new(cause, "name another source in `catalogs`; a private one is github:OWNER/REPO with GH_TOKEN"))
    }
}

/// A `--catalog` argument as the settings hold it.
pub fn to_setting(repo: &Repo, typed: &str) -> Result<String> {
    let Source::Local(path) = Source::parse(typed)? else { return Ok(typed.into()) };
    let path = repo.relative(path)?;
    Ok(if matches!(Source::parse(&path), Ok(Source::Local(_))) { path } else { format!("./{path}") })
}

/// A typed source as one that means the same from any root.
pub fn anchored(typed: &str) -> Result<String> {
    match Source::parse(typed)? {
        Source::Local(path) => anchored_path(path),
        _ => Ok(typed.into()),
    }
}

pub fn anchored_path(path: &Path) -> Result<String> {
    let real = dunce::canonicalize(path).map_err(|error| Error::io("open the catalog", path, &error))?;
    Ok(real.display().to_string())
}

/// The real paths below `root` that these catalogs are read from.
pub fn places<'a>(root: &Path, pins: impl IntoIterator<Item = &'a Pin>) -> Vec<RepoPath> {
    let local = pins.into_iter().filter(|pin| matches!(Source::parse(&pin.source), Ok(Source::Local(_))));
    let content = local.map(|pin| root.join(&pin.source)).flat_map(|path| match path.is_file() {
        true => vec![path],
        false => FOLDERS.map(|top| path.join(top)).into(),
    });
    let real = content.filter_map(|path| dunce::canonicalize(path).ok());
    real.filter_map(|path| RepoPath::from_native(path.strip_prefix(root).ok()?).ok()).collect()
}

/// The content of each source, and its new pin.
pub fn load(
    root: &Path,
    sources: &[&str],
    lock: &Lock,
    freshness: Freshness,
    loaded: &LoadedLayers,
) -> Result<(Vec<Arc<Layer>>, Vec<Pin>)> {
    let parsed = sources.iter().map(|source| Source::parse(source)).collect::<Result<Vec<_>>>()?;
    let mut layers = Vec::new();
    let mut pins = Vec::new();
    for (&source, parsed) in sources.iter().zip(parsed) {
        let (layer, resolved) = match parsed {
            Source::Builtin => (Layer::builtin(), None),
            Source::Local(path) => (load_local(&root.join(path), loaded)?, None),
            Source::Remote(remote) => {
                let pin = lock.sides().flat_map(|lock| &lock.catalogs).find(|pin| pin.source == source);
                remote.load(pin, freshness, loaded)?
            }
        };
        let (name, version) = (layer.about.name.clone(), layer.about.version.clone());
        pins.push(Pin { source: source.into(), name, version, resolved, digest: layer.digest.clone() });
        layers.push(layer);
    }
    Ok((layers, pins))
}

fn load_local(path: &Path, loaded: &LoadedLayers) -> Result<Arc<Layer>> {
    let real = dunce::canonicalize(path).map_err(|error| folder::unopened(path, &error))?;
    loaded.local(real.clone(), || match real.is_file() {
        true => archive::read(&real, Holds::Catalog),
        false => folder::read(&real),
    })
}

pub fn refuse_downgrade(pins: &[Pin], lock: &Lock) -> Result<()> {
    for old in lock.sides().flat_map(|lock| &lock.catalogs) {
        let newest = pins.iter().filter(|pin| pin.name == old.name).max_by_key(|pin| &pin.version);
        if let (Some(installed), Some(Pin { source, version: Some(offered), .. })) = (&old.version, newest)
            && offered < installed
        {
            return Err(Error::new(
                format!("the catalog `{source}` has version {offered}, older than the installed {installed}"),
                "upgrade inspan or that catalog, or run `inspan update --allow-downgrade` with the same catalog",
            ));
        }
    }
    Ok(())
}

pub fn refuse_unpinned(pins: &[Pin], lock: &Lock) -> Result<()> {
    if pins.iter().map(|pin| &pin.digest).eq(lock.catalogs.iter().map(|pin| &pin.digest)) {
        return Ok(());
    }
    Err(Error::unpinned("the catalog has changed since the last update"))
}
