//! Where the catalog gives way: to the team's own commands, agents and skills, and to what is not inspan's to write.

use std::collections::BTreeMap;

use super::Inputs;
use crate::error::Result;
use crate::format::{text, yaml};
use crate::lock::{Base, Lock};
use crate::path::{RepoPath, is_within};
use crate::repo::{Sharing, Tree, Unshared};

pub const NAMESAKE: &str = "is the project's own, so the catalog's of that name is not installed";
pub const COPY: &str = "is a copy that differs from the catalog's file; OpenCode may read either";
pub const IGNORED: &str = "is ignored in every clone, so inspan puts nothing there";
pub const LINK_TO_GITIGNORE: &str = "is a link to a .gitignore, where inspan's lines would hide its files from git; make it a copy and run `inspan update`";
const SOURCE: &str = "is a catalog's own source, so it stays as it is";
const ELSEWHERE: &str = "is in another repository, so it stays as it is";
pub const NOTES: [&str; 6] = [LINK_TO_GITIGNORE, NAMESAKE, COPY, IGNORED, SOURCE, ELSEWHERE];

/// The folders that OpenCode reads. The catalog installs into the first of each list.
const COMMANDS: [&str; 2] = [".opencode/commands", ".opencode/command"];
const AGENTS: [&str; 2] = [".opencode/agents", ".opencode/agent"];
const SKILLS: [&str; 4] = [".agents/skills", ".opencode/skills", ".opencode/skill", ".claude/skills"];
const SKILL_FILE: &str = "SKILL.md";

pub struct Theirs<'a> {
    inputs: &'a Inputs<'a>,
    tree: &'a Tree,
    sharing: Sharing<'a>,
}

impl<'a> Theirs<'a> {
    pub fn new(inputs: &'a Inputs<'a>, tree: &'a Tree) -> Self {
        Self { inputs, tree, sharing: Sharing::of(tree) }
    }

    /// Why a file that is there must be neither written nor removed.
    pub fn out_of_bounds(&self, path: &RepoPath, is_wanted: bool) -> Option<&'static str> {
        let sources = &self.inputs.policy.catalog_sources;
        let is_source = |real: RepoPath| sources.iter().any(|source| is_within(&real, source));
        if !sources.is_empty() && self.tree.real_path(path).is_ok_and(is_source) {
            return Some(SOURCE);
        }
        // To want a file there is refused later, with the cause.
        let is_elsewhere = || self.sharing.fault(path).is_some_and(|fault| !matches!(fault, Unshared::Ignored(_)));
        (!is_wanted && self.inputs.lock.created(path) && is_elsewhere()).then_some(ELSEWHERE)
    }

    pub fn has_skill(&self, main_file: &RepoPath) -> bool {
        self.tree.has(main_file) && self.out_of_bounds(main_file, true).is_none() && self.sharing.shares(main_file)
    }

    /// For each wanted command, agent or skill, the team's file that has its name and is somewhere else.
    /// `copies` gets those that are only older copies of the installed file.
    pub fn namesakes(&self, copies: &mut BTreeMap<RepoPath, String>) -> Result<BTreeMap<RepoPath, RepoPath>> {
        let mut namesakes = BTreeMap::new();
        let hash_at = |path: &RepoPath| Some(text::sha256(&text::normalize(&self.tree.read(path).ok()??)));
        let mut note = |theirs: &RepoPath, ours: String| {
            let Some((ours, wanted)) = self.inputs.wanted.files.get_key_value(ours.as_str()) else { return };
            // Teams link or copy the installed skills to where another agent looks for them.
            let is_link = self.tree.real_path(theirs).ok() == self.tree.real_path(ours).ok();
            let Some(hash) = hash_at(theirs).filter(|_| !is_link && self.sharing.shares(theirs)) else { return };
            let was_copied = |lock: &Lock| {
                let is_same =
                    |base: &Base| !base.released && (base.sha256 == hash || hash_at(ours).as_ref() == Some(&hash));
                lock.copies.get(theirs) == Some(&hash) || lock.files.get(ours).is_some_and(is_same)
            };
            if hash == text::sha256(&wanted.content) {
                return;
            }
            if self.inputs.lock.sides().any(was_copied) {
                copies.insert(theirs.clone(), hash);
            } else {
                namesakes.entry(ours.clone()).or_insert_with(|| theirs.clone());
            }
        };
        for (path, below) in self.files_in(&COMMANDS[1..])? {
            note(&path, format!("{}/{below}", COMMANDS[0]));
        }
        for (path, below) in self.files_in(&AGENTS)?.into_iter().filter(|(path, _)| path.ends_with(".md")) {
            let renamed = self.declared_name(&path).map(|name| format!("{name}.md"));
            renamed.into_iter().chain([below]).for_each(|file| note(&path, format!("{}/{file}", AGENTS[0])));
        }
        for main_file in self.files_in(&SKILLS)?.into_iter().filter_map(|(path, _)| self.main_file_at(path)) {
            // OpenCode 1 knows a skill by its `name`, and OpenCode 2 by its folder.
            let names =
                self.declared_name(&main_file).into_iter().chain(main_file.rsplit('/').nth(1).map(String::from));
            names.for_each(|name| note(&main_file, format!("{}/{name}/{SKILL_FILE}", SKILLS[0])));
        }
        Ok(namesakes)
    }

    /// The files that are not inspan's, each with its path below its folder.
    fn files_in(&self, folders: &[&'static str]) -> Result<Vec<(RepoPath, String)>> {
        let Inputs { lock, wanted, .. } = self.inputs;
        let is_ours = |path: &str| wanted.files.contains_key(path) || lock.sides().any(|lock| lock.manages(path));
        let enters = |folder: &str| !is_ours(&format!("{folder}/{SKILL_FILE}")) && !self.sharing.ignores(folder, true);
        let mut files = Vec::new();
        for folder in folders.iter().map(|folder| RepoPath::fixed(folder)) {
            // What links out of the root is not this repository's.
            if self.tree.real_path(&folder).is_ok() {
                let paths = self.tree.list_where(&folder, enters)?.into_iter().filter(|path| !is_ours(path));
                files.extend(paths.map(|path| (path.clone(), path[folder.len() + 1..].to_owned())));
            }
        }
        Ok(files)
    }

    /// `path` itself, or the file in the folder that it links to.
    fn main_file_at(&self, path: RepoPath) -> Option<RepoPath> {
        if path.rsplit('/').next() == Some(SKILL_FILE) {
            return Some(path);
        }
        // Asking the tree would read every file of every skill.
        let is_near_top = path.folders().take(2).any(|folder| SKILLS.contains(&folder));
        RepoPath::new(format!("{path}/{SKILL_FILE}")).ok().filter(|_| is_near_top && self.tree.is_link(&path))
    }

    fn declared_name(&self, path: &RepoPath) -> Option<String> {
        let content = self.tree.read(path).ok()??;
        let (fields, _) = yaml::frontmatter(text::decode(&content).ok()?).ok()?;
        Some(fields.get("name")?.as_str()?.to_owned())
    }
}

/// The `SKILL.md` of each skill that `path` would be a further file of.
pub fn skills_around(path: &RepoPath) -> impl Iterator<Item = RepoPath> {
    let folders = path.folders().filter(|folder| *folder != SKILLS[0] && is_within(folder, SKILLS[0]));
    folders.filter_map(|folder| RepoPath::new(format!("{folder}/{SKILL_FILE}")).ok()).filter(move |main| main != path)
}
