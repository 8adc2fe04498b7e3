//! What the installed items need of the repository on GitHub.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::catalog::manifest::Label;
use crate::catalog::{Catalog, Item};
use crate::error::Result;
use crate::render::describe;
use crate::settings::{COMPILER, REPO, Settings};

pub(super) const RUNNER: &str = "workflows.runner";

#[derive(Default)]
pub struct Wants {
    pub(super) labels: Vec<Label>,
    pub(super) secrets: Vec<String>,
    pub(super) settings: BTreeMap<String, Value>,
    pub(super) branches: BTreeSet<String>,
    pub(super) has_workflows: bool,
    pub(super) runner: Option<String>,
    pub(super) gh_aw: Option<String>,
}

impl Wants {
    pub fn of(catalog: &Catalog, items: &[Item], settings: &Settings) -> Result<Self> {
        if matches!(settings.text(REPO), Some("azure" | "gitlab")) {
            return Ok(Self::default());
        }
        let declared = |key: &str| {
            let is_declared = items.iter().any(|item| item.manifest.settings.contains_key(key));
            settings.text(key).filter(|_| is_declared).map(String::from)
        };
        let gh_aw = declared(COMPILER).filter(|_| !settings.has_plain_workers());
        let mut wants = Self { runner: declared(RUNNER), gh_aw, ..Self::default() };
        for (item, described) in items.iter().zip(describe(catalog, items, settings)?) {
            wants.labels.extend(described.labels);
            wants.secrets.extend(described.secrets.iter().map(|name| name.to_uppercase()));
            wants.settings.extend(described.repository);
            wants.branches.extend(described.branches);
            wants.has_workflows |= catalog.files_of(item).keys().any(|path| path.starts_with("workflows/"));
        }
        wants.labels.sort_by_key(|label| label.name.to_lowercase());
        wants.labels.dedup_by_key(|label| label.name.to_lowercase());
        wants.secrets.sort();
        wants.secrets.dedup();
        Ok(wants)
    }

    pub(super) fn is_empty(&self) -> bool {
        !self.has_workflows
            && self.labels.is_empty()
            && self.secrets.is_empty()
            && self.settings.is_empty()
            && self.branches.is_empty()
    }
}
