//! `agent`: what a plain worker's job and the sandbox call. It is no part of the contract with users.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use clap::Subcommand;

use crate::agent::bridge;
use crate::agent::stage::run_in_job;
use crate::error::{Error, Result};
use crate::ui::{Exit, output, route};

#[derive(Debug, Subcommand)]
pub enum Agent {
    /// Run the agent that AGENT and PROMPT describe, on the task in DIR/task
    Stage {
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// Run a program in the sandbox, with a way to the relay
    Bridge { program: OsString, arguments: Vec<OsString> },
    /// Print where this program is, behind any launcher
    Path,
}

impl Agent {
    pub fn run(self) -> Result<Exit> {
        match self {
            Self::Stage { folder } => stage(&folder).map_err(route::without_commands)?,
            Self::Bridge { program, arguments } => {
                return Ok(Exit::needing_person(bridge::run(&program, &arguments)? != Some(0)));
            }
            Self::Path => {
                let path = env::current_exe().map_err(|error| Error::io("find", Path::new("inspan"), &error))?;
                output::raw(&[path.as_os_str().as_encoded_bytes(), b"\n"].concat());
            }
        }
        Ok(Exit::Done)
    }
}

fn stage(folder: &Path) -> Result<()> {
    let given = |name| env::var(name).map_err(|_| Error::new(format!("{name} is not set"), "use `inspan run` instead"));
    let outputs = PathBuf::from(given("GITHUB_OUTPUT")?);
    run_in_job(&given("AGENT")?, &given("PROMPT")?, folder, &mut |event| route::log(&event))?;
    let passed = fs::OpenOptions::new().append(true).open(&outputs);
    passed.and_then(|mut file| writeln!(file, "detection_success=true")).map_err(|it| Error::io("write", &outputs, &it))
}
