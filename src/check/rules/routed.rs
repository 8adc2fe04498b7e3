//! What a worker needs in order to work behind a router.

use crate::check::read::{GITHUB_EVENTS, Node, Project, Source, Worker, events, file_name, listed, routes};
use crate::check::{Report, Rule};

pub const UNKNOWN_EVENT: Rule = Rule::error(
    "unknown-event",
    "GitHub rejects the router, so no event reaches any route.",
    "Name one of GitHub's events, such as `issues` or `issue_comment`.",
);
const UNKNOWN_TYPE: Rule = Rule {
    effect: "No such event ever comes, so its route never runs.",
    fix: "Spell it as GitHub does.",
    ..UNKNOWN_EVENT
};
pub const WORKER_TRIGGER: Rule = Rule::error(
    "worker-trigger",
    "The event starts this worker directly, past the router's checks and its lock, and may start it twice.",
    "Leave only `workflow_call` here, and give the trigger to the router.",
);
pub const UNROUTED_WORKER: Rule = Rule::error(
    "unrouted-worker",
    "No event starts it, unless another repository calls it.",
    "Add a job that calls it to the router, or remove the worker.",
)
.as_warning();
pub const ROLE_CHECK: Rule = Rule::error(
    "role-check",
    "When a bot or someone without write access caused the event, every job is skipped and the run is green.",
    "List your bot under `on.bots`, or set `on.roles: all` if the router checks the sender.",
);
pub const SHARED_SLOT: Rule = Rule::error(
    "shared-slot",
    "Every issue waits for the run before it, however unrelated they are.",
    "Put the input into `concurrency.job-discriminator`, and into `concurrency.group` if there is one.",
)
.as_warning();

/// Of all events together. GitHub adds to them, so only a near miss of one is a finding.
const ACTIVITY_TYPES: &str = "answered assigned closed completed converted_to_draft created deleted demilestoned dequeued \
    dismissed edited enqueued labeled locked milestoned moved opened pinned prereleased published ready_for_review \
    released reopened requested rerequested review_requested started submitted synchronize transferred typed unanswered \
    unassigned unlabeled unlocked unpinned unpublished untyped updated";

pub fn check(project: &Project, report: &mut Report) {
    unrouted_workers(project, report);
    for router in project.routers() {
        for (event, node) in router["on"].names().filter(|(event, _)| !listed(GITHUB_EVENTS, event)) {
            report.add(UNKNOWN_EVENT, router, node.line, format!("GitHub has no event `{event}`"));
        }
        misspelled_types(router, report);
        for (job, lock) in routes(router) {
            let worker = project.workers.get(&lock);
            let source = worker.map(|worker| &worker.source).or(project.workflows.get(&lock));
            // One that cannot be called at all has a finding at the call.
            let Some(source) = source.filter(|source| source["on"].has("workflow_call")) else { continue };
            for (event, node) in events(source).filter(|(event, _)| *event != "workflow_call") {
                let message = format!("a router calls this worker, which also has the trigger `{event}`");
                report.add(WORKER_TRIGGER, source, node.line, message);
            }
            if let Some(worker) = worker {
                role_check(router, worker, report);
                shared_slot(job, worker, report);
            }
        }
    }
}

fn misspelled_types(router: &Source, report: &mut Report) {
    let events = router["on"].entries().iter().filter(|event| event.key != "repository_dispatch");
    for kind in events.flat_map(|event| event["types"].items()).filter(|kind| !listed(ACTIVITY_TYPES, kind.text())) {
        let is_near =
            |known: &&str| known.len().abs_diff(kind.text().len()) < 2 && strsim::osa_distance(known, kind.text()) == 1;
        if let Some(known) = ACTIVITY_TYPES.split(' ').find(is_near) {
            report.add(UNKNOWN_TYPE, router, kind.line, format!("GitHub calls it `{known}`, not `{}`", kind.text()));
        }
    }
}

fn unrouted_workers(project: &Project, report: &mut Report) {
    // A file that does not parse, or a call that misses its target, may be meant for the worker.
    let calls_nothing = |router| routes(router).any(|(_, lock)| !project.workers.contains_key(&lock));
    if project.routers().next().is_none()
        || project.routers().any(calls_nothing)
        || project.authored().any(|source| source.problem.is_some())
    {
        return;
    }
    for worker in project.workers.values().filter(|worker| !worker.is_routed) {
        let source = &*worker.source;
        let name = file_name(&source.path).trim_end_matches(".md");
        let is_output =
            |other: &Worker| other.setting("safe-outputs").1["call-workflow"].walk().any(|node| node.text() == name);
        if events(source).all(|(event, _)| event == "workflow_call") && !project.workers.values().any(is_output) {
            report.add(
                UNROUTED_WORKER,
                source,
                source["on"].line,
                "the worker can only be called, and no router calls it",
            );
        }
    }
}

fn role_check(router: &Source, worker: &Worker, report: &mut Report) {
    let source = &*worker.source;
    let roles = source["on"]["roles"].or(&source["roles"]);
    let admits_bot = worker.parts().any(|part| !part["on"]["bots"].or(&part["bots"]).items().is_empty());
    let only_writers_act = events(router).all(|(event, _)| listed("schedule push", event));
    if !roles.has("all") && !admits_bot && !only_writers_act {
        let message = "gh-aw checks the role of whoever caused the router's event, and this worker admits no bot";
        report.add(ROLE_CHECK, source, roles.or(&source["on"]).line, message);
    }
}

fn shared_slot(call: &Node, worker: &Worker, report: &mut Report) {
    let source = &*worker.source;
    let names_subject = |input: &&Node| {
        input.key.to_lowercase().split(['-', '_']).any(|word| listed("issue pr number item discussion", word))
    };
    let Some(input) = source["on"]["workflow_call"]["inputs"].entries().iter().find(names_subject) else { return };
    let is_fixed = |concurrency: &Node| {
        let group = concurrency["group"].or(concurrency);
        !group.text().is_empty() && !varies(group)
    };
    // A fixed group on the call is a choice to run one at a time.
    if is_fixed(&call["concurrency"]) {
        return;
    }
    let own = &source["engine"]["concurrency"];
    let is_split =
        varies(own["group"].or(own)) || worker.parts().any(|part| varies(&part["concurrency"]["job-discriminator"]));
    if !is_split || is_fixed(&source["concurrency"]) {
        let message = format!("the worker has one concurrency slot for every `{}`", input.key);
        report.add(SHARED_SLOT, source, source["concurrency"].or(input).line, message);
    }
}

/// Whether a group's name differs between two issues.
fn varies(group: &Node) -> bool {
    let is_constant = |path: &Vec<String>| {
        path[0] == "github" && path.get(1).is_some_and(|name| listed("workflow repository ref ref_name", name))
    };
    !group.reads().iter().all(is_constant)
}
