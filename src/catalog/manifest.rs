//! An item's TOML manifest. docs/catalog-format.md describes each key.

use std::collections::BTreeMap;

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
    pub settings: BTreeMap<String, Spec>,
    pub route: Option<Value>,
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
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KeyRule {
    pub to: String,
    pub at: Vec<String>,
    pub value: Option<Value>,
    pub element: Option<String>,
    pub when: Option<String>,
    pub each: Option<String>,
}
