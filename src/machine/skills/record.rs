//! What `join` has restored in this checkout. Only this tells a changed pin from an edit without a fetch.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::copy::Copy;
use crate::apply::write_untracked;
use crate::error::Result;
use crate::repo::Repo;
use crate::vendor::skills_lock::{Entry, Pin};

/// Earlier ones are kept, since `undo` or another branch can bring their files or their pin back.
const MAX_KEPT: usize = 16;

#[derive(Default, Serialize, Deserialize)]
pub struct Record(BTreeMap<String, Vec<Restored>>);

#[derive(PartialEq, Serialize, Deserialize)]
struct Restored {
    pin: Pin,
    /// Of the files as they were restored. None where the copy was found to differ, and was left alone.
    digest: Option<String>,
}

/// How a copy stands to its entry.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Current,
    /// Since it was restored at this pin.
    Edited,
    /// Untouched, and from another pin.
    Outdated,
    /// Changed since it was restored at another pin: by a person, or by `skills update`.
    Changed,
    /// Compared with its source, and like none of its commits. With whether it is known to be from another pin.
    Differs {
        is_behind: bool,
    },
    /// Another tool put it there.
    Unknown,
}

impl Record {
    /// One that is lost or damaged costs only a comparison with the sources.
    pub fn read(repo: &Repo) -> Self {
        std::fs::read(path(repo)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
    }

    pub fn standing(&self, entry: &Entry, copy: &Copy) -> Standing {
        let (pin, digest) = (entry.pin(), Some(copy.digest()));
        let all = self.0.get(entry.name.short()).map_or(&[][..], Vec::as_slice);
        let alike = || all.iter().filter(|it| it.digest == digest);
        if alike().any(|it| it.pin == pin) || entry.hash.as_ref().is_some_and(|hash| copy.has_hash(hash)) {
            return Standing::Current;
        }
        match (all.iter().rfind(|it| it.digest.is_some()), all.last()) {
            _ if alike().next().is_some() => Standing::Outdated,
            (Some(restored), _) if restored.pin == pin => Standing::Edited,
            (restored, Some(last)) if last.pin == pin => Standing::Differs { is_behind: restored.is_some() },
            (Some(_), _) => Standing::Changed,
            (None, _) => Standing::Unknown,
        }
    }

    /// `copy` is None for one that was left alone.
    pub fn note(repo: &Repo, entry: &Entry, copy: Option<&Copy>) -> Result<()> {
        let (mut record, new) = (Self::read(repo), Restored { pin: entry.pin(), digest: copy.map(Copy::digest) });
        let all = record.0.entry(entry.name.to_string()).or_default();
        all.retain(|old| *old != new && old.digest.is_some());
        all.push(new);
        all.drain(..all.len().saturating_sub(MAX_KEPT));
        write_untracked(&path(repo), &serde_json::to_vec(&record).expect("its keys are text"))
    }
}

fn path(repo: &Repo) -> PathBuf {
    repo.state.join("restored-skills.json")
}
