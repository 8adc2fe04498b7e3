//! `.opencode/harness-lock.json`: what was installed, from which catalogs and settings.
//!
//! Every entry is an object on lines of its own, so that git merges changes to different entries.

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::error::{Error, Problem, Result};
use crate::format::json_edit::Key;
use crate::format::{json, text};
use crate::path::RepoPath;
use crate::repo::Tree;

pub const PATH: &str = ".opencode/harness-lock.json";
const VERSION: u64 = 1;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Lock {
    pub version: u64,
    #[serde(default)]
    pub catalogs: Vec<Pin>,
    /// The settings that last took effect in full. They tell what a setting changes from what a catalog does.
    #[serde(default)]
    pub settings: Vec<Applied>,
    #[serde(default)]
    pub files: BTreeMap<RepoPath, Base>,
    #[serde(default)]
    pub shared: BTreeMap<RepoPath, Shared>,
    /// The other side of a git conflict in the lock.
    #[serde(skip)]
    rival: Option<Box<Lock>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Pin {
    pub source: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<semver::Version>,
    /// What a moving source, such as the latest release, stood for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resolved: Option<String>,
    pub digest: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Applied {
    pub key: String,
    pub value: Value,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    #[default]
    Managed,
    /// Managed, and wired to the router: a worker, an import or an action.
    Workflow,
    Derived,
    Starter,
}

impl Kind {
    pub fn is_wired(self) -> bool {
        matches!(self, Self::Workflow | Self::Derived)
    }

    fn is_managed(&self) -> bool {
        *self == Self::Managed
    }
}

/// What was installed: enough to recognise it, and to merge against it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Base {
    #[serde(default, skip_serializing_if = "Kind::is_managed")]
    pub kind: Kind,
    pub sha256: String,
    /// The [`fingerprint`] of each line, joined.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub lines: String,
}

/// inspan's parts of a file that belongs to the project.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Shared {
    /// inspan created the file, so it goes when nothing is left in it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub created: bool,
    /// Likewise for JSON objects and arrays.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub containers: BTreeSet<Vec<String>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub block: Option<Base>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub keys: Vec<OwnedKey>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct OwnedKey {
    #[serde(flatten)]
    pub key: Key,
    #[serde(flatten)]
    pub base: Base,
}

pub const FINGERPRINT_LENGTH: usize = 8;

/// The first 48 bits of the line's SHA-256, in base64.
pub fn fingerprint(line: &[u8]) -> String {
    BASE64_STANDARD.encode(&Sha256::digest(line)[..6])
}

pub fn lines_of(content: &[u8]) -> impl Iterator<Item = &[u8]> {
    content.split_inclusive(|&byte| byte == b'\n')
}

impl Base {
    pub fn of(content: &[u8], kind: Kind) -> Self {
        let merges = kind != Kind::Starter && text::decode(content).is_ok();
        let lines = if merges { lines_of(content).map(fingerprint).collect() } else { String::new() };
        Self { kind, sha256: text::sha256(content), lines }
    }

    pub fn matches(&self, content: &[u8]) -> bool {
        self.sha256 == text::sha256(content)
    }
}

impl Lock {
    pub fn path() -> RepoPath {
        RepoPath::fixed(PATH)
    }

    pub fn new() -> Self {
        Self { version: VERSION, ..Self::default() }
    }

    /// An absent lock reads as one of nothing.
    pub fn read(tree: &Tree) -> Result<Self> {
        let Some(bytes) = tree.read(&Self::path())? else { return Ok(Self::default()) };
        if let Ok(lock @ Self { version: VERSION, .. }) = serde_json::from_slice(&bytes) {
            return Ok(lock);
        }
        let text = text::decode(&bytes).map_err(unreadable)?;
        if text::conflict_marker(text).is_none() {
            return Self::parse(text);
        }
        let [ours, theirs] = conflict_sides(text);
        Ok(Self { rival: Some(Box::new(Self::parse(&theirs)?)), ..Self::parse(&ours)? })
    }

    fn parse(text: &str) -> Result<Self> {
        match json::parse(text).map_err(unreadable)?["version"].as_u64() {
            Some(VERSION) => json::parse_as(text).map_err(unreadable),
            Some(newer @ VERSION..) => Err(Error::newer_format(PATH, newer, VERSION)),
            _ => Err(unreadable(Problem { line: 1, cause: format!("`version` must be {VERSION}") })),
        }
    }

    pub fn stage(&self, tree: &mut Tree) -> Result<()> {
        let json = serde_json::to_string_pretty(self).expect("a lock has only string keys") + "\n";
        let replaced = tree.read(&Self::path())?.unwrap_or_default();
        tree.write(&Self::path(), &text::styled_like(json.as_bytes(), &replaced))
    }

    /// This lock, then the other side of a conflict in it.
    pub fn sides(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(self.rival.as_deref())
    }

    /// The entry that `pick` finds. In a conflict it is that of the side that matches the disk.
    pub fn base<'a>(&'a self, on_disk: Option<&[u8]>, pick: impl Fn(&'a Self) -> Option<&'a Base>) -> Option<&'a Base> {
        let rival = self.rival.as_deref().and_then(&pick);
        rival.filter(|base| on_disk.is_some_and(|content| base.matches(content))).or(pick(self)).or(rival)
    }

    /// Whether the file came from inspan rather than from the project.
    pub fn created(&self, path: &str) -> bool {
        self.sides()
            .any(|lock| lock.files.contains_key(path) || lock.shared.get(path).is_some_and(|shared| shared.created))
    }
}

fn unreadable(problem: Problem) -> Error {
    let hint = format!("restore it with `git checkout -- {PATH}`, or delete it: files that differ then count as yours");
    Error { hint, ..problem.in_file(PATH) }
}

/// The file as each side of its conflicts has it.
fn conflict_sides(text: &str) -> [String; 2] {
    let mut sides = [String::new(), String::new()];
    let mut takes = [true, true];
    for line in text.split_inclusive('\n') {
        match line.get(..7) {
            Some("<<<<<<<") => takes = [true, false],
            Some("|||||||") => takes = [false, false],
            Some("=======") => takes = [false, true],
            Some(">>>>>>>") => takes = [true, true],
            _ => sides.iter_mut().zip(takes).filter(|(_, takes)| *takes).for_each(|(side, _)| side.push_str(line)),
        }
    }
    sides
}
