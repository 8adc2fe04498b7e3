//! `replaced.json`, beside a layer's folders: what each file that it replaces was when its author last changed the copy.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::apply::write_output;
use crate::catalog::Catalog;
use crate::catalog::replaced::short_hash;
use crate::error::{Error, Result};
use crate::format::{json, json_layout, text};
use crate::repo::Node;

pub const RECORD: &str = "replaced.json";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Hashes {
    original: String,
    replacement: String,
}

pub struct Originals {
    path: PathBuf,
    saved: BTreeMap<String, Hashes>,
    now: BTreeMap<String, Hashes>,
}

impl Originals {
    /// Of the top layer of `catalog`, which is in `folder`.
    pub fn compare(folder: &Path, catalog: &Catalog) -> Result<Self> {
        let path = folder.join(RECORD);
        let hashes = |(path, original): (&String, &String)| {
            let replacement = short_hash(catalog.file(path)?.content);
            Some((path.clone(), Hashes { original: original.clone(), replacement }))
        };
        let now: BTreeMap<_, _> = catalog.originals().last().into_iter().flatten().filter_map(hashes).collect();
        let node = if now.is_empty() { None } else { Node::on_disk(&path)? };
        let saved = node.as_ref().and_then(Node::bytes).map(|bytes| text::decode(bytes).and_then(json::parse_as));
        let damaged = |error| Error { hint: "fix it or delete it, then pack again".into(), ..error };
        let saved = saved.transpose().map_err(|problem| damaged(problem.in_file(path.display())))?.unwrap_or_default();
        Ok(Self { path, saved, now })
    }

    /// The paths whose original has changed.
    pub fn changed(&self) -> Vec<&str> {
        let has_changed = |path, now: &Hashes| self.saved.get(path).is_some_and(|old| old.original != now.original);
        self.now.iter().filter(|(path, now)| has_changed(*path, now)).map(|(path, _)| path.as_str()).collect()
    }

    /// A change stays reported until the replacement is edited. True if the record was written.
    pub fn save(&self) -> Result<bool> {
        let settled = |(path, now): (&String, &Hashes)| {
            (path.clone(), self.saved.get(path).filter(|old| old.replacement == now.replacement).unwrap_or(now).clone())
        };
        let record: BTreeMap<_, _> = self.now.iter().map(settled).collect();
        if record == self.saved {
            return Ok(false);
        }
        write_output(&self.path, json_layout::pretty(&serde_json::json!(record)).as_bytes()).map(|()| true)
    }
}
