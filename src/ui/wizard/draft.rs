//! The answers so far: a request that is not carried out yet, and the settings that it would leave.

use serde_json::Value;

use crate::catalog::{Catalog, Item, ItemKind};
use crate::error::Result;
use crate::repo::Repo;
use crate::run::{self, Configure, Edit, Installation, Prepared, defaults};
use crate::settings::{self, Settings};
use crate::ui::agents::default_first;

/// These are new keys in the settings file, which they enter in this order however they were answered.
const ADDED_KEYS: [&str; 5] =
    [settings::MODELS[0], settings::MODELS[1], settings::MODELS[2], settings::GATEWAY, settings::WORKFLOW_MODEL];

pub struct Draft {
    pub repo: Repo,
    pub request: Configure,
    /// The repository as it is, with the catalog that the request names.
    pub installation: Installation,
    pub settings: Settings,
    /// The edits that the flags made.
    given: Vec<Edit>,
}

impl Draft {
    pub fn new(repo: &Repo, request: Configure) -> Result<Self> {
        let installation = Installation::for_request(repo, &request)?;
        let settings = settings_after(&installation, &request.edits)?;
        Ok(Self { repo: repo.clone(), given: request.edits.clone(), request, installation, settings })
    }

    /// An answer that repeats the present value changes nothing, so Enter does what `--yes` does.
    pub fn set(&mut self, key: &str, value: impl Into<Value>) -> Result<()> {
        let value = value.into();
        if *self.settings.get(key) == value {
            return Ok(());
        }
        self.replace(key, Some(Edit::set(key, value)))
    }

    /// Takes back the answer for `key`.
    pub fn forget(&mut self, key: &str) -> Result<()> {
        self.replace(key, self.given.iter().rfind(|edit| edit.key() == Some(key)).cloned())
    }

    /// Whether `set` would take the value.
    pub fn check(&self, key: &str, value: impl Into<Value>) -> Result<()> {
        settings_after(&self.installation, &[Edit::set(key, value)]).map(drop)
    }

    /// The chosen agents. `catalog` is a clone of this draft's, so that they can be held while it changes.
    pub fn targets<'a>(&self, catalog: &'a Catalog) -> Result<Vec<Item<'a>>> {
        catalog.targets(&self.settings).map(default_first)
    }

    /// The request, if these `edits` were made too.
    pub fn request_with(&self, edits: &[Edit]) -> Configure {
        let mut request = self.request.clone();
        request.edits.extend_from_slice(edits);
        request
    }

    pub fn routes(&self) -> Vec<&str> {
        self.settings.list(ItemKind::Route.plural())
    }

    /// The plan without the routes that are being chosen, whose own questions may still be open.
    pub fn plan_without_new_routes(&self) -> Result<Prepared> {
        let mut request = self.request.clone();
        if !self.routes().is_empty() {
            request.edits.retain(|edit| edit.key() != Some(ItemKind::Route.plural()));
        }
        run::prepare(&self.repo, request)
    }

    /// Removes the edits of `key`, and adds `edit`.
    pub fn replace(&mut self, key: &str, edit: Option<Edit>) -> Result<()> {
        let mut edits = self.request.edits.clone();
        edits.retain(|edit| edit.key() != Some(key));
        edits.extend(edit);
        edits.sort_by_key(|edit| ADDED_KEYS.iter().position(|&key| edit.key() == Some(key)));
        self.settings = settings_after(&self.installation, &edits)?;
        self.request.edits = edits;
        Ok(())
    }
}

fn settings_after(installation: &Installation, edits: &[Edit]) -> Result<Settings> {
    let mut file = installation.file.clone();
    defaults::apply_with(edits, &mut file, &installation.catalog, &installation.lock)?;
    file.settings(&installation.catalog.all_specs()?)
}
