//! What late templates know of the other files: `installed` and `engineers`.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Map, Value};

use super::Wanted;
use super::facts::{Facts, engineer_name};
use crate::error::{Problem, Result};
use crate::format::{text, yaml};

#[derive(Serialize)]
pub struct Installed<'a> {
    commands: Vec<Command<'a>>,
    skills: Vec<&'a str>,
    scripts: Vec<&'a str>,
}

#[derive(Serialize)]
struct Command<'a> {
    name: &'a str,
    description: String,
}

#[derive(Serialize)]
pub struct Engineer {
    name: String,
    description: String,
    fields: Map<String, Value>,
    body: String,
    /// It is the catalog's, because the copy on disk does not parse.
    stands_in: bool,
}

pub fn installed<'a>(wanted: &'a Wanted) -> Result<Installed<'a>> {
    let mut installed = Installed { commands: Vec::new(), skills: Vec::new(), scripts: Vec::new() };
    for (path, file) in &wanted.files {
        if let Some(name) = path.strip_prefix(".opencode/commands/").and_then(|name| name.strip_suffix(".md")) {
            let parsed = text::decode(&file.content).and_then(yaml::frontmatter);
            let (mut fields, _) = parsed.map_err(|problem| problem.in_file(format!("the catalog's {path}")))?;
            installed.commands.push(Command { name, description: take_description(&mut fields) });
        }
        installed.skills.extend(skill_name(path));
        installed.scripts.extend(text::is_script(&file.content).then_some(path.as_str()));
    }
    Ok(installed)
}

pub fn skill_name(path: &str) -> Option<&str> {
    path.strip_prefix(".agents/skills/")?.strip_suffix("/SKILL.md")?.rsplit('/').next()
}

/// The project's engineers and the catalog's. The copy on disk wins, so that an edit reaches its tiers.
pub fn engineers(wanted: &Wanted, facts: &Facts) -> Result<Vec<Engineer>> {
    let mut engineers = BTreeMap::new();
    for (path, content) in &facts.engineers {
        let Some(name) = engineer_name(path) else { continue };
        match Engineer::parse(name, content) {
            Ok(engineer) => drop(engineers.insert(name, engineer)),
            // `resolve` has to be able to run while one of ours is broken.
            Err(_) if wanted.files.contains_key(path) => {}
            Err(problem) => return Err(problem.in_file(path)),
        }
    }
    for (path, file) in &wanted.files {
        if let Some(name) = engineer_name(path).filter(|name| !engineers.contains_key(name)) {
            let parsed = Engineer::parse(name, &file.content);
            let engineer = parsed.map_err(|problem| problem.in_file(format!("the catalog's {path}")))?;
            engineers.insert(name, Engineer { stands_in: facts.engineers.contains_key(path), ..engineer });
        }
    }
    Ok(engineers.into_values().collect())
}

impl Engineer {
    fn parse(name: &str, content: &[u8]) -> Result<Self, Problem> {
        let text = text::normalize_str(text::decode(content)?);
        if let Some(problem) = text::conflict_marker(&text) {
            return Err(problem);
        }
        if text.starts_with("---") && yaml::split_frontmatter(&text).is_none() {
            return Err(Problem {
                line: 1,
                cause: "the frontmatter needs a `---` line before it and one after it".into(),
            });
        }
        let (mut fields, body) = yaml::frontmatter(&text)?;
        fields.retain(|field, _| !["name", "mode", "model"].contains(&field.as_str()));
        Ok(Self {
            name: name.into(),
            description: take_description(&mut fields),
            fields,
            body: body.into(),
            stands_in: false,
        })
    }
}

fn take_description(fields: &mut Map<String, Value>) -> String {
    fields.shift_remove("description").and_then(|value| Some(value.as_str()?.trim().to_owned())).unwrap_or_default()
}
