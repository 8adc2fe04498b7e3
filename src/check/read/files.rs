//! Listing and parsing, where a failure is a finding and never the end of the check.

use rayon::prelude::*;

use super::{ABSENT, Node, Source, nested_jobs};
use crate::check::{Report, Rule};
use crate::error::Problem;
use crate::path::RepoPath;
use crate::repo::Tree;

pub const SYNTAX: Rule = Rule::error(
    "syntax",
    "What reads this file rejects it or ignores what it says, and no other rule can look inside it.",
    "Mend the file at that line.",
);

/// The files below a folder, also through links to folders, as skills are often installed.
pub fn files_in(tree: &Tree, folder: &str, report: &mut Report) -> Vec<RepoPath> {
    let Some(folder) = RepoPath::new(folder).ok().filter(|folder| tree.real_path(folder).is_ok()) else {
        return Vec::new();
    };
    let mut paths = tree.list(&folder).unwrap_or_else(|error| {
        report.add(SYNTAX, &Source::new(&folder, String::new(), None), 1, error.cause);
        Vec::new()
    });
    paths.retain(|path| !path.contains("/node_modules/"));
    // Asking about a link reads the file, which most callers have no use for.
    let is_plainly_file = |path: &str| [".md", ".sh", ".yml"].iter().any(|ending| path.ends_with(ending));
    // A linked folder of skills can hold links to single skills.
    let mut unseen = 0;
    for _ in 0..2 {
        let links = paths[unseen..].iter().filter(|path| !is_plainly_file(path) && tree.is_link(path));
        let linked: Vec<_> = links.flat_map(|link| tree.list(link).unwrap_or_default()).collect();
        unseen = paths.len();
        paths.extend(linked);
    }
    paths
}

/// Whether the repository certainly lacks a file. A link out of the root or a submodule may hold it on a runner.
pub fn is_absent(tree: &Tree, path: &RepoPath) -> bool {
    let is_submodule = |folder: &str| tree.checkout().is_some_and(|git| git.is_submodule(&tree.from_top(folder)));
    matches!(tree.read(path), Ok(None)) && !tree.real_path(path).is_ok_and(|real| real.folders().any(is_submodule))
}

/// Reads and parses a file. One that does not parse is reported, and comes back with nothing in its root.
pub fn parsed(
    tree: &Tree,
    path: &RepoPath,
    parser: impl FnOnce(&Source) -> Result<Node, Problem>,
    report: &mut Report,
) -> Option<Source> {
    Source::read(tree, path).map(|source| reported(without_repeated_keys(source.parsed(parser)), report))
}

/// Like [`parsed`] for YAML files and Markdown frontmatter, in parallel, since parsing is half of a check's time.
pub fn all_parsed(tree: &Tree, paths: &[&RepoPath], report: &mut Report) -> Vec<Source> {
    let parser = |path: &str| if path.ends_with(".md") { Source::as_frontmatter } else { Source::as_yaml };
    let read = |path: &&RepoPath| Some(without_repeated_keys(Source::read(tree, path)?.parsed(parser(path))));
    let sources: Vec<_> = paths.par_iter().with_max_len(1).filter_map(read).collect();
    sources.into_iter().map(|source| reported(source, report)).collect()
}

fn without_repeated_keys(mut source: Source) -> Source {
    let path = &source.path;
    // JSON lets the last of two keys win. A job that slipped into another repeats its keys, and has its own rule.
    let repeated = source.root.repeated_key().filter(|_| !path.contains(".json") && nested_jobs(&source).is_empty());
    if let Some(entry) = repeated {
        source.problem = Some(Problem { line: entry.line, cause: format!("the key `{}` is repeated", entry.key) });
        source.root = ABSENT.clone();
    }
    source
}

fn reported(source: Source, report: &mut Report) -> Source {
    source.problem.iter().for_each(|problem| report.add(SYNTAX, &source, problem.line, &problem.cause));
    source
}
