//! Downloads of the artifact in which gh-aw hands over what the agent did.

use crate::check::read::{Node, Project, Source};
use crate::check::{Report, Rule};

pub const ARTIFACT_NAME: Rule = Rule::error(
    "artifact-name",
    "Under `workflow_call` the artifact's name has a prefix, so the download finds nothing.",
    "Download `${{ needs.activation.outputs.artifact_prefix }}agent`, in a job that has `activation` in its `needs`.",
);
pub const ARTIFACT_SWALLOWED: Rule = Rule::error(
    "artifact-swallowed",
    "Without the artifact, the steps after it apply nothing and the job is green.",
    "Remove `continue-on-error`, or test the step's `outcome` afterwards.",
);

const PREFIX: &str = "needs.activation.outputs.artifact_prefix";
const BARE_NAME: &str = "the agent's artifact is fetched by its bare name";

/// A step that downloads from this run, with the file and the steps that it is among.
struct Download<'a> {
    source: &'a Source,
    steps: &'a Node,
    step: &'a Node,
    /// Where the artifact's name is written, which can be at the step that uses an action.
    name: (&'a Source, &'a Node),
}

pub fn check(project: &Project, report: &mut Report) {
    for worker in project.workers.values() {
        let is_called = worker.source["on"].has("workflow_call");
        let own = worker.jobs().into_iter().map(|(source, job)| (source, job, job["needs"].has("activation")));
        let as_outputs = worker.output_jobs().map(|(source, job)| (source, job, true));
        for (source, job, sees_prefix) in own.chain(as_outputs) {
            check_job(project, source, job, is_called, sees_prefix, report);
        }
    }
    for router in project.routers() {
        router["jobs"].entries().iter().for_each(|job| check_job(project, router, job, true, true, report));
    }
}

fn check_job(project: &Project, source: &Source, job: &Node, is_called: bool, sees_prefix: bool, report: &mut Report) {
    for outer in job["steps"].items() {
        if is_called && outer["run"].text().replace("\\\n", " ").lines().any(fetches_bare_name) {
            report.add(ARTIFACT_NAME, source, outer["run"].line, BARE_NAME);
        }
        for download in downloads(project, source, &job["steps"], outer) {
            let (named_in, name) = download.name;
            let is_prefixed = name.text().contains(PREFIX) && name.text().ends_with("}}agent");
            if !is_prefixed && name.text() != "agent" {
                continue;
            }
            if is_called && !is_prefixed {
                report.add(ARTIFACT_NAME, named_in, name.line, BARE_NAME);
            } else if is_called && !sees_prefix {
                let message = format!("job `{}` does not need `activation`, so the prefix is empty", job.key);
                report.add(ARTIFACT_NAME, named_in, name.line, message);
            }
            for (source, steps, step) in
                [(download.source, download.steps, download.step), (source, &job["steps"], outer)]
            {
                let goes_on = step["continue-on-error"].text().trim_matches(['$', '{', '}', ' ']) == "true";
                if goes_on && !outcome_is_read(steps, step) {
                    let message = "a failed download of the agent's artifact is ignored";
                    report.add(ARTIFACT_SWALLOWED.error_if(is_called), source, step["continue-on-error"].line, message);
                }
            }
        }
    }
}

/// Reads `gh run download THIS_RUN --name agent`. Another run may be of a worker that is not called.
fn fetches_bare_name(line: &str) -> bool {
    let words: Vec<_> = line.split([' ', '=', '"', '\'', ';']).filter(|word| !word.is_empty()).collect();
    words.first() != Some(&"#")
        && words.windows(3).any(|command| command == ["gh", "run", "download"])
        && (line.contains("GITHUB_RUN_ID") || line.contains("github.run_id"))
        && words.windows(2).any(|flag| matches!(flag, ["-n" | "--name", "agent"]))
}

/// The step itself if it is a download, else those in the local action that it uses.
fn downloads<'a>(project: &'a Project, source: &'a Source, steps: &'a Node, step: &'a Node) -> Vec<Download<'a>> {
    let is_download =
        |step: &Node| step["uses"].text().starts_with("actions/download-artifact@") && !step["with"]["run-id"].exists();
    if is_download(step) {
        return vec![Download { source, steps, step, name: (source, &step["with"]["name"]) }];
    }
    let Some(action) = project.action_of(step) else { return Vec::new() };
    let steps = &action["runs"]["steps"];
    let within = steps.items().iter().filter(|inner| is_download(inner)).map(|inner| {
        let written = &inner["with"]["name"];
        let is_one_expression = written.text().starts_with("${{") && written.text().ends_with("}}");
        let name = match written.reads().concat().as_slice() {
            [context, input] if context == "inputs" && is_one_expression => match step["with"].named(input) {
                passed if passed.exists() => (source, passed),
                _ => (action, &action["inputs"].named(input)["default"]),
            },
            _ => (action, written),
        };
        Download { source: action, steps, step: inner, name }
    });
    within.collect()
}

fn outcome_is_read(steps: &Node, step: &Node) -> bool {
    let outcome = ["steps", &step["id"].text().to_lowercase(), "outcome"];
    step["id"].exists() && steps.walk().flat_map(Node::reads).any(|path| path == outcome)
}
