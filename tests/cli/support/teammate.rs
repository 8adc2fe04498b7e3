//! A fresh clone on a machine whose programs are all scripts, whatever is really installed.

use std::ops::Deref;
use std::process::Command;

use serde_json::Value;

use super::terminal::{SMALL, Terminal};
use super::{Ran, Scratch};

pub struct Teammate(Scratch);

impl Teammate {
    /// The clone of a repository that was set up with `flags`. OpenCode and OpenSpec are installed.
    pub fn of(flags: &str) -> Self {
        let first = Scratch::beside_fixture();
        first.ok(&format!("init --yes --catalog ../catalog {flags}"));
        first.commit();
        let clone = Self(first.clone_to("clone", &[]));
        for program in ["git", "sleep", "mkdir", "cp"] {
            clone.link(&format!("../home/bin/{program}"), which::which(program).unwrap().to_str().unwrap());
        }
        clone.install_program("opencode", "echo 1.19.5");
        clone.install_program("openspec", "echo 1.13.2");
        clone
    }

    pub fn uninstall_program(&self, name: &str) {
        self.remove(&format!("../home/bin/{name}"));
    }

    pub fn isolated(&self, line: &str) -> Command {
        let mut command = self.command(line);
        command.env("PATH", self.home().join("bin")).env("INSPAN_CHECK_SECONDS", "600");
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        Ran::of(&mut self.isolated(line))
    }

    pub fn in_terminal(&self, line: &str) -> Terminal {
        // No server can have port 0, so there is no list of models.
        Terminal::start(self.isolated(line).env("INSPAN_MODELS_URL", "http://127.0.0.1:0/"), SMALL)
    }

    #[track_caller]
    pub fn assert_clean(&self) {
        assert_eq!(self.git(&["status", "--porcelain"]), "");
    }
}

impl Deref for Teammate {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.0
    }
}

impl Ran {
    /// The check of that name in the JSON of `join` or `doctor`, or null.
    pub fn check(&self, name: &str) -> Value {
        self.json()["checks"]
            .as_array()
            .unwrap()
            .iter()
            .find(|check| check["name"] == name)
            .cloned()
            .unwrap_or_default()
    }
}
