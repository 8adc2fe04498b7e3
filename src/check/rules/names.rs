//! Workflows that listen for other workflows.

use std::collections::BTreeMap;

use crate::check::read::{Node, Project, Source, events, file_name, is_router, listed};
use crate::check::{Report, Rule};
use crate::format::expression::strings;

pub const WORKFLOW_NAME: Rule = Rule::error(
    "workflow-name",
    "It never matches, and nothing says so.",
    "Use the `name` of that workflow, which is not the name of its file.",
);
pub const BOT_WORKFLOW_RUN: Rule = Rule::error(
    "bot-workflow-run",
    "For a pull request made with `GITHUB_TOKEN` the event does not come, though it does in every manual test.",
    "Let the last job of CI report by `workflow_dispatch`, under `if: always()`.",
)
.as_warning();

/// How the names start of the workflows that GitHub runs without a file.
const BUILT_IN: [&str; 8] = [
    "automatic dependency",
    "code quality",
    "codeql",
    "copilot",
    "dependabot",
    "dependency graph",
    "pages",
    "running copilot",
];
/// Environment variables by which a worker is told the name of CI.
const CI_VARIABLES: &str = "CI_NAME CI_WORKFLOW_NAME";
/// How much of one script is searched for names.
const MAX_NAMES: usize = 50;

/// Workflows by their lowercase name.
type Names<'a> = BTreeMap<String, &'a Source>;

pub fn check(project: &Project, report: &mut Report) {
    let mut names = Names::new();
    for workflow in project.workflows.values() {
        let name = Some(workflow["name"].text()).filter(|name| !name.is_empty()).unwrap_or(&workflow.path);
        names.insert(name.to_lowercase(), workflow);
    }
    for worker in project.workers.values() {
        names.extend(names_of_worker(&worker.source).into_iter().map(|name| (name.to_lowercase(), &*worker.source)));
    }
    // A file that does not parse may have any name.
    let all_known = project.workflows.values().chain(project.markdown.values()).all(|source| source.problem.is_none());
    let is_unknown = |name: &str| {
        let name = name.trim().to_lowercase();
        let is_pattern = name.contains(['*', '?', '+', '[', '!', '\\', '$']);
        all_known && !is_pattern && !names.contains_key(&name) && !BUILT_IN.iter().any(|start| name.starts_with(start))
    };
    for source in project.authored() {
        let mut unknown = |rule, line, name: &str| report.add(rule, source, line, none_named(name));
        for item in source["on"]["workflow_run"]["workflows"].items().iter().filter(|item| is_unknown(item.text())) {
            unknown(WORKFLOW_NAME, item.line, item.text());
        }
        for node in source.root.walk().filter(|node| node.text().contains("workflow") || node.text().contains("gh run"))
        {
            for name in compared_names(node.text()).take(MAX_NAMES).filter(|name| is_unknown(name)) {
                unknown(WORKFLOW_NAME, source.line_with(node, name), name);
            }
            let is_file = |name: &str| {
                project.workflows.keys().chain(project.workers.keys()).any(|path| file_name(path) == file_name(name))
            };
            let in_script = node.text().lines().filter(|_| node.key == "run").filter_map(name_in_command);
            for name in in_script.take(MAX_NAMES).filter(|name| is_unknown(name) && !is_file(name)) {
                // The script may work on another repository, which only its environment says.
                unknown(WORKFLOW_NAME.error_if(is_router(source)), source.line_with(node, name), name);
            }
        }
        bot_workflow_run(source, &names, report);
    }
    // Until some CI reports to the router, the name may be that of a workflow which is still to come.
    if project.routers().any(|router| project.plain_workflows().any(|workflow| reports_to(workflow, router))) {
        for worker in project.workers.values().filter(|worker| worker.is_routed) {
            let variables = worker.source.root.walk().filter(|node| node.key == "env").flat_map(Node::entries);
            let named = variables.filter(|variable| listed(CI_VARIABLES, &variable.key) && !variable.text().is_empty());
            for variable in named.filter(|variable| is_unknown(variable.text())) {
                report.add(WORKFLOW_NAME, &worker.source, variable.line, none_named(variable.text()));
            }
        }
    }
}

