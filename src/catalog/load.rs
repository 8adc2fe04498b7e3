//! Lays the sources of a catalog over each other, once for many runs.

use std::path::Path;
use std::sync::Arc;

use super::Catalog;
use crate::error::Result;
use crate::lock::{Lock, Pin};
use crate::source::address::Address;
use crate::source::layer::Layer;
use crate::source::loaded::{LoadedLayers, MAX_LOCAL, Memo, Revision};
use crate::source::snapshot::Snapshot;
use crate::source::{self, Freshness};

/// Clones share their content.
#[derive(Debug, Clone, Default)]
pub struct LoadedCatalogs {
    layers: Arc<LoadedLayers>,
    by_digests: Arc<Memo<Vec<String>, Catalog>>,
}

impl LoadedCatalogs {
    /// A source of skills, which clones fetch once too.
    pub fn snapshot(&self, root: &Path, address: &Address, revision: Revision) -> Result<Arc<Snapshot>> {
        self.layers.snapshot(root, address, revision)
    }

    /// One source of a catalog by itself, and its new pin.
    pub fn layer(&self, root: &Path, source: &str, lock: &Lock, freshness: Freshness) -> Result<(Arc<Layer>, Pin)> {
        let (mut layers, mut pins) = source::load(root, &[source], lock, freshness, &self.layers)?;
        Ok((layers.remove(0), pins.remove(0)))
    }

    /// The layered catalog and its new pins.
    pub fn load(
        &self,
        root: &Path,
        sources: &[&str],
        lock: &Lock,
        freshness: Freshness,
    ) -> Result<(Catalog, Vec<Pin>)> {
        let (layers, mut pins) = source::load(root, sources, lock, freshness, &self.layers)?;
        let digests = layers.iter().map(|layer| layer.digest.clone()).collect();
        let catalog = self.by_digests.get(digests, MAX_LOCAL, || Catalog::new(layers))?;
        pins.iter_mut().zip(catalog.originals()).for_each(|(pin, originals)| pin.replaces = originals.clone());
        Ok((catalog, pins))
    }
}
