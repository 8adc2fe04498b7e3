//! The table of what a machine may need.

use semver::Version;

use super::probe::{self, Fault, Probed, in_home};
use super::{Check, Machine, State, command_line, side_by_side};
use crate::error::{Error, Result};
use crate::settings::{self, Settings};

#[derive(Debug, Clone)]
pub struct Need {
    /// Also what `programs` in a manifest calls it.
    pub name: &'static str,
    pub required: bool,
    pub at_least: Option<Version>,
    probe: fn(&Machine) -> Probed,
    remedy: Remedy,
}

#[derive(Debug, Clone, Copy)]
enum Remedy {
    /// inspan can install this package with npm.
    Npm(&'static str),
    /// inspan can run this.
    Run(&'static [&'static str]),
    /// It takes a person: an administrator's rights, a browser, or a choice of package manager.
    Tell(&'static str),
}

pub const GET_NODE: &str = "install Node.js from https://nodejs.org";

static TABLE: [Need; 17] = {
    use Remedy::{Npm, Run, Tell};
    [
        required("git", |machine| probe::version(machine, "git"), Tell("install it from https://git-scm.com")),
        required("opencode", |machine| probe::version(machine, "opencode"), Npm("opencode-ai@1.19.5")),
        required("openspec", |machine| probe::version(machine, "openspec"), Npm("@fission-ai/openspec@1.13.2")),
        required("gh", probe::gh, Tell("install it from https://cli.github.com")),
        required("az", probe::az, Tell("install it from https://aka.ms/azure-cli")),
        required(
            "azure-devops",
            probe::az_devops,
            Run(&["az", "extension", "add", "--name", "azure-devops", "--version", "1.0.7"]),
        ),
        required(
            "acli",
            |machine| probe::signed_in(machine, &["acli", "jira", "auth", "status"], "acli jira auth login --web"),
            Tell("install it from https://developer.atlassian.com/cloud/acli"),
        ),
        required(
            "glab",
            |machine| probe::signed_in(machine, &["glab", "auth", "status"], "glab auth login"),
            Tell("install it from https://gitlab.com/gitlab-org/cli"),
        ),
        required("node", |machine| probe::version(machine, "node"), Tell(GET_NODE)),
        required("codex", |machine| probe::version(machine, "codex"), Npm("@openai/codex@0.177.4")),
        required("bash", |machine| probe::version(machine, "bash"), Tell("install it with your package manager")),
        required("jq", |machine| probe::version(machine, "jq"), Tell("install it from https://jqlang.org")),
        optional("rtk", probe::rtk, Tell("brew install rtk")),
        optional("codegraph", |machine| probe::version(machine, "codegraph"), Npm("@colbymchenry/codegraph@1.6.1")),
        optional(
            "codegraph index",
            |machine| probe::folder_or_file(Some(machine.repo.root.join(".codegraph/codegraph.db"))),
            Tell("codegraph init"),
        ),
        optional("memory", |machine| probe::on_path(machine, "agentmemory"), Npm("@agentmemory/agentmemory@0.9.29")),
        optional(
            "browser",
            |_| probe::folder_or_file(in_home(".opencode-browser/extension")),
            Tell("npx @different-ai/opencode-browser@4.6.1 install"),
        ),
    ]
};

const fn required(name: &'static str, probe: fn(&Machine) -> Probed, remedy: Remedy) -> Need {
    Need { name, required: true, at_least: None, probe, remedy }
}

const fn optional(name: &'static str, probe: fn(&Machine) -> Probed, remedy: Remedy) -> Need {
    Need { name, required: false, at_least: None, probe, remedy }
}

/// The row of a program or a tool. There is none for quota, which OpenCode fetches, nor for the tools that are skills.
pub fn named(name: &str) -> Option<Need> {
    TABLE.iter().find(|need| need.name == name).cloned()
}

/// The command-line programs for values of `platform.backlog` and `platform.repo`.
pub fn for_platforms(platforms: &[&str]) -> Vec<Need> {
    let is_needed = |need: &&Need| {
        platforms.iter().any(|platform| {
            matches!(
                (*platform, need.name),
                ("github", "gh") | ("azure", "az" | "azure-devops") | ("jira", "acli") | ("gitlab", "glab")
            )
        })
    };
    TABLE.iter().filter(is_needed).cloned().collect()
}

/// All that the settings call for, apart from the `programs` of catalog items.
pub fn for_settings(settings: &Settings) -> Vec<Need> {
    let platforms = [settings::BACKLOG, settings::REPO].map(|key| settings.text(key).unwrap_or_default());
    let is_enabled = |need: &&Need| {
        let tool = need.name.split(' ').next().unwrap_or_default();
        settings.is_on(&format!("{}{tool}", settings::TOOLS_PREFIX)) || (tool == "browser" && platforms[0] == tool)
    };
    let always = ["git", "opencode", "openspec"].into_iter().filter_map(named);
    always.chain(for_platforms(&platforms)).chain(TABLE.iter().filter(is_enabled).cloned()).collect()
}

/// Checks them side by side, in their order. It fails only on Ctrl-C.
pub fn check(machine: &Machine, needs: &[Need]) -> Result<Vec<Check>> {
    let checks = side_by_side(needs, |need| need.check(machine));
    if machine.was_interrupted() { Err(Error::cancelled()) } else { Ok(checks) }
}

impl Need {
    pub fn at_least(self, major: u64) -> Self {
        Self { at_least: Some(Version::new(major, 0, 0)), ..self }
    }

    pub fn check(&self, machine: &Machine) -> Check {
        let check = match (self.probe)(machine).and_then(|found| self.new_enough(found)) {
            Ok(detail) => Check::fine(self.name, detail),
            Err(Fault { state, detail, fix }) => {
                Check::fault(self.name, state, detail, fix.unwrap_or_else(|| self.remedy()))
            }
        };
        Check { required: self.required, ..check }
    }

    /// The command that installs it at its pinned version, where inspan can run one.
    pub fn install_command(&self) -> Option<Vec<&'static str>> {
        match self.remedy {
            Remedy::Npm(package) => Some(vec!["npm", "install", "--global", package]),
            Remedy::Run(words) => Some(words.into()),
            Remedy::Tell(_) => None,
        }
    }

    fn remedy(&self) -> String {
        match self.remedy {
            Remedy::Tell(text) => text.into(),
            _ => command_line(&self.install_command().unwrap_or_default()),
        }
    }

    fn new_enough(&self, found: String) -> Probed {
        let Some(least) = &self.at_least else { return Ok(found) };
        match probe::version_in(&found) {
            Some(version) if version >= *least => Ok(found),
            Some(_) => Err(Fault::missing(format!("found {found}, and it must be {least} or newer"))),
            None => Err(Fault {
                state: State::CouldNotCheck,
                ..Fault::missing(format!("it names no version, and must be {least} or newer"))
            }),
        }
    }
}