fn none_named(name: &str) -> String {
    format!("no workflow is named `{name}`")
}

fn runs_on_pulls(workflow: &Source) -> bool {
    events(workflow).any(|(event, _)| listed("pull_request pull_request_target", event))
}

fn reports_to(workflow: &Source, router: &Source) -> bool {
    let names_router = |node: &Node| node.key == "run" && node.text().contains(file_name(&router.path));
    workflow.path != router.path && runs_on_pulls(workflow) && workflow.root.walk().any(names_router)
}

/// Without a `name`, compilers have used the first heading and the file's name in title case.
fn names_of_worker(source: &Source) -> Vec<String> {
    if source["name"].exists() {
        return vec![source["name"].text().into()];
    }
    let heading = source.prose().flat_map(|(_, piece)| piece.lines()).find_map(|line| line.strip_prefix("# "));
    let stem = file_name(&source.path).trim_end_matches(".md");
    heading
        .map(|heading| heading.trim().to_owned())
        .into_iter()
        .chain([stem.replace(['-', '_'], " "), stem.into()])
        .collect()
}

/// The names that an expression compares the finished workflow's with.
fn compared_names(text: &str) -> impl Iterator<Item = &str> {
    text.split("github.event.workflow_run.name").skip(1).filter_map(|after| {
        let compared = after.trim_start().strip_prefix("==")?.trim_start();
        strings(compared)
            .next()
            .filter(|name| compared.starts_with('\'') && !compared[name.len() + 1..].starts_with("''"))
    })
}

/// The workflow of this repository that a line of shell starts, or whose runs it picks out.
fn name_in_command(line: &str) -> Option<&str> {
    let after = |marker: &str| line.split_once(marker).map(|(_, rest)| rest);
    let is_elsewhere = after("--repo")
        .or(after(" -R "))
        .or(after("repos/"))
        .is_some_and(|rest| !rest.trim_start_matches([' ', '=', '"', '\'']).starts_with(['$', '{']));
    if is_elsewhere || line.trim_start().starts_with('#') || line.trim_start().starts_with("echo") {
        return None;
    }
    let in_list = after("gh run list").and_then(|_| after("--workflow").or(after(" -w ")));
    let in_filter = after(".workflowName ==").or(after("workflow_runs").and_then(|_| after("(.name ==")));
    let rest = after("gh workflow run ").or(in_list).or(in_filter)?.trim_start_matches([' ', '=']);
    let name = match rest.chars().next()? {
        quote @ ('"' | '\'') => rest[1..].split(quote).next()?,
        _ => rest.split([' ', ')', ';', '|', '`']).next()?,
    };
    Some(name).filter(|name| name.starts_with(char::is_alphabetic))
}

fn bot_workflow_run(source: &Source, names: &Names, report: &mut Report) {
    let trigger = &source["on"]["workflow_run"];
    let is_ci = |item: &Node| names.get(&item.text().to_lowercase()).is_some_and(|watched| runs_on_pulls(watched));
    let fixed_branches =
        trigger["branches"].exists() && !trigger["branches"].walk().any(|branch| branch.text().contains('*'));
    if fixed_branches || !trigger["workflows"].items().iter().any(is_ci) {
        return;
    }
    // Dependabot and Renovate push with tokens of their own.
    let waits_for_bot = |condition: &str| {
        let condition = condition.to_lowercase();
        let names_bot = strings(&condition).any(|text| listed("bot [bot] github-actions[bot]", text));
        names_bot && !condition.contains('!')
    };
    if is_router(source) || source.root.walk().any(|node| node.key == "if" && waits_for_bot(node.text())) {
        report.add(
            BOT_WORKFLOW_RUN,
            source,
            trigger.line,
            "`workflow_run` is relied on for the CI of a bot's pull requests",
        );
    }
}
