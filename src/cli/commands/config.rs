//! `config get`, `set` and `unset`.

use clap::Subcommand;
use serde_json::Value;

use crate::catalog::source::Freshness;
use crate::cli::Exit;
use crate::cli::context::{Context, WriteFlags};
use crate::cli::output::{self, PLAIN, Text};
use crate::error::Result;
use crate::format::json;
use crate::run::{Edit, Intent, Request, Survey, edits, not_installed};
use crate::{catalog, settings};

#[derive(Debug, Subcommand)]
pub enum Config {
    /// Print a setting, a group such as `models`, or all of them
    Get { key: Option<String> },
    /// Change a setting and apply it. A list is comma-separated, or JSON
    Set {
        key: String,
        #[arg(allow_negative_numbers = true)]
        value: String,
        #[command(flatten)]
        write: WriteFlags,
    },
    /// Return a setting to its default and apply it
    Unset {
        key: String,
        #[command(flatten)]
        write: WriteFlags,
    },
}

impl Config {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let (command, edit, write) = match self {
            Self::Get { key } => return get(context, key.as_deref()),
            Self::Set { key, value, write } => (format!("config set {key}"), Edit::Typed(key, value), write),
            Self::Unset { key, write } => (format!("config unset {key}"), Edit::Set(key, Value::Null), write),
        };
        let mut request = Request::new(command, Intent::Change);
        if edit.key() == Some(settings::CATALOGS) {
            request.freshness = Freshness::Newest;
        }
        request.edits.push(edit);
        context.perform(&context.repo()?, request, write, None)
    }
}

fn get(context: &Context, key: Option<&str>) -> Result<Exit> {
    let repo = context.repo()?;
    let survey = Survey::of(&repo)?;
    if !survey.installed {
        return Err(not_installed(&repo));
    }
    let all = survey.settings.nested();
    let known = key.into_iter().flat_map(|key| key.split('.')).try_fold(&all, |parent, name| parent.get(name));
    let key = key.unwrap_or_default();
    let value = known.map_or_else(|| survey.file.raw(key), Ok)?;
    if known.is_none() && value.is_null() {
        edits::spec_of(&catalog::specs(&survey.catalog.items()?), key)?;
    }
    match value {
        _ if context.json => output::json(value),
        Value::Null => {}
        Value::String(text) => output::say(text),
        Value::Object(_) if known.is_some() => {
            let mut text = Text::default();
            for (name, value) in
                survey.settings.iter().filter(|(name, _)| key.is_empty() || name.starts_with(&format!("{key}.")))
            {
                text.line(PLAIN, format!("{name} = {}", json::inline(value)));
            }
            text.print();
        }
        other => output::say(json::inline(other)),
    }
    Ok(Exit::Done)
}
