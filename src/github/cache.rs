//! Answers that are kept between runs, each in a file of its own, so that a run that is cut short keeps what it got.

use std::path::PathBuf;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::format::text::sha256;
use crate::net;

/// Another release may keep other fields of an answer.
fn path(key: &str) -> Option<PathBuf> {
    let digest = sha256(format!("{} {key}", env!("CARGO_PKG_VERSION")).as_bytes());
    Some(net::cache_folder().ok()?.join("github").join(&digest[..32]))
}

/// A damaged copy counts as none.
pub fn recall<T: DeserializeOwned>(key: &str) -> Option<T> {
    serde_json::from_slice(&std::fs::read(path(key)?).ok()?).ok()
}

pub fn remember(key: &str, value: &impl Serialize) {
    if let Some((path, bytes)) = path(key).zip(serde_json::to_vec(value).ok()) {
        net::keep(&path, &bytes);
    }
}
