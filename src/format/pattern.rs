//! A regular expression in a catalog.

use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};
use serde::Deserialize;

/// A regular expression over bytes. Most runs find no file to use it on, so it is compiled on first use.
#[derive(Debug, Deserialize)]
#[serde(transparent)]
pub struct Pattern {
    source: String,
    #[serde(skip)]
    compiled: OnceLock<Result<Regex, regex::Error>>,
}

impl Pattern {
    pub fn compiled(&self) -> Result<&Regex, regex::Error> {
        let compiled = self.compiled.get_or_init(|| RegexBuilder::new(&self.source).unicode(false).build());
        compiled.as_ref().map_err(Clone::clone)
    }
}
