//! `list`.

use serde_json::json;

use crate::catalog::ItemKind;
use crate::cli::context::Context;
use crate::error::Result;
use crate::run::Installation;
use crate::ui::output::{self, BOLD, DIM, GOOD, PLAIN, Text};
use crate::ui::{Exit, skills};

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
