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
use super::{Report, Rule};

pub const RULES: &[Rule] = &[
    SYNTAX,
    permissions::CALLER_PERMISSIONS,
    calls::CALL_TARGET,
    calls::CALL_INPUT,
    calls::CALL_SECRET,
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

pub(super) fn apply(project: &Project, report: &mut Report) {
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
    ];
    families.iter().for_each(|check| check(project, report));
    let harness = opencode::check(project, report);
    skills::check(project, &harness, report);
    unicode::check(project, &harness, report);
}
