//! Takes the old harness's parts out of files that belong to the project.

use std::ops::Range;

use serde_json::Value;

use super::{LAYOUT, Takeover};
use crate::error::{Problem, Result};
use crate::format::json;
use crate::format::json_edit::{Document, Key, identity};
use crate::format::text::BOM;
use crate::path::RepoPath;
use crate::repo::Tree;

const OPENING: &str = "<!-- PC-";
const START: &str = "-START -->";

pub fn clean(takeover: &mut Takeover) -> Result<()> {
    let agents = RepoPath::fixed("AGENTS.md");
    if rewrite(takeover, &agents, without_regions)? {
        takeover.unverified.insert(agents);
    }
    rewrite(takeover, &RepoPath::fixed(".opencode/.gitignore"), |text| {
        let is_theirs =
            |line: &str| LAYOUT.ignore_lines.iter().any(|theirs| theirs == line.trim().trim_start_matches('/'));
        Ok(text.split_inclusive('\n').filter(|line| !is_theirs(line)).collect())
    })?;
    for config in &LAYOUT.configs {
        let mut gone = plugins_in(takeover.tree, config)?;
        let folder = config.folders().next().map_or(String::new(), |folder| format!("{folder}/"));
        gone.retain(|plugin| takeover.removes(&format!("{folder}{}", plugin.trim_start_matches("./"))));
        rewrite(takeover, config, |text| without_plugins(text, &gone))?;
    }
    Ok(())
}

/// Stages `change` of a file's text, and says whether it made a difference. A file left blank goes.
pub fn rewrite(
    takeover: &mut Takeover,
    path: &RepoPath,
    change: impl FnOnce(&str) -> Result<String, Problem>,
) -> Result<bool> {
    let Some(old) = takeover.tree.read_text(path)? else { return Ok(false) };
    let new = change(&old).map_err(|problem| problem.in_file(path))?;
    let (differs, stays) = (new != old, takeover.tree.is_link(path) || !new.trim_start_matches(BOM).trim().is_empty());
    if differs {
        takeover.staged.insert(path.clone(), stays.then(|| new.into_bytes()));
    }
    Ok(differs)
}

pub fn plugins_in(tree: &Tree, config: &RepoPath) -> Result<Vec<String>> {
    let text = tree.read_text(config)?.unwrap_or_default();
    let config = json::parse(&text).map_err(|problem| problem.in_file(config))?;
    Ok(config["plugin"].as_array().into_iter().flatten().filter_map(Value::as_str).map(String::from).collect())
}

pub fn has_region(text: &str) -> bool {
    first_region(text) != Ok(None)
}

fn without_regions(text: &str) -> Result<String, Problem> {
    let (mut kept, mut rest) = (String::new(), text);
    let in_whole_text = |rest: &str, problem: Problem| Problem {
        line: problem.line + text[..text.len() - rest.len()].matches('\n').count(),
        ..problem
    };
    while let Some(region) = first_region(rest).map_err(|problem| in_whole_text(rest, problem))? {
        kept += &rest[..region.start];
        rest = &rest[region.end..];
        if kept.trim_start_matches(BOM).is_empty() || kept.ends_with('\n') {
            rest = rest.strip_prefix("\r\n").or(rest.strip_prefix('\n')).unwrap_or(rest);
        }
    }
    Ok(kept + rest)
}

/// From a `<!-- PC-NAME-START -->` through its `<!-- PC-NAME-END -->`.
fn first_region(text: &str) -> Result<Option<Range<usize>>, Problem> {
    for (start, _) in text.match_indices(OPENING) {
        let marker = text[start..].split_inclusive('>').next().unwrap_or_default();
        // In backticks it is the project's text about a marker.
        let Some(name) = marker.strip_suffix(START).filter(|_| !text[..start].ends_with('`')) else { continue };
        let (closing, inside) = (format!("{name}-END -->"), start + marker.len());
        let length = text[inside..].find(&closing).filter(|length| !text[inside..inside + length].contains(marker));
        let length = length.ok_or_else(|| Problem::at(text, start, format!("`{marker}` has no `{closing}`")))?;
        return Ok(Some(start..inside + length + closing.len()));
    }
    Ok(None)
}

/// Blank if the file was there only to load those plugins.
fn without_plugins(text: &str, gone: &[String]) -> Result<String, Problem> {
    let mut document = Document::new(text);
    if gone.is_empty() {
        return Ok(document.text);
    }
    let list = Key::dotted("plugin");
    gone.iter()
        .try_for_each(|plugin| document.remove(&Key { element: Some(identity(plugin).into()), ..list.clone() }))?;
    document.made.insert(list.at);
    document.prune(|_| false)?;
    let mut rest = Document::new(&document.text);
    rest.remove(&Key::dotted("$schema"))?;
    let is_empty = rest.text.trim_start_matches(BOM).chars().all(|c| c.is_whitespace() || "{}".contains(c));
    Ok(if is_empty { String::new() } else { document.text })
}
