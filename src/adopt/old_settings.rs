//! Carries version 2 of `.opencode/harness.json` over, keeping its comments and unknown keys.

use std::path::Path;

use serde_json::Value;

use super::{LAYOUT, Takeover, shared};
use crate::error::{Error, Problem, Result};
use crate::format::json;
use crate::format::json_edit::{Document, Key, identity};
use crate::path::with_slashes;
use crate::repo::Tree;
use crate::run::{Edit, Notice};
use crate::settings::{self, SettingsFile, spec};

pub struct OldSettings {
    text: String,
    json: Value,
}

impl OldSettings {
    pub fn platform(&self) -> &Value {
        &self.json["platform"]["repo"]
    }
}

pub fn read(tree: &Tree) -> Result<Option<OldSettings>> {
    let Some(text) = tree.read_text(&SettingsFile::path())? else { return Ok(None) };
    let json = json::parse(&text).map_err(in_settings)?;
    Ok(json["version"]
        .as_u64()
        .is_some_and(|version| version < settings::VERSION)
        .then_some(OldSettings { text, json }))
}

/// Stages the settings in today's version, and gives the edits for values that changed their form.
pub fn carry(takeover: &mut Takeover, old: Option<&OldSettings>) -> Result<Vec<Edit>> {
    let Some(OldSettings { text, json }) = old else {
        takeover.staged.insert(SettingsFile::path(), Some(SettingsFile::with_defaults()?.text.into()));
        // Only their workflows are here, and those work on GitHub's issues and pull requests.
        return Ok(vec![Edit::set(settings::BACKLOG, "github"), Edit::set(settings::REPO, "github")]);
    };
    takeover.staged.insert(SettingsFile::path(), Some(upgraded(text).map_err(in_settings)?.into()));

    let mut edits = Vec::new();
    if let Some(on) = json["tools"]["simpleEnglish"].as_bool() {
        edits.push(Edit::set("tools.caveman", on));
    }
    let plugins = LAYOUT.configs.iter().map(|config| shared::plugins_in(takeover.tree, config));
    let plugins = plugins.collect::<Result<Vec<_>>>()?.concat();
    if json["platform"]["backlog"] == "browser" || plugins.iter().any(|name| identity(name) == LAYOUT.browser_plugin) {
        edits.push(Edit::set("tools.browser", true));
    }

    let (root, mode) = (takeover.tree.root(), json["source"]["mode"].as_str().unwrap_or_default());
    let mut roots = Vec::new();
    for old in json["source"]["roots"].as_array().into_iter().flatten().filter_map(Value::as_str) {
        let relative = relative_root(old, mode, root);
        if !root.join(&relative).is_dir() {
            let text = format!(
                "The source root {relative} is not in this checkout; `inspan config set source.roots` changes it."
            );
            takeover.notices.push(Notice::info(text));
        }
        if !roots.contains(&relative) {
            roots.push(relative);
        }
    }
    edits.push(Edit::set(settings::SOURCE_ROOTS, if roots.is_empty() { vec![".".into()] } else { roots }));
    Ok(edits)
}

/// The two Node tools shared no settings, so workers can stand beside another platform. The catalog would refuse that
/// too, but with commands that work only after adopting.
pub fn require_github(platform: Option<&Value>, given: &[Edit]) -> Result<()> {
    let is_given = given.iter().any(|edit| edit.key() == Some(settings::REPO));
    if is_given
        || platform.is_none_or(|platform| platform.as_str().is_some_and(|name| name.eq_ignore_ascii_case("github")))
    {
        return Ok(());
    }
    let cause = format!("the workers run on GitHub Actions, and {} is not github", settings::REPO);
    Err(Error::new(cause, format!("pass `--set {}=github`", settings::REPO)))
}

fn upgraded(text: &str) -> Result<String, Problem> {
    let mut document = Document::new(text);
    document.set(&Key::dotted("version"), &settings::VERSION.into())?;
    LAYOUT.old_settings.iter().try_for_each(|key| document.remove(&Key::dotted(key)))?;
    for (key, spec) in spec::core().into_iter().filter(|(_, spec)| !spec.default.is_null()) {
        if document.get(&Key::dotted(key))?.is_none() {
            document.set(&Key::dotted(key), &spec.default)?;
        }
    }
    Ok(document.text)
}

/// `old` is a path on the installer's machine, where this repository may have been anywhere.
fn relative_root(old: &str, mode: &str, root: &Path) -> String {
    let old = old.replace('\\', "/");
    if !old.is_empty() && !old.starts_with('/') && old.get(1..2) != Some(":") {
        return old;
    }
    let names: Vec<_> = old.split('/').filter(|name| !name.is_empty()).collect();
    let inside = dunce::canonicalize(&old).ok().and_then(|real| Some(with_slashes(real.strip_prefix(root).ok()?)));
    let relative = inside.unwrap_or_else(|| match (mode, names.last()) {
        ("parent-selected", Some(&name)) if root.file_name() != Some(name.as_ref()) => format!("../{name}"),
        ("children-selected", Some(&name)) => {
            let mut endings = (0..names.len()).map(|skipped| names[skipped..].join("/"));
            endings.find(|ending| !ending.contains(':') && root.join(ending).is_dir()).unwrap_or(name.into())
        }
        _ => String::new(),
    });
    if relative.is_empty() { ".".into() } else { relative }
}

fn in_settings(problem: Problem) -> Error {
    problem.in_file(settings::PATH)
}
