//! The client of GitHub's API, and the one host that the user's token goes to.

use std::process::Command;
use std::sync::LazyLock;

use serde::Serialize;
use serde_json::Value;
use url::Url;

use crate::error::{Error, Result};
use crate::net::{Failure, Get, Reason};

pub const PUBLIC_HOST: &str = "github.com";
const MAX_ANSWER_BYTES: u64 = 8 << 20;

/// `github:OWNER/REPO[@REF]`.
#[derive(Debug, Clone, Copy)]
pub struct Repository<'a> {
    /// `OWNER/REPO`.
    name: &'a str,
    pub reference: Option<&'a str>,
}

/// What a release or a commit says of itself.
#[derive(Debug, Clone, Serialize, serde::Deserialize)]
pub struct Note {
    pub title: String,
    pub text: String,
}

impl<'a> Repository<'a> {
    /// None for a source of another kind.
    pub fn named_by(source: &'a str) -> Option<Result<Self>> {
        source
            .split_once(':')
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("github"))
            .map(|(_, name)| Self::parse(name))
    }

    fn parse(text: &'a str) -> Result<Self> {
        let (name, reference) = text.split_once('@').map_or((text, None), |(name, rest)| (name, Some(rest)));
        if name.matches('/').count() == 1 && is_plain(name, "") && reference.is_none_or(is_reference) {
            return Ok(Self { name, reference });
        }
        // The text is not repeated, since a mistake here may be a pasted token.
        Err(Error::new("a GitHub catalog must be written as github:OWNER/REPO[@REF]", "a token goes in GH_TOKEN"))
    }

    /// The tag of the latest release, or the commit of a branch. None for a tag or a commit, which must not move.
    pub fn resolve(&self) -> Result<Option<String>> {
        let (endpoint, pointer) = match self.reference {
            None => ("releases/latest".into(), "/tag_name"),
            Some(commit) if commit.len() == 40 && hex::decode(commit).is_ok() => return Ok(None),
            Some(branch) => (format!("git/ref/heads/{branch}"), "/object/sha"),
        };
        let url = self.url(&endpoint)?;
        let answer = match ask(&url) {
            Err(Failure { reason: Reason::Status(404), .. }) if self.reference.is_some() => return Ok(None),
            answer => answer.map_err(explain)?,
        };
        let resolved = answer.pointer(pointer).and_then(Value::as_str).filter(|name| is_reference(name));
        let unexpected = || Error::new(format!("{url} names no tag or commit that inspan can use"), "check GH_HOST");
        Ok(Some(resolved.ok_or_else(unexpected)?.into()))
    }

    /// The releases, or for a branch the commits, after `from` and up to `to`. The newest is first.
    pub fn notes_between(&self, from: &str, to: &str) -> Result<Vec<Note>> {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        if self.reference.is_some() {
            let pinned =
                is_reference(from).then_some(from).ok_or_else(|| Error::unpinned("the lock pins no commit"))?;
            let answer = ask(&self.url(&format!("compare/{pinned}...{to}"))?).map_err(explain)?;
            let subject =
                |commit: &Value| text(&commit["commit"]["message"]).lines().next().unwrap_or_default().to_owned();
            let commits = answer["commits"].as_array().into_iter().flatten().rev();
            return Ok(commits.map(|commit| Note { title: subject(commit), text: String::new() }).collect());
        }
        let answer = ask(&self.url("releases?per_page=100")?).map_err(explain)?;
        let releases = answer.as_array().into_iter().flatten().skip_while(|release| release["tag_name"] != to);
        let releases = releases.take_while(|release| release["tag_name"] != from).filter(|it| it["prerelease"] != true);
        Ok(releases.map(|release| Note { title: text(&release["tag_name"]), text: text(&release["body"]) }).collect())
    }

    /// Where the repository's files are, given what [`Self::resolve`] gave now or once.
    pub fn archive_url(&self, resolved: Option<&str>) -> Result<String> {
        let unpinned = || Error::unpinned(format!("the lock pins no release of {}", self.name));
        let reference = resolved.or(self.reference).filter(|name| is_reference(name)).ok_or_else(unpinned)?;
        self.url(&format!("tarball/{reference}"))
    }

    fn url(&self, endpoint: &str) -> Result<String> {
        Ok(format!("{}/repos/{}/{endpoint}", api_of(&host()?), self.name))
    }
}

