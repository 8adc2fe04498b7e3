//! Whether what Actions runs is what the workers say.

use semver::Version;

use crate::check::read::{Project, file_name, is_lock};
use crate::check::{Locks, Report, Rule};
use crate::ghaw::{self, LockState};

const COMPILE: &str = "Run `gh aw compile`, and commit what it writes.";
pub const LOCK_MISSING: Rule = Rule::error(
    "lock-missing",
    "Actions runs only the lock. The worker never starts, and GitHub rejects any router that calls it.",
    COMPILE,
);
pub const LOCK_STALE: Rule =
    Rule::error("lock-stale", "The run compares the two, and fails in its `activation` job.", COMPILE);
const PROMPT_STALE: Rule = Rule {
    effect: "A run reads the new prompt, but a check that compiles and compares will fail.",
    ..LOCK_STALE.as_warning()
};
pub const LOCK_REVOKED: Rule = Rule::error(
    "lock-revoked",
    "Each run downloads gh-aw's block list, and fails in its `activation` job.",
    "Run `gh extension upgrade gh-aw`, then `gh aw compile`.",
);

const REVOKED: std::ops::RangeInclusive<Version> = Version::new(0, 82, 8)..=Version::new(0, 85, 3);

pub fn check(project: &Project, report: &mut Report) {
    if project.locks == Locks::Ignored {
        return;
    }
    for (lock, worker) in &project.workers {
        let source = &*worker.source;
        let checks_prompt = source["on"]["stale-check"].text() == "full";
        let (rule, fault) = match ghaw::lock_state(project.tree, &source.path) {
            Ok(LockState::Missing) => (LOCK_MISSING, "does not exist"),
            Ok(LockState::StaleFrontmatter) => (LOCK_STALE, "was compiled from other frontmatter or imports"),
            Ok(LockState::StaleBody) => {
                (if checks_prompt { LOCK_STALE } else { PROMPT_STALE }, "was compiled from another prompt")
            }
            // A lock that cannot be read has a finding already.
            Ok(LockState::Fresh) | Err(_) => continue,
        };
        report.add(rule, source, source["on"].line, format!("{} {fault}", file_name(lock)));
    }
    for lock in project.workflows.values().filter(|source| is_lock(&source.path)) {
        let Some(version) = ghaw::metadata(&lock.text).and_then(|metadata| metadata.compiler_version) else { continue };
        if Version::parse(version.trim_start_matches('v')).is_ok_and(|version| REVOKED.contains(&version)) {
            let line = lock.line_at(lock.text.find(ghaw::METADATA).unwrap_or(0));
            report.add(LOCK_REVOKED, lock, line, format!("gh-aw {version} compiled this lock, and has been revoked"));
        }
    }
}
