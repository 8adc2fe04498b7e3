//! `list`.

use serde_json::json;

use crate::catalog::{Item, ItemKind};
use crate::cli::context::Context;
use crate::error::Result;
use crate::repo::git;
use crate::run::Installation;
use crate::settings;
use crate::ui::output::{self, BOLD, DIM, GOOD, PLAIN, Text, WARN};
use crate::ui::{Exit, skills};

pub fn list(context: &Context) -> Result<Exit> {
    let repo = context.repo()?;
    let Installation { installed, catalog, mut settings, mut file, lock, .. } = Installation::of(&repo)?;
    if !installed {
        file.set(settings::REPO, &git::platforms(&repo).1.into())?;
        settings = file.settings(&catalog.core_specs())?;
    }
    let skills = file.skills()?;
    let commit_of = |name| lock.pin_of(name).map(|pin| pin.commit.as_str());
    let (mut items, always) = (catalog.items()?, catalog.always_here(&settings)?);
    items.retain(|item| ItemKind::CHOSEN.contains(&item.kind));
    items.sort_by_key(|item| item.kind);
    let always_by = |item: &Item| always.iter().find(|always| always.item.name == item.name).map(|always| always.layer);
    let is_installed = |item: &Item| {
        let mut chosen = settings.list(item.kind.plural()).into_iter();
        lock.always.contains(item.name) || chosen.any(|chosen| chosen.eq_ignore_ascii_case(item.name))
    };
    let lacking_on = |item: &Item| catalog.lacking_on(*item, &settings);
    if context.json {
        let rows = items.iter().map(|item| {
            json!({
                "name": item.name, "kind": item.kind, "installed": is_installed(item), "always": always_by(item),
                "available": lacking_on(item).is_none(), "description": item.manifest.description
            })
        });
        let skills = skills.iter().map(|(name, it)| {
            json!({ "name": name, "kind": name.role, "source": it.source, "path": it.path, "commit": commit_of(name) })
        });
        output::json(&json!({ "items": rows.collect::<Vec<_>>(), "skills": skills.collect::<Vec<_>>() }));
        return Ok(Exit::Done);
    }
    let width = items.iter().map(|item| item.name.len()).max().unwrap_or_default();
    let state_width = if items.iter().any(|item| lacking_on(item).is_some()) { "unavailable".len() } else { 0 };
    let mut text = Text::default();
    for group in items.chunk_by(|one, other| one.kind == other.kind) {
        text.line(BOLD, group[0].kind.plural());
        for item in group {
            let (style, state, remark) = match (is_installed(item), always_by(item), lacking_on(item)) {
                (true, layer, _) => (GOOD, "installed", layer.map(|layer| format!(" (always, by {layer})"))),
                (false, _, Some(platform)) => (WARN, "unavailable", Some(format!(" (not on {platform})"))),
                (false, _, None) => (DIM, "available", None),
            };
            text.span(PLAIN, format!("  {:width$}  ", item.name)).span(style, format!("{state:state_width$}"));
            text.span(PLAIN, format!("  {}", item.manifest.description)).line(DIM, remark.unwrap_or_default());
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
