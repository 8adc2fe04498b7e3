//! Tells the old harness's files from the project's, by its manifest where there is one.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{LAYOUT, Takeover, holds_name, listed, shared};
use crate::error::{Error, Result};
use crate::format::{json, text};
use crate::path::{RepoPath, is_within};
use crate::run::Notice;

const MANIFEST: &str = ".opencode/harness-managed.json";
const SKILLS: &str = ".agents/skills";
const PLUGINS: &str = ".opencode/plugins";
const PACKAGE: &str = ".opencode/package.json";
/// Their manifest is believed only here, since it can also list files that they share with the project.
const FOLDERS: [&str; 5] = [SKILLS, ".opencode/agents", ".opencode/commands", PLUGINS, ".opencode/tui"];
/// Code here may need what `PACKAGE` lists.
const CODE_FOLDERS: [&str; 5] = [".opencode/plugin", PLUGINS, ".opencode/tool", ".opencode/tools", ".opencode/tui"];

#[derive(Deserialize)]
struct Manifest {
    /// The SHA-256 of each.
    files: BTreeMap<String, String>,
}

pub fn take(takeover: &mut Takeover) -> Result<()> {
    let manifest = Manifest::read(takeover)?;
    let tree = takeover.tree;
    let is_untouched = |path: &RepoPath| match manifest.as_ref().and_then(|manifest| manifest.files.get(path.as_str()))
    {
        Some(hash) => Ok(tree.read(path)?.map(|content| has_hash(&content, hash))),
        None => Ok::<_, Error>(None),
    };
    let mut edited = Vec::new();
    for folder in FOLDERS {
        for path in takeover.files_in(&RepoPath::fixed(folder))? {
            let skill = skill_of(&path);
            if skill.is_some_and(|(name, _)| LAYOUT.project_skills.iter().any(|own| own == name)) {
                continue;
            }
            // An edited skill stays, and needs the files that it refers to.
            if let Some((name, _)) = skill.filter(|(_, file)| *file != "SKILL.md")
                && is_untouched(&RepoPath::new(format!("{SKILLS}/{name}/SKILL.md"))?)? == Some(false)
            {
                continue;
            }
            // Their manifest lists all that they put beside a SKILL.md, but for files with marker regions.
            // Without it, a file that its skill never names is taken for the project's.
            let text_of = |path: &str| {
                RepoPath::new(path).and_then(|path| tree.read_text(&path)).ok().flatten().unwrap_or_default()
            };
            let is_addition = || {
                skill.is_some_and(|(name, file)| {
                    file != "SKILL.md"
                        && !shared::has_region(&text_of(&path))
                        && (manifest.is_some() || !holds_name(&text_of(&format!("{SKILLS}/{name}/SKILL.md")), file))
                })
            };
            match is_untouched(&path)? {
                Some(true) => takeover.remove(&path),
                Some(false) => edited.push(path),
                None if has_their_name(&path) && !is_addition() => takeover.remove_unverified(&path),
                None => {}
            }
        }
    }
    for path in &LAYOUT.documents {
        let is_placeholder = |content: &[u8]| text::normalize(content).starts_with(LAYOUT.placeholder.as_bytes());
        if takeover.is_file(path)
            && is_untouched(path)? == Some(true)
            && is_placeholder(&tree.read(path)?.unwrap_or_default())
        {
            takeover.remove(path);
        }
    }
    let package = RepoPath::fixed(PACKAGE);
    if takeover.is_file(&package) && !code_remains(takeover)? {
        match is_untouched(&package)? {
            Some(true) => takeover.remove(&package),
            Some(false) => edited.push(package),
            None => takeover.remove_unverified(&package),
        }
    }
    LAYOUT.records.iter().for_each(|path| takeover.remove(path));
    takeover.notices.extend(notices_for(&edited));
    Ok(())
}

impl Manifest {
    fn read(takeover: &Takeover) -> Result<Option<Self>> {
        let Some(text) = takeover.tree.read_text(&RepoPath::fixed(MANIFEST))? else { return Ok(None) };
        let Self { files } = json::parse_as(&text).map_err(|problem| Error {
            hint: "fix it, or delete it: adopt then lists the files that it will replace".into(),
            ..problem.in_file(MANIFEST)
        })?;
        Ok(Some(Self { files: files.into_iter().map(|(path, hash)| (path.replace('\\', "/"), hash)).collect() }))
    }
}

/// They hash raw bytes, and git may have changed the line endings since.
fn has_hash(content: &[u8], hash: &str) -> bool {
    let plain = text::normalize(content);
    [content, &plain, &text::styled_like(&plain, b"\r\n")]
        .iter()
        .any(|form| text::sha256(form).eq_ignore_ascii_case(hash))
}

/// The skill's name, and the file's path inside it.
fn skill_of(path: &str) -> Option<(&str, &str)> {
    path.strip_prefix(SKILLS)?.strip_prefix('/')?.split_once('/')
}

fn has_their_name(path: &RepoPath) -> bool {
    let is_command = |name: Option<&str>| LAYOUT.commands.iter().any(|command| Some(command.as_str()) == name);
    if let Some((skill, _)) = skill_of(path) {
        return LAYOUT.skills.iter().any(|name| name == skill) || is_command(skill.strip_prefix("pc-"));
    }
    LAYOUT.files.contains(path)
        || is_command(path.strip_prefix(".opencode/commands/").and_then(|name| name.strip_suffix(".md")))
        || LAYOUT.tier_endings.iter().any(|ending| path.ends_with(ending))
}

fn code_remains(takeover: &Takeover) -> Result<bool> {
    let files = CODE_FOLDERS.iter().map(|folder| takeover.tree.list(&RepoPath::fixed(folder)));
    Ok(files.collect::<Result<Vec<_>>>()?.concat().iter().any(|path| !takeover.removes(path)))
}

fn notices_for(edited: &[RepoPath]) -> Vec<Notice> {
    let (plugins, others): (Vec<_>, Vec<_>) = edited.iter().partition(|path| is_within(path, PLUGINS));
    let mut notices = Vec::new();
    if !others.is_empty() {
        notices.push(Notice::info(format!(
            "Edited, and so kept as the project's own: {}. Where the catalog has the same file, \
             `inspan resolve PATH --theirs` installs it.",
            listed(others)
        )));
    }
    notices.extend(plugins.into_iter().map(|path| {
        Notice::problem(
            format!("{path} is edited, so it is kept, and runs beside its successor."),
            &format!("git rm {path}"),
        )
    }));
    notices
}
