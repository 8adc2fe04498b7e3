//! The rules, a file for each family. docs/checks.md has an entry for each.

mod artifacts;
mod calls;
mod composite;
mod guards;
mod locks;
mod names;
mod opencode;
mod opencode_schema;
mod permissions;
mod reach;
mod routed;
mod skills;
mod unicode;
mod workers;

pub use unicode::is_invisible;

use super::read::{Project, SYNTAX};
use super::{Locks, Report, Rule, side_by_side};
use crate::repo::Tree;

pub const RULES: &[Rule] = &[
    SYNTAX,
    permissions::CALLER_PERMISSIONS,
    calls::CALL_TARGET,
    calls::CALL_INPUT,
    calls::CALL_SECRET,
    routed::UNKNOWN_EVENT,
    routed::WORKER_TRIGGER,
    routed::ROLE_CHECK,
    routed::SHARED_SLOT,
    reach::UNROUTED_CRON,
    reach::UNROUTED_OPTION,
    locks::LOCK_MISSING,
    locks::LOCK_STALE,
    locks::LOCK_REVOKED,
    guards::UNUSED_GUARD,
    guards::LATE_OUTPUT,
    guards::NESTED_JOB,
    artifacts::ARTIFACT_NAME,
    artifacts::ARTIFACT_SWALLOWED,
    composite::COMPOSITE_CONTEXT,
    workers::ENGINE_ARGS,
    workers::DROPPED_IMPORT_KEY,
    workers::RUNNER_MISMATCH,
    workers::GATEWAY_BLOCKED,
    names::WORKFLOW_NAME,
    names::BOT_WORKFLOW_RUN,
    skills::MISSING_SKILL,
    skills::MISSING_COMMAND,
    opencode::OPENCODE_INVALID,
    opencode::OPENCODE_DROPPED,
    unicode::HIDDEN_UNICODE,
];

/// The harness and the workflows are read side by side. Only the skills that prompts name need both.
pub(super) fn apply(tree: &Tree, locks: Locks) -> Report {
    let (announce, announced) = std::sync::mpsc::channel();
    let of_harness = move || {
        let mut report = Report::default();
        let harness = opencode::check(tree, &mut report);
        let _ = announce.send(harness.names.clone());
        skills::check_commands(&harness, &mut report);
        unicode::check_harness(tree, locks, &harness, &mut report);
        report
    };
    let families = [
        permissions::check,
        calls::check,
        routed::check,
        reach::check,
        locks::check,
        guards::check,
        artifacts::check,
        composite::check,
        workers::check,
        names::check,
        unicode::check_workers,
    ];
    let of_workflows = move || {
        let mut report = Report::default();
        let project = Project::read(tree, locks, &mut report);
        families.iter().for_each(|check| check(&project, &mut report));
        skills::check_workers(&project, &announced.recv().unwrap_or_default(), &mut report);
        report
    };
    let [mut report, rest] = side_by_side(of_workflows, of_harness);
    rest.into_findings().for_each(|finding| report.insert(finding));
    report
}
