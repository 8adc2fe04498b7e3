//! The data that only the catalog inside inspan may give, because it decides what runs on a machine, or what goes.

use serde::de::DeserializeOwned;

use crate::source::layer::{Layer, parse_toml};

pub const PROGRAMS: &str = "catalog/programs.toml";
pub const STALE: &str = "catalog/stale.toml";

pub fn read<T: DeserializeOwned>(path: &str) -> T {
    parse_toml(path, &Layer::builtin().files[path]).expect("the embedded catalog is valid")
}

/// Whether `path` in `layer` is one of these files as `catalog export` wrote it. A changed one has no effect.
pub(super) fn is_exported(layer: &Layer, path: &str) -> bool {
    [PROGRAMS, STALE].contains(&path) && layer.files.get(path) == Layer::builtin().files.get(path)
}
