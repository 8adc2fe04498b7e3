//! `list`, `add` and `remove`.

use clap::Args;
use serde_json::json;

use super::config::SetFlags;
use crate::catalog::ItemKind;
use crate::cli::context::{Context, WriteFlags};
use crate::error::Result;
use crate::run::{Configure, Edit, Installation, Intent};
use crate::settings;
use crate::ui::Exit;
use crate::ui::output::{self, BOLD, DIM, GOOD, PLAIN, Text};

#[derive(Debug, Default, Args)]
pub struct GatewayFlags {
    /// The OpenAI-compatible endpoint that workers send code and prompts to; or forge
    #[arg(long, value_name = "URL")]
    gateway: Option<String>,
    /// The model that workers ask the gateway for
    #[arg(long, value_name = "ID")]
    model: Option<String>,
    /// What runs an agent on Actions: gh-aw, or plain for workflows that need no compiler
    #[arg(long, value_name = "NAME")]
    runtime: Option<String>,
}

impl GatewayFlags {
    pub fn edits(&self) -> impl Iterator<Item = Edit> {
        let given = [
            (settings::GATEWAY, &self.gateway),
            (settings::WORKFLOW_MODEL, &self.model),
            (settings::RUNTIME, &self.runtime),
        ];
        given.into_iter().filter_map(|(key, text)| Some(Edit::typed(key, text.as_ref()?)))
    }
}

#[derive(Debug, Args)]
pub struct Add {
    /// Names from `inspan list`
    #[arg(value_name = "NAME", value_delimiter = ',', required_unless_present = "template")]
    names: Vec<String>,
    /// The same as naming the template
    #[arg(long, value_name = "NAME")]
    template: Vec<String>,
    #[command(flatten)]
    gateway: GatewayFlags,
    #[command(flatten)]
    set: SetFlags,
    #[command(flatten)]
    write: WriteFlags,
}

impl Add {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let names = [self.names, self.template].concat();
        let mut request = Configure::new(format!("add {}", names.join(" ")), Intent::Change);
        request.edits.extend(names.into_iter().map(Edit::Add).chain(self.gateway.edits()).chain(self.set.edits()?));
        context.perform(&context.repo()?, request, self.write, Some("`inspan doctor` shows what else it needs"))
    }
}

#[derive(Debug, Args)]
pub struct Remove {
    /// Names from `inspan list`
    #[arg(value_name = "NAME", value_delimiter = ',', required = true)]
    names: Vec<String>,
    #[command(flatten)]
    write: WriteFlags,
}

impl Remove {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let mut request = Configure::new(format!("remove {}", self.names.join(" ")), Intent::Change);
        request.edits.extend(self.names.into_iter().map(Edit::Remove));
        context.perform(&context.repo()?, request, self.write, None)
    }
}

pub fn list(context: &Context) -> Result<Exit> {
    let Installation { catalog, settings, .. } = Installation::of(&context.repo()?)?;
    let mut items = catalog.items()?;
    items.retain(|item| ItemKind::CHOSEN.contains(&item.kind));
    items.sort_by_key(|item| item.kind);
    let is_installed = |kind: ItemKind, name: &str| {
        settings.list(kind.plural()).iter().any(|chosen| chosen.eq_ignore_ascii_case(name))
    };
    if context.json {
        let rows = items.iter().map(|item| {
            let installed = is_installed(item.kind, item.name);
            json!({ "name": item.name, "kind": item.kind, "installed": installed, "description": item.manifest.description })
        });
        output::json(&json!({ "items": rows.collect::<Vec<_>>() }));
        return Ok(Exit::Done);
    }
    let width = items.iter().map(|item| item.name.len()).max().unwrap_or_default();
    let mut text = Text::default();
    for group in items.chunk_by(|one, other| one.kind == other.kind) {
        text.line(BOLD, group[0].kind.plural());
        for item in group {
            let (style, state) =
                if is_installed(item.kind, item.name) { (GOOD, "installed") } else { (DIM, "available") };
            text.span(PLAIN, format!("  {:width$}  ", item.name)).span(style, state);
            text.line(PLAIN, format!("  {}", item.manifest.description));
        }
    }
    text.print();
    Ok(Exit::Done)
}
