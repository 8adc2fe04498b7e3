//! gh-aw's compiled locks, and its own way of telling that one is stale.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::Value;

use crate::error::Result;
use crate::format::text::{normalize_str, sha256};
use crate::format::yaml::split_frontmatter;
use crate::path::RepoPath;
use crate::repo::Tree;

pub const WORKFLOWS: &str = ".github/workflows";
const SEPARATOR: &str = "\n---\n";

/// The first line of a compiled lock.
#[derive(Debug, Default, Deserialize)]
pub struct Metadata {
    pub frontmatter_hash: Option<String>,
    pub body_hash: Option<String>,
    pub compiler_version: Option<String>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Hashes {
    pub frontmatter: String,
    pub body: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LockState {
    Missing,
    /// The run fails in `activation`.
    StaleFrontmatter,
    /// Only the prompt differs, which a run reads anew.
    StaleBody,
    /// Or without hashes to compare.
    Fresh,
}

/// The compiled lock of a workflow source. Files in subfolders are imports and have none.
pub fn lock_of(source: &str) -> Option<RepoPath> {
    let stem = source
        .strip_suffix(".md")
        .filter(|stem| stem.rsplit_once('/').is_some_and(|(folder, _)| folder == WORKFLOWS))?;
    RepoPath::new(format!("{stem}.lock.yml")).ok()
}

pub fn metadata(lock: &str) -> Option<Metadata> {
    let line = lock
        .lines()
        .take_while(|line| !line.starts_with("jobs:"))
        .find_map(|line| line.split_once("# gh-aw-metadata:"));
    serde_json::from_str(line?.1).ok()
}

pub fn lock_state(tree: &Tree, source: &RepoPath) -> Result<LockState> {
    let Some(lock) = lock_of(source).map(|lock| tree.read(&lock)).transpose()?.flatten() else {
        return Ok(LockState::Missing);
    };
    let compiled = metadata(&String::from_utf8_lossy(&lock)).unwrap_or_default();
    let read = |path: &RepoPath| Some(String::from_utf8_lossy(&tree.read(path).ok()??).into_owned());
    let now = hashes(source, &read);
    Ok(if compiled.frontmatter_hash.is_some_and(|hash| hash != now.frontmatter) {
        LockState::StaleFrontmatter
    } else if compiled.body_hash.is_some_and(|hash| hash != now.body) {
        LockState::StaleBody
    } else {
        LockState::Fresh
    })
}

/// The hashes that gh-aw would put in the lock of `source`.
pub fn hashes(source: &RepoPath, read: &dyn Fn(&RepoPath) -> Option<String>) -> Hashes {
    let (frontmatter, body) = halves(&read(source).unwrap_or_default());
    let (mut names, mut frontmatters, mut bodies) = (Vec::new(), Vec::new(), Vec::new());
    let mut seen = BTreeSet::new();
    let mut waiting = vec![(source.clone(), frontmatter.clone())];
    while let Some((importer, header)) = waiting.pop() {
        for name in imports_in(&header) {
            let Some(path) = beside(&importer, name).filter(|path| seen.insert(path.clone())) else { continue };
            let Some((header, body)) = read(&path).as_deref().map(halves) else { continue };
            names.push(name.to_owned());
            frontmatters.push(header.clone());
            bodies.push(body);
            waiting.push((path, header));
        }
    }
    [&mut names, &mut frontmatters, &mut bodies].into_iter().for_each(|list| list.sort());

    let mut hashed = BTreeMap::<&str, Value>::new();
    if !names.is_empty() {
        hashed.insert("imports", names.into());
        hashed.insert("imported-frontmatters", frontmatters.join(SEPARATOR).into());
    }
    let expressions = expressions_in(&body);
    if frontmatter.lines().any(|line| line.trim_end() == "inlined-imports: true") {
        hashed.insert("body-text", body.as_str().into());
    } else if !expressions.is_empty() {
        hashed.insert("template-expressions", expressions.into_iter().collect());
    }
    hashed.insert("frontmatter-text", frontmatter.into());
    bodies.insert(0, body);
    Hashes {
        frontmatter: sha256(Value::from_iter(hashed).to_string().as_bytes()),
        body: sha256(bodies.join(SEPARATOR).as_bytes()),
    }
}

fn halves(text: &str) -> (String, String) {
    let text = normalize_str(text);
    let (frontmatter, body) = split_frontmatter(&text).unwrap_or(("", &text));
    (frontmatter.trim().to_owned(), body.trim().to_owned())
}

/// gh-aw reads the list as text rather than as YAML, and the hash depends on that.
fn imports_in(frontmatter: &str) -> impl Iterator<Item = &str> {
    let below = frontmatter.lines().skip_while(|line| !line.starts_with("imports:")).skip(1);
    let entries = below.take_while(|line| line.is_empty() || line.starts_with([' ', '\t', '-', '#']));
    entries.filter_map(|line| line.trim().strip_prefix('-')).map(|entry| {
        let entry = entry.trim();
        entry.strip_prefix("uses:").or(entry.strip_prefix("path:")).unwrap_or(entry).trim().trim_matches(['"', '\''])
    })
}

/// Where an import that `importer` names is.
pub fn beside(importer: &RepoPath, name: &str) -> Option<RepoPath> {
    let mut parts: Vec<_> = importer.split('/').collect();
    parts.pop();
    for part in name.split('/').filter(|part| *part != ".") {
        if part == ".." {
            parts.pop()?;
        } else {
            parts.push(part);
        }
    }
    RepoPath::new(parts.join("/")).ok()
}

fn expressions_in(body: &str) -> BTreeSet<&str> {
    let whole =
        body.match_indices("${{").filter_map(|(start, _)| Some(&body[start..start + body[start..].find("}}")? + 2]));
    whole.filter(|expression| expression.contains("env.") || expression.contains("vars.")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_frontmatter_hash_is_the_one_that_gh_aw_computes() {
        for text in ["---\non: push\n---\nHi ${{ env.A }}\n", "---\r\non: push\r\n---\r\nHi ${{ env.A }}\r\n"] {
            let hashes = hashes(&RepoPath::fixed(".github/workflows/a.md"), &|_| Some(text.to_owned()));
            assert_eq!(hashes.frontmatter, "e22a9802a0d2381accca66fd0f25afa2b260f2c91e0cf4b576c340b5e7e34f1b");
        }
    }
}
