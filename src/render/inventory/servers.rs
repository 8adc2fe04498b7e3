//! The MCP servers of the settings and of the installed items.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::catalog::Item;
use crate::error::{Error, Result};
use crate::render::engine::{Engine, Scope};
use crate::settings::Settings;
use crate::settings::server::Declared;

#[derive(Debug, Clone, Serialize)]
pub struct Server {
    pub name: String,
    /// The item that declares it, or none for the setting `mcp`.
    pub item: Option<String>,
    pub command: Option<String>,
    pub args: Vec<String>,
    pub url: Option<String>,
    pub env: Vec<String>,
    pub values: BTreeMap<String, String>,
    pub timeout: Option<u64>,
}

/// Sorted by name. The settings win over an item.
pub fn servers(items: &[Item], settings: &Settings, engine: &Engine) -> Result<Vec<Server>> {
    let mut all = BTreeMap::<_, (Declared, Option<&str>)>::new();
    for item in items {
        let scope = Scope::of(item);
        for (name, rule) in &item.manifest.mcp {
            if !engine.holds(rule.when.as_deref(), &scope)? {
                continue;
            }
            let invalid = |cause| Error::new(format!("{}: {cause}", item.label), "fix the manifest");
            let declared = Declared::read(name, &engine.data(&rule.server, &scope)?).map_err(invalid)?;
            if let Some((_, Some(other))) =
                all.insert(name.clone(), (declared.clone(), Some(item.name))).filter(|(other, _)| *other != declared)
            {
                let cause = format!("`{other}` and `{}` both declare the MCP server `{name}`", item.name);
                return Err(Error::new(cause, "install only one of them"));
            }
        }
    }
    all.extend(settings.servers().map(|(name, declared)| (name.to_owned(), (declared, None))));
    let server = |(name, (declared, item)): (String, (Declared, Option<&str>))| {
        let Declared { command, url, env, values, timeout } = declared;
        let mut words = command.into_iter();
        Server {
            name,
            item: item.map(String::from),
            command: words.next(),
            args: words.collect(),
            url,
            env,
            values,
            timeout,
        }
    };
    Ok(all.into_iter().map(server).collect())
}
