//! Whether gh-aw still lets a release run. Each run of a worker downloads this list, and fails if it is on it.

use std::collections::BTreeSet;

use semver::Version;
use serde::Deserialize;

use super::probe::version_in;
use super::{Check, Machine, State};
use crate::ghaw::{self, WORKFLOWS};
use crate::github::PUBLIC_HOST;
use crate::path::RepoPath;
use crate::repo::Tree;
use crate::settings::COMPILER;

const NAME: &str = "gh-aw block list";
const LIST: &str = "repos/github/gh-aw/contents/.github/aw/compat.json?ref=main";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct List {
    blocked_versions: Vec<String>,
    #[serde(default)]
    minimum_version: String,
}

/// Judges the `wanted` release, and those that compiled the locks in `tree`.
pub fn check(machine: &Machine, tree: &Tree, wanted: &str) -> Check {
    let list = match read(machine) {
        Ok(list) => list,
        Err(failure) => {
            let fix = format!("see that {wanted} is not blocked in .github/aw/compat.json of github/gh-aw");
            // No account on an enterprise's own host can read it, so this must not fail.
            return Check::fault(NAME, State::CouldNotCheck, failure, fix).optional();
        }
    };
    if let Some(fault) = version_in(wanted).and_then(|release| list.fault(&release)) {
        return Check::fault(
            NAME,
            State::Wrong,
            fault,
            format!("set {COMPILER} to a later release, and compile with it"),
        );
    }
    match compilers(tree).iter().find_map(|release| list.fault(release)) {
        Some(fault) => Check::fault(NAME, State::Wrong, format!("{fault}, and it compiled a lock"), "gh aw compile"),
        None => Check::fine(NAME, format!("{wanted} may run")),
    }
}

fn read(machine: &Machine) -> Result<List, String> {
    let command = ["gh", "api", "--hostname", PUBLIC_HOST, "--header", "Accept: application/vnd.github.raw", LIST];
    let answer = machine.ask(&command).map_err(|failure| format!("it could not be read: {failure}"))?;
    serde_json::from_str(&answer.stdout).map_err(|_| "it is not in the form that inspan knows".into())
}

fn compilers(tree: &Tree) -> BTreeSet<Version> {
    let workers = tree.list(&RepoPath::fixed(WORKFLOWS)).unwrap_or_default();
    let locks = workers.iter().filter_map(|worker| tree.read_text(&ghaw::compiled_path(worker)?).ok()?);
    locks.filter_map(|lock| ghaw::metadata(&lock)?.compiler()).filter(|release| release.pre.is_empty()).collect()
}

impl List {
    fn fault(&self, release: &Version) -> Option<String> {
        if self.blocked_versions.contains(&format!("v{release}")) {
            return Some(format!("v{release} is blocked"));
        }
        let minimum = version_in(&self.minimum_version).filter(|minimum| release < minimum)?;
        Some(format!("v{release} is below the minimum, v{minimum}"))
    }
}
