//! Turns the values in the old workers' frontmatter into settings.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{LAYOUT, Takeover};
use crate::catalog::{self, Catalog};
use crate::error::{Error, Problem, Result};
use crate::format::yaml;
use crate::path::RepoPath;
use crate::repo::Tree;
use crate::run::{Edit, Notice};
use crate::settings::spec::{Spec, Type};
use crate::settings::{GATEWAY, WORKFLOW_MODEL};

/// Each value that is not chosen yet.
pub fn carry(
    takeover: &mut Takeover,
    workers: &BTreeMap<String, RepoPath>,
    catalog: &Catalog,
    is_chosen: impl Fn(&str) -> bool,
) -> Result<Vec<Edit>> {
    if workers.is_empty() {
        return Ok(Vec::new());
    }
    let headers = workers.values().map(|path| frontmatter(takeover.tree, path)).collect::<Result<Vec<_>>>()?;
    let specs = catalog::specs(&catalog.items()?);
    let mut edits = Vec::new();
    for (key, places) in &LAYOUT.worker_values {
        let Some(spec) = specs.get(key.as_str()).filter(|_| !is_chosen(key)) else { continue };
        let choose = format!("choose one with `--set {key}=VALUE`");
        let mut routes_by_value = BTreeMap::<String, Vec<&str>>::new();
        for ((route, path), header) in workers.iter().zip(&headers) {
            let Some(found) = places.iter().find_map(|place| header.pointer(place)) else { continue };
            // The value is not repeated, since a refused URL may hold a credential.
            let unfit = |expected| Error::new(format!("{path}: its value for `{key}` must be {expected}"), &choose);
            let value = as_setting(key, spec, found).map_err(unfit)?;
            if !value.is_empty() {
                routes_by_value.entry(value).or_default().push(route);
            }
        }
        let Some((commonest, _)) = routes_by_value.iter().max_by_key(|(_, routes)| routes.len()) else { continue };
        let each = || routes_by_value.iter().map(|(value, routes)| (value, routes.join(", ")));
        let all = each().map(|(value, routes)| format!("`{value}` ({routes})")).collect::<Vec<_>>().join(", ");
        let value = match spec.kind {
            _ if routes_by_value.len() == 1 => commonest.clone(),
            Type::Text => {
                each().map(|(text, routes)| format!("For {routes}:\n{text}")).collect::<Vec<_>>().join("\n\n")
            }
            // It receives a key and the code, so nobody but a person picks it.
            _ if key == GATEWAY => return Err(Error::new(format!("the workers differ in `{key}`: {all}"), choose)),
            _ => {
                takeover
                    .notices
                    .push(Notice::info(format!("The workers differ in `{key}`: {all}. It is now `{commonest}`.")));
                commonest.clone()
            }
        };
        edits.push(Edit::set(key, value));
    }
    Ok(edits)
}

fn frontmatter(tree: &Tree, path: &RepoPath) -> Result<Value> {
    let text = tree.read_text(path)?.unwrap_or_default();
    // Their comment may stand above it.
    let above = text.lines().take(4).position(|line| line.trim_end().ends_with("---")).unwrap_or_default();
    let below: String = text.split_inclusive('\n').skip(above).collect();
    let in_file = |problem: Problem| Problem { line: problem.line + above, ..problem }.in_file(path);
    Ok(yaml::frontmatter(&below).map_err(in_file)?.0.into())
}

/// The text for the setting, or what the value would have to be.
fn as_setting(key: &str, spec: &Spec, found: &Value) -> Result<String, String> {
    let text = match found {
        Value::Null => "",
        Value::Array(labels) if labels.len() == 1 => labels[0].as_str().ok_or("a string")?,
        other => other.as_str().ok_or("a single string")?,
    };
    let text = match spec.kind {
        Type::Line => as_one_command(text).ok_or("commands that can be joined with `&&`")?,
        // Before the slash stands the protocol, which the new workers add themselves.
        _ if key == WORKFLOW_MODEL => text.split_once('/').map_or(text, |(_, id)| id).trim().to_owned(),
        _ => text.trim().to_owned(),
    };
    if !text.is_empty() {
        spec.check(&text.as_str().into())?;
    }
    Ok(text)
}

/// None for a script whose meaning rests on its line breaks.
fn as_one_command(script: &str) -> Option<String> {
    let script = script.replace("\\\n", " ");
    let lines: Vec<_> =
        script.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
    if lines.len() < 2 {
        return Some(lines.concat());
    }
    let mut commands = Vec::<String>::new();
    for line in lines {
        let first = line.split([' ', ';']).next().unwrap_or_default();
        if ["fi", "done", "esac", "}", ")"].contains(&first) || line.contains(" #") || line.contains("<<") {
            return None;
        }
        match commands.last_mut().filter(|command| command.ends_with(['&', '|'])) {
            Some(command) => *command += &format!(" {line}"),
            None => commands.push(line.into()),
        }
    }
    Some(commands.iter().map(|command| grouped(command)).collect::<Vec<_>>().join(" && "))
}

/// Unless it is grouped, `b || true` after `a &&` would hide a failure of `a`. So would `b; c` and `b & c`.
fn grouped(command: &str) -> String {
    let command = command.strip_suffix(';').filter(|rest| !rest.ends_with('\\')).unwrap_or(command);
    let is_list = ["||", ";", " & "].iter().any(|operator| command.contains(operator));
    if is_list { format!("{{ {command}; }}") } else { command.into() }
}
