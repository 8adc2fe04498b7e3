//! `list`, `add` and `remove`.

use clap::Args;
use serde_json::json;

use super::config::SetFlags;
use super::skills::SourceFlags;
use crate::catalog::ItemKind;
use crate::cli::context::{Context, WriteFlags};
use crate::error::{Error, Result};
use crate::run::{Configure, Edit, Installation, Intent};
use crate::settings;
use crate::source::pasted::Pasted;
use crate::ui::output::{self, BOLD, DIM, GOOD, PLAIN, Text};
use crate::ui::{Exit, skills};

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
    /// Names from `inspan list`; or one source of skills: OWNER/REPO[/PATH][#REF], OWNER/REPO@SKILL, a URL or a ./folder
    #[arg(value_name = "NAME", required_unless_present_any = ["template", "from"])]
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
    #[command(flatten)]
    source: SourceFlags,
}

impl Add {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let (sources, names): (Vec<_>, Vec<_>) = self.names.into_iter().partition(|name| Pasted::is_one(name));
        let names: Vec<_> =
            names.iter().flat_map(|list| list.split(',')).map(String::from).chain(self.template).collect();
        let is_alone = sources.len() == 1 && names.is_empty();
        if !is_alone && self.source.from.is_none() && (!sources.is_empty() || self.source.are_given()) {
            let hint = "for example `inspan add OWNER/REPO --skill NAME`; write a folder as ./NAME";
            return Err(Error::new("skills are added from one source at a time, with no other name beside it", hint));
        }
        let mut request = Configure::new(format!("add {}", names.join(" ")), Intent::Change);
        request.edits.extend(names.into_iter().map(Edit::Add).chain(self.gateway.edits()).chain(self.set.edits()?));
        if let Some(source) = sources.first() {
            return self.source.run(context, source, request, self.write);
        } else if let Some(file) = &self.source.from {
            return self.source.take_over(context, file, request, self.write);
        }
        context.perform(&context.repo()?, request, self.write, Some("`inspan doctor` shows what else it needs"))
    }
}

#[derive(Debug, Args)]
pub struct Remove {
    /// Names from `inspan list`, or a source for all its skills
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
    let Installation { catalog, settings, file, lock, .. } = Installation::of(&context.repo()?)?;
    let skills = file.skills()?;
    let commit_of = |name| lock.pin_of(name).map(|pin| pin.commit.as_str());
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
        let skills = skills.iter().map(|(name, it)| {
            json!({ "name": name, "kind": name.role, "source": it.source, "path": it.path, "commit": commit_of(name) })
        });
        output::json(&json!({ "items": rows.collect::<Vec<_>>(), "skills": skills.collect::<Vec<_>>() }));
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
    if !skills.is_empty() {
        text.line(BOLD, "from other repositories");
    }
    for (name, it) in &skills {
        text.span(PLAIN, format!("  {name:width$}  ")).span(GOOD, "installed");
        text.line(PLAIN, format!("  {}", skills::at(&it.source, commit_of(name))));
    }
    text.print();
    Ok(Exit::Done)
}
