//! The questions that only git itself can answer. A run with nothing to do asks none of them.

use std::collections::BTreeSet;

use super::Repo;
use crate::path::RepoPath;
use crate::process;

fn ask_with(repo: &Repo, arguments: &[&str], input: &[u8]) -> Option<Vec<u8>> {
    // In a partial clone git would go to the network for an object that it lacks.
    process::answer(repo.program("git")?.args(arguments).env("GIT_NO_LAZY_FETCH", "1"), input)
}

/// What git prints, which is nothing where it is missing or has no answer.
fn ask(repo: &Repo, arguments: &[&str]) -> String {
    String::from_utf8_lossy(&ask_with(repo, arguments, b"").unwrap_or_default()).into_owned()
}

/// The paths that a command with `-z` prints.
pub fn names(repo: &Repo, arguments: &[&str]) -> BTreeSet<String> {
    ask(repo, arguments).split_terminator('\0').map(String::from).collect()
}

/// None before the first commit.
pub fn head(repo: &Repo) -> Option<String> {
    Some(ask(repo, &["rev-parse", "--verify", "--quiet", "HEAD"]).trim().to_owned()).filter(|id| !id.is_empty())
}

/// The files that differ between `commit` and the one checked out now, and those that git is about to remove.
pub fn changed_since(repo: &Repo, commit: Option<&str>) -> BTreeSet<String> {
    let diff = ["diff", "--name-only", "--no-renames", "--relative", "-z"];
    let committed = match commit {
        Some(commit) => names(repo, &[&diff[..], &["--end-of-options", commit, "HEAD", "--"]].concat()),
        None => names(repo, &["ls-tree", "-r", "--name-only", "-z", "HEAD"]),
    };
    &committed | &names(repo, &[&diff[..], &["--cached", "--diff-filter=D"]].concat())
}

/// The untracked files below `folders` that git ignores. A whole folder stands once, with a slash at its end.
pub fn ignored_in(repo: &Repo, folders: &[String]) -> BTreeSet<String> {
    let list =
        ["--literal-pathspecs", "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory", "--"];
    names(repo, &list.into_iter().chain(folders.iter().map(String::as_str)).collect::<Vec<_>>())
}

/// Revisions, or stages of the index.
pub struct Merge {
    pub sides: [String; 2],
    pub base: String,
}

/// The merge, rebase or cherry-pick that is under way or made the last commit, if its second side has one of `paths`.
pub fn last_merge(repo: &Repo, paths: &[&RepoPath]) -> Option<Merge> {
    let is_rebasing = ["rebase-merge", "rebase-apply"].iter().any(|folder| repo.git_folder.join(folder).exists());
    let log = std::fs::read(repo.git_folder.join("logs/HEAD")).unwrap_or_default();
    let has_rebased = String::from_utf8_lossy(&log).lines().next_back().is_some_and(|line| line.contains("(finish): "));
    // A squash and a popped stash leave nothing but the stages.
    let known = [
        (true, ["HEAD", "MERGE_HEAD"], None),
        (true, ["HEAD", "CHERRY_PICK_HEAD"], Some("CHERRY_PICK_HEAD^")),
        (is_rebasing, ["HEAD", "REBASE_HEAD"], Some("REBASE_HEAD^")),
        (true, [":2", ":3"], Some(":1")),
        (true, ["HEAD^1", "HEAD^2"], None),
        (has_rebased, ["HEAD^", "ORIG_HEAD"], None),
    ];
    let wanted: Vec<_> =
        known.iter().flat_map(|(_, [_, theirs], _)| paths.iter().map(|path| (*theirs, *path))).collect();
    let found = files(repo, &wanted);
    let mut known = known.into_iter().zip(found.chunks(paths.len()));
    let ((_, sides, base), _) = known.find(|((applies, ..), files)| *applies && files.iter().any(Option::is_some))?;
    let base = base.map_or_else(|| ask(repo, &["merge-base", sides[0], sides[1]]).trim().to_owned(), String::from);
    // A shallow clone may not reach back that far.
    (!base.is_empty()).then(|| Merge { sides: sides.map(String::from), base })
}

/// The content of each path at its revision, or None where it is not there.
pub fn files(repo: &Repo, wanted: &[(&str, &RepoPath)]) -> Vec<Option<Vec<u8>>> {
    let names: String = wanted.iter().map(|(revision, path)| format!("{revision}:./{path}\n")).collect();
    let answer = (!wanted.is_empty()).then(|| ask_with(repo, &["cat-file", "--batch=%(objectsize)"], names.as_bytes()));
    let answer = answer.flatten().unwrap_or_default();
    let mut rest = &answer[..];
    let mut next = || {
        let (header, after) = rest.split_at(rest.iter().position(|&byte| byte == b'\n')? + 1);
        rest = after;
        let content = rest.get(..str::from_utf8(header).ok()?.trim().parse().ok()?)?;
        rest = rest.get(content.len() + 1..)?;
        Some(content.to_vec())
    };
    wanted.iter().map(|_| next()).collect()
}

/// The `platform.backlog` and `platform.repo` that the remote suggests.
pub fn platforms(repo: &Repo) -> (&'static str, &'static str) {
    let remotes = ask(repo, &["config", "--get-regexp", r"^remote\..*\.url$"]);
    let origin = remotes.lines().find(|line| line.starts_with("remote.origin.")).or(remotes.lines().next());
    platforms_of(origin.and_then(|line| line.split_once(' ')).map_or("", |(_, url)| url))
}

pub fn host_of(remote: &str) -> String {
    let address = remote.split_once("://").map_or(remote, |(_, address)| address);
    let authority = address.split('/').next().unwrap_or_default();
    authority.rsplit('@').next().and_then(|host| host.split(':').next()).unwrap_or_default().to_lowercase()
}

fn platforms_of(remote: &str) -> (&'static str, &'static str) {
    let host = host_of(remote);
    let named = |name: &str| host.split(['.', '-']).any(|part| part == name);
    if !remote.contains(':') {
        ("none", "none")
    } else if named("github") || host.ends_with(".ghe.com") {
        ("github", "github")
    } else if host.ends_with("dev.azure.com") || host.ends_with(".visualstudio.com") {
        ("azure", "azure")
    } else if named("gitlab") {
        ("none", "gitlab")
    } else {
        ("none", "none")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_host_alone_names_the_platform() {
        for (remote, platform) in [
            ("git@github.com:a/gitlab.git", "github"),
            ("https://user:pass@GitHub.com/a/b", "github"),
            ("git@github.com-work:a/b", "github"),
            ("ssh://git@gitlab.example.com:22/github/b", "gitlab"),
            ("git@ssh.dev.azure.com:v3/o/p/r", "azure"),
            ("https://o.visualstudio.com/p/_git/r", "azure"),
            ("https://example.com/github.com/b", "none"),
            ("github/local", "none"),
            ("", "none"),
        ] {
            assert_eq!(platforms_of(remote).1, platform, "{remote}");
        }
    }
}
