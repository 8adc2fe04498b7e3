//! The chosen agents, and what each target's `checks.toml` says that its agent cannot read.
//!
//! docs/catalog-format.md describes each key.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::saved::Saved;
use crate::catalog::target::Target;
use crate::catalog::{Catalog, Item};
use crate::check::{Report, Rule};
use crate::error::Result;
use crate::path::RepoPath;
use crate::settings;

pub const UNKNOWN_TARGET: Rule = Rule::error(
    "unknown-target",
    "Nothing that only this agent reads is checked.",
    "Correct the name, or run `inspan status` once, which fetches the catalog that has the target.",
)
.as_warning();

pub struct Agent {
    pub title: String,
    pub target: Target,
    pub checks: Checks,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Checks {
    pub built_in: Option<BuiltIn>,
    pub lists_skills_twice: bool,
    pub skills: Option<Demands>,
    pub commands: Option<Demands>,
    pub agents: Option<Demands>,
    pub config: BTreeMap<RepoPath, Demands>,
    pub shadow: Vec<Shadow>,
    pub limit: Vec<Limit>,
}

/// A family of rules that needs more than this file can say.
#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BuiltIn {
    Opencode,
}

/// What an agent asks of one kind of file.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Demands {
    pub names: Names,
    /// It does not look into subfolders.
    pub flat: bool,
    pub effect: Effect,
    pub unsure: bool,
    /// A file with one of these keys is of another kind.
    pub unless: Vec<String>,
    /// A config that can give the required fields of a file that it names.
    pub declared_in: Option<RepoPath>,
    pub yaml: Yaml,
    pub refuses: Vec<Habit>,
    pub fields: BTreeMap<String, Field>,
    /// Beside `fields`. Without any, every key passes.
    pub known: Vec<String>,
    /// Other agents' keys, which this one certainly rejects.
    pub foreign: Vec<String>,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Names(pub glob::Pattern);

impl TryFrom<String> for Names {
    type Error = glob::PatternError;

    fn try_from(pattern: String) -> Result<Self, Self::Error> {
        glob::Pattern::new(&pattern).map(Self)
    }
}

impl Default for Names {
    fn default() -> Self {
        Self(glob::Pattern::new("*.md").expect("the pattern is valid"))
    }
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    #[default]
    Dropped,
    /// It loads, without what its frontmatter says.
    Undescribed,
    Stops,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Yaml {
    #[default]
    Strict,
    /// It takes a value that does not parse as text.
    Repaired,
    /// It finds its fields in any frontmatter.
    Any,
}

/// What some readers accept in a file, and others do not.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Habit {
    Bom,
    Comments,
    TrailingCommas,
    NoFrontmatter,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Field {
    pub required: bool,
    #[serde(rename = "type")]
    pub kind: Option<Kind>,
    /// In characters.
    pub max: Option<usize>,
    pub only: Option<String>,
    pub without: String,
    pub is_folder: bool,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Text,
    List,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Shadow {
    pub file: RepoPath,
    pub by: RepoPath,
    /// In JSON, only those entries of this key are lost that `by` lacks.
    pub entries: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Limit {
    /// The first that exists counts.
    pub files: Vec<RepoPath>,
    pub bytes: usize,
    pub setting: Option<Setting>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Setting {
    pub file: RepoPath,
    pub key: String,
}

impl Agent {
    pub fn chosen(catalog: &Catalog, settings: &settings::Settings) -> Result<Vec<Self>> {
        catalog.targets(settings)?.iter().map(|item| Self::of(catalog, item)).collect()
    }

    /// Those that the repository's settings name, and else the default ones.
    pub(in crate::check) fn of_repository(saved: &Saved, report: &mut Report) -> Result<Vec<Self>> {
        let Saved { source, catalog, .. } = saved;
        let mut names = Vec::new();
        for name in saved.targets() {
            match catalog.target_names(&[name]) {
                Ok(_) => names.push(name),
                Err(error) => report.add(UNKNOWN_TARGET, source, source[settings::TARGETS].line, error.cause),
            }
        }
        let items = if names.is_empty() { Vec::new() } else { catalog.targets_named(&names)? };
        items.iter().map(|item| Self::of(catalog, item)).collect()
    }

    pub fn of(catalog: &Catalog, item: &Item) -> Result<Self> {
        // A catalog without targets takes the built-in ones.
        let read = |catalog: &Catalog| Some(catalog.read_toml(catalog.file(&item.checks_path()?)?));
        let checks = read(catalog).or_else(|| read(Catalog::builtin())).transpose()?.unwrap_or_default();
        Ok(Self { title: item.manifest.description.clone(), target: item.target().clone(), checks })
    }
}
