//! What an item gives besides whole files: blocks, keys, the layout of those keys, and notices.

use serde::de::DeserializeOwned;
use serde_json::json;

use super::Renderer;
use super::engine::Scope;
use crate::catalog::Item;
use crate::catalog::manifest::{BlockRule, KeyRule};
use crate::error::{Error, Result};
use crate::format::block::Markers;
use crate::format::document::{Format, Key, holds_string, is_version_of, unversioned};
use crate::format::{json, toml};

impl Renderer<'_, '_> {
    pub(super) fn add_parts(&mut self, item: &Item, scope: &Scope) -> Result<()> {
        for rule in &item.manifest.block {
            self.scopes(rule.each.as_deref(), rule.when.as_deref(), scope)?
                .iter()
                .try_for_each(|scope| self.add_block(rule, scope))?;
        }
        for rule in &item.manifest.key {
            self.scopes(rule.each.as_deref(), rule.when.as_deref(), scope)?
                .iter()
                .try_for_each(|scope| self.add_key(item, rule, scope))?;
        }
        for rule in &item.manifest.notice {
            if self.engine.holds(rule.when.as_deref(), scope)? {
                let notice = self.text_of(&rule.path, scope)?;
                self.wanted.notices.extend(Some(notice).filter(|notice| !notice.is_empty()));
            }
        }
        if let Some(rule) = &item.manifest.layout
            && self.engine.holds(rule.when.as_deref(), scope)?
        {
            self.wanted.layout = Some(self.json_of(&rule.path, scope)?);
        }
        Ok(())
    }

    fn add_block(&mut self, rule: &BlockRule, scope: &Scope) -> Result<()> {
        let content = self.text_of(&rule.path, scope)?;
        if !content.is_empty()
            && let Some(path) = self.destination(self.engine.text(&rule.to, scope)?)?
        {
            if !Markers::fit(&path) {
                let cause = format!("{}: a [[block]] goes into {path}, whose format has no place for one", scope.label);
                return Err(Error::new(cause, "use a [[key]] for JSON, or install the whole file"));
            }
            let block = &mut self.wanted.shared.entry(path).or_default().block;
            *block = Some(block.take().map_or_else(String::new, |earlier| earlier + "\n\n") + &content);
        }
        Ok(())
    }

    fn add_key(&mut self, item: &Item, rule: &KeyRule, scope: &Scope) -> Result<()> {
        let Some(path) = self.destination(self.engine.text(&rule.to, scope)?)? else { return Ok(()) };
        let invalid = |need: &str| Error::new(format!("{}: a [[key]] {need}", scope.label), "fix the manifest");
        let value = match (&rule.value, &rule.path) {
            (Some(value), None) => Some(self.engine.data(value, scope)?),
            (None, Some(source)) => Some(self.json_of(source, scope)?),
            (None, None) => None,
            _ => return Err(invalid("takes `value` or `path`, not both")),
        };
        let text = |source: &String| self.engine.text(source, scope);
        let at = rule.at.iter().map(text).collect::<Result<Vec<_>>>()?;
        let [element, identity] = [&rule.element, &rule.identity].map(|source| source.as_ref().map(text).transpose());
        let (element, value) = match (element?, identity?, value) {
            _ if at.is_empty() => return Err(invalid("needs `at`")),
            (None, None, None) => return Err(invalid("needs `value`, `path` or `element`")),
            (Some(element), None, None) => (Some(unversioned(&element).to_owned()), element.into()),
            (Some(element), Some(name), None) if element == name || is_version_of(&element, &name) => {
                (Some(name), element.into())
            }
            (_, Some(_), _) => {
                return Err(invalid("with `identity` needs no value, and an `element` that is IDENTITY@VERSION"));
            }
            (Some(element), None, Some(value)) if !(value.is_object() && holds_string(&value, &element)) => {
                return Err(invalid("with `element` and a value needs an object that holds that string"));
            }
            (element, None, Some(value)) => (element, value),
        };
        match Format::of(&path) {
            Some(Format::Toml) => drop(toml::inline(&value).map_err(|error| invalid(&format!("for {path}: {error}")))?),
            None if !rule.json => {
                let error = invalid(&format!("goes into {path}, which is neither JSON nor TOML by its name"));
                return Err(Error {
                    hint: "use a [[block]], or add `json = true` if the file is JSON".into(),
                    ..error
                });
            }
            _ => {}
        }
        let key = Key { at, element };
        let place = (path.clone(), key.clone());
        if !item.kind.gives_way() {
            self.firm_keys.insert(place);
        } else if self.firm_keys.contains(&place) {
            return Ok(());
        }
        let parts = self.wanted.shared.entry(path.clone()).or_default();
        if value == json!({}) {
            parts.objects.insert(key.at);
        } else if parts.keys.insert(key.clone(), value.clone()).is_some_and(|other| other != value) {
            return Err(Error::new(format!("the catalog gives `{key}` in {path} two values"), "fix the catalog"));
        }
        Ok(())
    }

    fn text_of(&self, path: &str, scope: &Scope) -> Result<String> {
        let source = format!("{}/{path}", scope.folder);
        let missing = || {
            Error::new(
                format!("{}: the catalog has no {source}", scope.label),
                "add it, or remove the rule that names it",
            )
        };
        let content = self.content(self.catalog.file(&source).ok_or_else(missing)?, scope)?;
        Ok(String::from_utf8_lossy(content.trim_ascii()).into())
    }

    fn json_of<T: DeserializeOwned>(&self, path: &str, scope: &Scope) -> Result<T> {
        json::parse_as(&self.text_of(path, scope)?)
            .map_err(|problem| problem.in_file(format!("{}/{path}", scope.label)))
    }
}
