//! The jobs that add skills: opening a source, and turning a choice into a request.

use std::sync::Arc;

use super::picker::{Choice, Picker};
use crate::catalog::load::LoadedCatalogs;
use crate::error::{Error, Result};
use crate::repo::Repo;
use crate::run::vendored::Offering;
use crate::run::{Configure, Intent};
use crate::settings::skills::Skills;
use crate::source::pasted::Pasted;
use crate::ui::output::Text;
use crate::ui::skills;
use crate::vendor::Plugin;

/// A source that is open in the picker.
pub struct Adding {
    pub picker: Picker,
    /// Holds the commit that the picker shows, so that the plan takes the same.
    pub loaded: LoadedCatalogs,
    /// The hooks and servers of the plugins in the last choice.
    pub left_out: Text,
}

pub fn open(repo: &Repo, typed: &str, installed: Skills) -> Result<Adding> {
    let (pasted, loaded) = (Pasted::parse(repo, typed)?, LoadedCatalogs::default());
    let offering = Offering::open(repo, &loaded, &pasted, false)?;
    let picker = Picker::new(Arc::new(offering), installed, pasted.name.as_deref())?;
    Ok(Adding { picker, loaded, left_out: Text::default() })
}

/// Fetches the plugins that are in other repositories. The text says what of the plugins is left out.
pub fn request(repo: &Repo, offering: &Offering, loaded: LoadedCatalogs, choice: Choice) -> Result<(Configure, Text)> {
    let Choice { mut additions, plugins } = choice;
    let is_chosen = |plugin: &&Plugin| {
        plugin.parts.iter().any(|(_, path)| additions.iter().any(|addition| addition.declared.place() == path))
    };
    let mut left_out = skills::left_out(&Vec::from_iter(offering.found.plugins.iter().filter(is_chosen)));
    for name in plugins {
        let (parts, other) = offering.of_plugin(repo, &loaded, offering.plugin(&name)?)?;
        if parts.is_empty() {
            let cause = format!("the plugin {name} has no skill, agent or command");
            return Err(Error::new(cause, "untick it; `inspan mcp add` declares a server"));
        }
        additions.extend(parts);
        left_out.append(&skills::left_out(&Vec::from_iter(other.iter().flat_map(|other| &other.found.plugins))));
    }
    let mut request =
        Configure { loaded, ..Configure::new(format!("add {}", offering.snapshot.address), Intent::Change) };
    request.skills.add = additions;
    Ok((request, left_out))
}
