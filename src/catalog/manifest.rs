//! An item's TOML manifest. docs/catalog-format.md describes each key.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::lock::Kind;
use crate::path::RepoPath;
use crate::settings::spec::Spec;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    pub description: String,
    #[serde(default)]
    pub requires: Vec<String>,
    #[serde(default)]
    pub secrets: Vec<String>,
    #[serde(default)]
    pub labels: Vec<Label>,
    #[serde(default)]
    pub skills: Vec<String>,
    #[serde(default)]
    pub programs: Vec<Program>,
    #[serde(default)]
    pub repository: BTreeMap<String, Value>,
    #[serde(default)]
    pub branches: Vec<String>,
    #[serde(default)]
    pub refuse: Vec<Refusal>,
    #[serde(default)]
    pub find: BTreeMap<String, Find>,
    #[serde(default)]
    pub file: Vec<FileRule>,
    #[serde(default)]
    pub block: Vec<BlockRule>,
    #[serde(default)]
    pub key: Vec<KeyRule>,
    #[serde(default)]
    pub notice: Vec<TextRule>,
    pub layout: Option<TextRule>,
    #[serde(default)]
    pub settings: BTreeMap<String, Spec>,
    pub route: Option<Value>,
}

impl Manifest {
    /// The item's files that its rules take their text from.
    pub fn sources(&self) -> impl Iterator<Item = &String> {
        let texts = self.notice.iter().chain(&self.layout).map(|rule| &rule.path);
        let keys = self.key.iter().filter_map(|rule| rule.path.as_ref());
        self.block.iter().map(|rule| &rule.path).chain(keys).chain(texts)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Label {
    pub name: String,
    #[serde(default)]
    pub color: String,
    #[serde(default)]
    pub description: String,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Program {
    pub name: String,
    pub version: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Refusal {
    pub when: String,
    pub because: String,
    pub hint: String,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Find {
    pub paths: Vec<RepoPath>,
    #[serde(default)]
    pub upward: bool,
    #[serde(default)]
    pub otherwise: Vec<RepoPath>,
    pub matching: Option<Pattern>,
}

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

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FileRule {
    pub path: String,
    pub when: Option<String>,
    pub kind: Option<Kind>,
    pub to: Option<String>,
    pub late: Option<bool>,
    pub each: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BlockRule {
    pub path: String,
    pub to: String,
    pub when: Option<String>,
    pub each: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TextRule {
    pub path: String,
    pub when: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KeyRule {
    pub to: String,
    pub at: Vec<String>,
    pub value: Option<Value>,
    /// A file that holds the value as JSON.
    pub path: Option<String>,
    pub element: Option<String>,
    pub when: Option<String>,
    pub each: Option<String>,
}
