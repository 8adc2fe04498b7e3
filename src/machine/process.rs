//! Runs other programs: within a time limit, and out of the repository's reach.

use std::env;
use std::ffi::OsString;
use std::fmt::{self, Display};
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::apply::{Shield, write_untracked};
use crate::error::{Error, Result};
use crate::os;
use crate::repo::Repo;

pub const CHECK_LIMIT_VARIABLE: &str = "INSPAN_CHECK_SECONDS";
const CHECK_LIMIT: Duration = Duration::from_secs(20);
const INSTALL_LIMIT: Duration = Duration::from_secs(600);
const POLL: Duration = Duration::from_millis(5);
const MAX_OUTPUT_BYTES: u64 = 16 << 20;

/// No colours, prompts, update checks or telemetry.
const QUIET: [(&str, &str); 12] = [
    ("NO_COLOR", "1"),
    ("CLICOLOR_FORCE", "0"),
    ("GH_FORCE_TTY", ""),
    ("GH_NO_UPDATE_NOTIFIER", "1"),
    ("GH_NO_EXTENSION_UPDATE_NOTIFIER", "1"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GLAB_CHECK_UPDATE", "false"),
    ("OPENSPEC_TELEMETRY", "0"),
    ("OPENSPEC_NO_UPDATE_CHECK", "1"),
    ("CODEGRAPH_TELEMETRY", "0"),
    ("DISABLE_TELEMETRY", "1"),
    ("npm_config_update_notifier", "false"),
];

/// This machine's programs, as seen from outside the repository.
pub struct Machine {
    pub repo: Repo,
    search_path: OsString,
    neutral: TempDir,
    check_limit: Duration,
}

#[derive(Debug)]
pub struct Output {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

#[derive(Debug)]
pub enum Failure {
    NotFound(String),
    NotStarted(String, io::Error),
    TimedOut(String, Duration),
    Interrupted,
    /// It ran to its end, and failed.
    Exited(Output),
}

impl Machine {
    pub fn new(repo: &Repo) -> Result<Self> {
        // Where the home folder is itself a repository, the programs below it are the person's own.
        let is_home = env::home_dir().and_then(|home| dunce::canonicalize(home).ok()) == Some(repo.git_root.clone());
        let is_outside = |folder: &Path| {
            is_home || !dunce::canonicalize(folder).as_deref().unwrap_or(folder).starts_with(&repo.git_root)
        };
        let path = env::var_os("PATH").unwrap_or_default();
        let folders = env::split_paths(&path).filter(|folder| folder.is_absolute() && is_outside(folder));
        let check_limit = match env::var(CHECK_LIMIT_VARIABLE).map(|seconds| seconds.parse()) {
            Err(_) => CHECK_LIMIT,
            Ok(Ok(seconds @ 1..)) => Duration::from_secs(seconds),
            Ok(_) => {
                return Err(Error::new(
                    format!("{CHECK_LIMIT_VARIABLE} is not a number of seconds"),
                    "set it to 1 or more",
                ));
            }
        };
        let search_path = env::join_paths(folders).unwrap_or_default();
        Ok(Self { repo: repo.clone(), search_path, neutral: neutral_folder()?, check_limit })
    }

    pub fn find(&self, program: &str) -> Option<PathBuf> {
        which::which_in(program, Some(&self.search_path), self.neutral.path()).ok()
    }

    /// Runs a command that answers quickly.
    pub fn ask(&self, words: &[&str]) -> Result<Output, Failure> {
        self.run(words, self.neutral.path(), self.check_limit)
    }

    /// For git and gh, which tell the repository by their folder and take no program from its files.
    pub fn ask_in_repo(&self, words: &[&str]) -> Result<Output, Failure> {
        self.run(words, &self.repo.root, self.check_limit)
    }

    /// Runs a command that downloads, in `folder` or else in one that is thrown away.
    pub fn install(&self, words: &[&str], folder: Option<&Path>) -> Result<Output, Failure> {
        self.run(words, folder.unwrap_or(self.neutral.path()), INSTALL_LIMIT)
    }

    /// Whether Ctrl-C was pressed while a program ran.
    pub fn was_interrupted(&self) -> bool {
        Shield::raise().was_hit()
    }

    fn run(&self, words: &[&str], folder: &Path, limit: Duration) -> Result<Output, Failure> {
        let name = words[0].to_owned();
        let mut command = Command::new(self.find(&name).ok_or_else(|| Failure::NotFound(name.clone()))?);
        // npm and npx hand the repository's .npmrc on to what they start.
        if env::var_os("npm_execpath").is_some() {
            for (key, _) in env::vars_os().filter(|(key, _)| key.to_string_lossy().starts_with("npm_")) {
                command.env_remove(key);
            }
        }
        if name == "gh" {
            hide_ci(&mut command);
        }
        command.args(&words[1..]).current_dir(folder).env("PWD", folder).env("PATH", &self.search_path).envs(QUIET);
        match finish(command, limit) {
            Ok(Some(output)) if output.code == Some(0) => Ok(output),
            Ok(Some(output)) => Err(Failure::Exited(output)),
            Ok(None) if self.was_interrupted() => Err(Failure::Interrupted),
            Ok(None) => Err(Failure::TimedOut(name, limit)),
            Err(error) => Err(Failure::NotStarted(name, error)),
        }
    }
}

/// Where gh believes that it runs in CI, it installs a missing extension unasked, and at its newest release.
pub fn hide_ci(gh: &mut Command) -> &mut Command {
    gh.env_remove("CI").env_remove("BUILD_NUMBER").env_remove("RUN_ID")
}

/// An empty npm project, so that npm looks in no folder above it for settings or programs.
pub fn neutral_folder() -> Result<TempDir> {
    let folder = TempDir::with_prefix("inspan-").map_err(|error| Error::io("write in", &env::temp_dir(), &error))?;
    write_untracked(&folder.path().join("package.json"), b"{}\n")?;
    Ok(folder)
}

/// None if it had to be ended, which ends all that it started too.
fn finish(mut command: Command, limit: Duration) -> io::Result<Option<Output>> {
    // Files and not pipes, which a grandchild could hold open for ever.
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    // Ctrl-C does not reach another process group, so it is passed on from here.
    let shield = Shield::raise();
    let mut child = os::spawn_group(&mut command)?;
    let started = Instant::now();
    while started.elapsed() < limit && !shield.was_hit() {
        if let Some(status) = child.try_wait()? {
            return Ok(Some(Output { code: status.code(), stdout: text_of(stdout)?, stderr: text_of(stderr)? }));
        }
        std::thread::sleep(POLL);
    }
    os::end_group(&child);
    child.wait().map(|_| None)
}

fn text_of(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes)?;
    Ok(anstream::adapter::strip_str(&String::from_utf8_lossy(&bytes)).to_string())
}

impl Output {
    pub fn mentions(&self, text: &str) -> bool {
        [&self.stdout, &self.stderr].iter().any(|stream| stream.to_lowercase().contains(&text.to_lowercase()))
    }

    /// The line that best says what went wrong.
    fn complaint(&self) -> Option<String> {
        let lines = || self.stderr.lines().chain(self.stdout.lines()).filter(|line| line.contains(char::is_alphabetic));
        let with = |sign: &&str| lines().find(|line| line.to_lowercase().contains(sign));
        let line = ["fatal:", "failed to", "error", "fail"].iter().find_map(with).or_else(|| lines().next())?;
        Some(line.trim_start_matches(|c: char| !c.is_ascii_graphic()).trim_end().chars().take(200).collect())
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotFound(name) => write!(f, "{name} is not on the PATH"),
            Self::NotStarted(name, error) => write!(f, "{name} does not start: {error}"),
            Self::TimedOut(name, limit) => write!(f, "{name} gave no answer in {} s", limit.as_secs()),
            Self::Interrupted => f.write_str("interrupted"),
            Self::Exited(output) => f.write_str(output.complaint().as_deref().unwrap_or("it failed and said nothing")),
        }
    }
}
