//! The questions that only git itself can answer. A run with nothing to do asks none of them.

use std::io::{Seek, Write};
use std::process::{Command, Stdio};

use super::Repo;
use crate::path::RepoPath;

/// What git prints, which is nothing where it is missing or has no answer.
pub fn ask(repo: &Repo, arguments: &[&str], input: Stdio) -> String {
    let output = Command::new("git").args(arguments).current_dir(&repo.root).stdin(input).output();
    output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default()
}

/// The `platform.backlog` and `platform.repo` that the remote suggests.
pub fn platforms(repo: &Repo) -> (&'static str, &'static str) {
    let remotes = ask(repo, &["config", "--get-regexp", r"^remote\..*\.url$"], Stdio::null());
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

/// Those of `paths` that git ignores and does not track, each with the `FILE:LINE` of the rule.
pub fn ignored(repo: &Repo, paths: &[RepoPath]) -> Vec<(RepoPath, String)> {
    let list = tempfile::tempfile().and_then(|mut list| {
        list.write_all(paths.iter().map(|path| format!("{path}\0")).collect::<String>().as_bytes())?;
        list.rewind()?;
        Ok(list)
    });
    let Ok(list) = list else { return Vec::new() };
    let answer = ask(repo, &["check-ignore", "--stdin", "--verbose", "-z"], list.into());
    let fields: Vec<_> = answer.split('\0').collect();
    let ignoring = fields.as_chunks().0.iter().filter(|[_, _, pattern, _]| !pattern.starts_with('!'));
    ignoring.filter_map(|[file, line, _, path]| Some((RepoPath::new(*path).ok()?, format!("{file}:{line}")))).collect()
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
