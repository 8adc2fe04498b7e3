//! Contexts that a composite action does not have.

use crate::check::read::Project;
use crate::check::{Report, Rule};

pub const COMPOSITE_CONTEXT: Rule = Rule::error(
    "composite-context",
    "The runner evaluates every expression in the manifest, descriptions too, and fails the job as it loads it.",
    "Take the value as an input. In a description, write the example without `${{ }}`.",
);

const ABSENT_CONTEXTS: [&str; 3] = ["needs", "jobs", "secrets"];

pub fn check(project: &Project, report: &mut Report) {
    let composites =
        project.actions.values().filter(|action| action["runs"]["using"].text().eq_ignore_ascii_case("composite"));
    for action in composites {
        for node in action.root.walk() {
            let read = node.reads_from(&ABSENT_CONTEXTS);
            for context in ABSENT_CONTEXTS {
                if let Some(path) = read.iter().find(|path| path[0] == context) {
                    let word = if path.len() > 1 && node.text().contains(&format!("{context}.")) {
                        format!("{context}.")
                    } else {
                        context.into()
                    };
                    let message = format!("a composite action has no `{context}` context");
                    report.add(COMPOSITE_CONTEXT, action, action.line_with(node, &word), message);
                }
            }
        }
    }
}
