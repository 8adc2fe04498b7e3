//! Names what stays in the repository and still runs, or relies on something that has gone.

use serde_json::{Value, json};

use super::{LAYOUT, Takeover, harness, holds_name, older_name, shared, team_text};
use crate::error::Result;
use crate::format::yaml;
use crate::ghaw::{self, WORKFLOWS};
use crate::path::RepoPath;
use crate::run::Prepared;

pub fn report(takeover: &mut Takeover, plan: &Prepared) -> Result<()> {
    let is_installed = |path: &RepoPath| super::installs(plan, path);
    let remaining = |folder| {
        let paths = plan.tree.list(&RepoPath::fixed(folder)).unwrap_or_default().into_iter();
        paths.filter(|path| !is_installed(path))
    };
    for path in remaining(harness::PLUGINS) {
        if older_name::renamed(&path).starts_with(&format!("{}/pc-", harness::PLUGINS)) {
            takeover.needs_person(format!("{path} is named like a plugin of the Node tools, and still runs."));
        }
    }
    let workflows = remaining(WORKFLOWS).filter(|path| is_plain_workflow(path));
    let packages = ["package.json", harness::PACKAGE].map(RepoPath::fixed);
    let retired = retired_names(takeover);
    for path in workflows.chain(remaining(".husky")).chain(packages) {
        let Ok(Some(text)) = plan.tree.read_text(&path) else { continue };
        let used = Vec::from_iter(retired.iter().map(String::as_str).filter(|name| holds_name(&text, name)));
        if !used.is_empty() {
            let used = used.join(", ");
            takeover.needs_person(format!("{path} relies on {used}, which is gone or takes other inputs now."));
        }
        let is_scheduled = || yaml::parse(&text).is_ok_and(|workflow| workflow["on"]["schedule"].is_array());
        if super::workflows::is_marked(&plan.tree, &path) && is_scheduled() {
            takeover.needs_person(format!("{path} is from the Node tools, and still runs on its schedule."));
        }
    }
    report_shadowed_servers(takeover, plan)?;
    report_ci_config(takeover);
    Ok(())
}

/// Their workers' OpenCode config has no `Managed by` comment, so a team may have added to it.
fn report_ci_config(takeover: &mut Takeover) {
    let path = &LAYOUT.ci_config;
    let Some(config) = shared::read_config(takeover.tree, path).ok().filter(|_| takeover.removes(path)) else { return };
    let is_filled = |value: &Value| ![Value::Null, json!({}), json!([])].contains(value);
    let keys = LAYOUT.ci_config_keys.iter().filter(|key| is_filled(&config[key]));
    let mut lost = Vec::from_iter(keys.map(|key| format!("`{key}`")));
    lost.extend(team_text::takes_a_tool_away(&config).then(|| "its permission rules".to_owned()));
    if !lost.is_empty() {
        let lost = lost.join(", ");
        takeover.needs_person(format!("Not carried over from {path}: {lost}. Add what is yours to the new file."));
    }
}

fn report_shadowed_servers(takeover: &mut Takeover, plan: &Prepared) -> Result<()> {
    for path in &LAYOUT.configs {
        let config = shared::read_config(&plan.tree, path)?;
        let servers = config["mcp"]["servers"].as_object().into_iter().flatten();
        for (name, _) in servers.filter(|(name, _)| config["mcp"].get(name).is_some()) {
            takeover.needs_person(format!(
                "{path} has `mcp.servers.{name}`, so OpenCode 2 ignores `mcp.{name}`, with its version and its \
                 environment. Keep one of the two."
            ));
        }
    }
    Ok(())
}

pub fn is_plain_workflow(path: &str) -> bool {
    (path.ends_with(".yml") || path.ends_with(".yaml")) && ghaw::source_of(path).is_none()
}

/// The names by which a workflow or a script calls what is taken over.
fn retired_names(takeover: &Takeover) -> Vec<String> {
    let file_name = |path: &str| path.rsplit('/').next().unwrap_or(path).to_owned();
    let entry_points = LAYOUT.entry_points.iter().filter(|path| takeover.removes(path));
    let workers = takeover.staged.keys().filter(|path| takeover.removes(path) && super::workflows::is_worker(path));
    let locks = workers.filter_map(|worker| ghaw::lock_of(worker));
    entry_points.cloned().chain(locks).map(|path| file_name(&path)).collect()
}
