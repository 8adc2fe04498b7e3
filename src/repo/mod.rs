//! The repository that a command works on. Nothing here writes.

pub mod git;
pub mod stale;
mod tree;

use std::path::{Path, PathBuf};

pub use tree::{Change, Mode, Node, Tree};

use crate::error::{Error, Result};
use crate::format::text::sha256;
use crate::path::{RepoPath, with_slashes};
use crate::settings;

#[derive(Debug, Clone)]
pub struct Repo {
    /// The folder that holds, or will hold, `.opencode/harness.json`.
    pub root: PathBuf,
    pub git_root: PathBuf,
    /// The folder for this worktree's and root's run lock, journal and history.
    pub state: PathBuf,
}

impl Repo {
    /// The repository around `start`.
    pub fn discover(start: &Path) -> Result<Self> {
        let start = real_folder(start)?;
        let git_root = git_root_of(&start)?;
        let mut candidates = start.ancestors().take_while(|folder| folder.starts_with(git_root));
        Self::at(candidates.find(|folder| folder.join(settings::PATH).exists()).unwrap_or(git_root))
    }

    /// The repository whose root is exactly `root`.
    pub fn at(root: &Path) -> Result<Self> {
        let root = real_folder(root)?;
        let git_root = git_root_of(&root)?.to_owned();
        let (common, mut name) = git_folders(&git_root)?;
        if let Some(package) = root.strip_prefix(&git_root).ok().filter(|_| root != git_root) {
            name = format!("{name}-{}", &sha256(RepoPath::from_native(package)?.as_bytes())[..12]);
        }
        Ok(Self { root, git_root, state: common.join("inspan").join(name) })
    }

    pub fn is_git_root(&self) -> bool {
        self.root == self.git_root
    }

    /// What all worktrees share, which is `.git` in a plain clone.
    pub fn git_common_folder(&self) -> &Path {
        self.state.ancestors().nth(2).expect("the state is two folders below it")
    }

    pub fn is_installed(&self) -> bool {
        self.root.join(settings::PATH).exists()
    }

    /// A path that was typed in the current folder, as it is saved: relative to the root.
    pub fn relative(&self, typed: &Path) -> Result<String> {
        let real = dunce::canonicalize(typed).map_err(|error| Error::io("open", typed, &error))?;
        match pathdiff::diff_paths(&real, &self.root).filter(|path| path.is_relative()) {
            Some(path) if path.as_os_str().is_empty() => Ok(".".into()),
            Some(path) => Ok(with_slashes(&path)),
            None => Err(Error::new(
                format!("{} has no path relative to the repository", real.display()),
                "move it to the repository's drive",
            )),
        }
    }
}

fn real_folder(path: &Path) -> Result<PathBuf> {
    match dunce::canonicalize(path) {
        Ok(real) if real.is_dir() => Ok(real),
        Ok(_) => Err(Error::new(format!("{} is not a folder", path.display()), "name a folder in a git repository")),
        Err(error) => Err(Error::io("open", path, &error)),
    }
}

fn git_root_of(folder: &Path) -> Result<&Path> {
    folder.ancestors().find(|folder| folder.join(".git/HEAD").exists() || folder.join(".git").is_file()).ok_or_else(
        || {
            Error::new(
                format!("{} is not in a git repository", folder.display()),
                "run `git init` first, or pass `--root DIR`",
            )
        },
    )
}

/// Git's common directory and a name for this worktree. Reading them spares every run a subprocess.
fn git_folders(git_root: &Path) -> Result<(PathBuf, String)> {
    let dot_git = git_root.join(".git");
    if dot_git.is_dir() {
        return Ok((dot_git, "main".into()));
    }
    let pointer = std::fs::read_to_string(&dot_git).map_err(|error| Error::io("read", &dot_git, &error))?;
    let own = git_root.join(pointer.trim_start_matches("gitdir:").trim());
    if !own.join("HEAD").exists() {
        return Err(Error::new(
            format!("{} points to no git directory", dot_git.display()),
            "run `git worktree repair`",
        ));
    }
    match std::fs::read_to_string(own.join("commondir")) {
        Ok(common) => {
            let name = format!("worktree-{}", own.file_name().unwrap_or_default().display());
            Ok((real_folder(&own.join(common.trim()))?, name))
        }
        // A submodule has a git directory to itself.
        Err(_) => Ok((own, "main".into())),
    }
}