fn ask(url: &str) -> Result<Value, Failure> {
    let get = Get { accept: "application/vnd.github+json", token: token(), ..Get::new(url, MAX_ANSWER_BYTES) };
    Ok(serde_json::from_slice(&get.bytes()?).unwrap_or_default())
}

/// The user's token, if `url` is on their GitHub host. Nothing in a repository has a say in which host that is.
pub fn token_for(url: &str) -> Option<&'static str> {
    let (host, origin) = (host().ok()?, |url: &str| Url::parse(url).ok().map(|url| url.origin()));
    let own = [origin(&format!("https://{host}")), origin(&api_of(&host))];
    own.contains(&Some(origin(url)?)).then(token).flatten()
}

/// Gives a refusal by GitHub its next step.
pub fn explain(Failure { reason, error }: Failure) -> Error {
    const LOG_IN: &str = "set GH_TOKEN or run `gh auth login`";
    let hint = match (reason, token()) {
        (Reason::Status(401), Some(_)) => format!("GitHub does not accept the token: {LOG_IN}"),
        (Reason::Status(403), Some(_)) => {
            "give the token read access to the repository's contents, and to its SSO".into()
        }
        (Reason::Status(404), Some(_)) => {
            "check the name and the ref or release, and that the token may read them".into()
        }
        (Reason::Status(404), None) => {
            format!("check the name and the ref or release; for a private repository, {LOG_IN}")
        }
        (Reason::Status(401 | 403), None) => LOG_IN.into(),
        (Reason::RateLimited, None) => format!("{}, or {LOG_IN} for a higher limit", error.hint),
        _ => return error,
    };
    Error { hint, ..error }
}

pub fn host() -> Result<String> {
    let host = variable("GH_HOST").map_or(PUBLIC_HOST.into(), |host| host.to_lowercase());
    let host = host.trim_start_matches("https://").trim_end_matches('/');
    if is_plain(host, ":") && !host.contains('/') {
        return Ok(host.into());
    }
    Err(Error::new("GH_HOST is not a host name", "set it to a name such as github.example.com, or unset it"))
}

fn is_cloud(host: &str) -> bool {
    host == PUBLIC_HOST || host.ends_with(".ghe.com")
}

fn api_of(host: &str) -> String {
    if is_cloud(host) { format!("https://api.{host}") } else { format!("https://{host}/api/v3") }
}

fn token() -> Option<&'static str> {
    static TOKEN: LazyLock<Option<String>> = LazyLock::new(|| {
        let host = host().ok()?;
        let names = ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GH_TOKEN", "GITHUB_TOKEN"];
        let mut names = names.into_iter().filter(|name| !(is_cloud(&host) && name.contains("ENTERPRISE")));
        names.find_map(variable).or_else(|| {
            let gh = crate::process::answer(Command::new("gh").args(["auth", "token", "--hostname", &host]), b"");
            trimmed(String::from_utf8(gh?).ok()?)
        })
    });
    TOKEN.as_deref()
}

fn variable(name: &str) -> Option<String> {
    trimmed(std::env::var(name).ok()?)
}

fn trimmed(text: String) -> Option<String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

fn is_reference(name: &str) -> bool {
    is_plain(name, "+@")
}

/// Whether `path` can stand in a URL as it is, and stays below what comes before it.
fn is_plain(path: &str, also: &str) -> bool {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c) || also.contains(c);
    path.split('/').all(|name| !matches!(name, "" | "." | "..") && name.chars().all(allowed))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_host_has_its_api() {
        assert_eq!(api_of("github.com"), "https://api.github.com");
        assert_eq!(api_of("acme.ghe.com"), "https://api.acme.ghe.com");
        assert_eq!(api_of("git.example.com:8443"), "https://git.example.com:8443/api/v3");
    }

    #[test]
    fn a_name_or_ref_cannot_reach_another_endpoint() {
        for text in ["a", "a/b/c", "a/..", "a/b@", "a/b@../../x", "a/b@v1?x", "a/b@%2e%2e", "user:secret@a/b"] {
            assert!(Repository::parse(text).is_err(), "{text}");
        }
        for text in ["a/b", "a-b/c.d@release/1.0", "a/b@catalog@1.0.0+2"] {
            assert!(Repository::parse(text).is_ok(), "{text}");
        }
    }
}
