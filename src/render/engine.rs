//! MiniJinja, set up for files that hold Actions expressions and shell.

use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Serde, ValueKind, merge_maps};
use minijinja::{AutoEscape, Environment, ErrorKind, UndefinedBehavior, Value, context};
use serde::Serialize;
use url::Url;

use crate::catalog::{Catalog, File, Item};
use crate::error::{Error, Result};
use crate::format::{json, text, toml, yaml};
use crate::net;

/// Instructions for one template. A catalog is untrusted, and must not be able to hang a run.
const FUEL: u64 = 2_000_000;

pub struct Engine<'a>(Environment<'a>);

/// The names that differ from one file to the next.
#[derive(Clone)]
pub struct Scope<'a> {
    /// Names the manifest in errors.
    pub folder: &'a str,
    pub item: Value,
    pub it: Value,
    /// A map of the names that only a target has.
    pub more: Value,
}

impl<'a> Scope<'a> {
    pub fn of(item: &Item<'a>) -> Self {
        Self { folder: item.folder, item: Value::UNDEFINED, it: Value::UNDEFINED, more: Value::UNDEFINED }
    }

    fn names(&self) -> Value {
        let names = context! { item => self.item.clone(), it => self.it.clone() };
        if self.more.is_undefined() { names } else { merge_maps([names, self.more.clone()]) }
    }
}

impl<'a> Engine<'a> {
    pub fn new(catalog: &Catalog) -> Self {
        let mut syntax = SyntaxConfig::builder();
        syntax.block_delimiters("<%", "%>").variable_delimiters("<%=", "%>").comment_delimiters("<%#", "%>");
        syntax.trim_blocks(true).lstrip_blocks(true).keep_trailing_newline(true);
        let mut environment = Environment::new();
        environment.set_syntax(syntax.build().expect("the delimiters are distinct"));
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        environment.set_auto_escape_callback(|_| AutoEscape::None);
        environment.set_debug(false);
        environment.set_fuel(Some(FUEL));
        environment.set_formatter(|out, _, value| match value.kind() {
            ValueKind::None => Err(invalid("a setting without a value is printed")),
            ValueKind::Bool => Ok(write!(out, "{}", value.is_true())?),
            _ => Ok(write!(out, "{value}")?),
        });
        environment.add_filter("json", |value| as_data(value).map(|value| json::inline(&value)));
        environment.add_filter("yaml", |value| as_data(value).map(|value| yaml::inline(&value)));
        environment.add_filter("yaml_block", |value, indent: u8| {
            as_data(value).map(|value| yaml::block(&value, indent.into()))
        });
        environment
            .add_filter("toml", |value| toml::readable(&as_data(value)?).map_err(|error| invalid(error.to_string())));
        environment.add_filter("sh", as_shell_word);
        environment.add_filter("host", |url: &str| as_url(url).map(|url| url.host_str().map(String::from)));
        environment.add_filter("port", |url: &str| as_url(url).map(|url| url.port()));
        environment.add_test("loopback", |url: &str| as_url(url).map(|url| net::is_loopback(&url)));
        environment.add_function("refuse", |because: String, hint: String| {
            Err::<(), _>(invalid("refused").with_source(Error::new(because, hint)))
        });
        let catalog = catalog.clone();
        environment.set_loader(move |path| {
            Ok(catalog.file(path).map(|file| String::from_utf8_lossy(file.content).into_owned()))
        });
        Self(environment)
    }

    pub fn define(&mut self, name: impl Into<String>, value: impl Serialize) {
        self.0.add_global(name.into(), Serde(value));
    }

    /// Gives every template the names in an item's `[define]`.
    pub fn define_from(&mut self, item: &Item) -> Result<()> {
        for (name, expression) in &item.manifest.define {
            let not_text =
                || Error::new(format!("the catalog's {}: [define] takes strings", item.folder), "fix the manifest");
            let value = self.evaluate(expression.as_str().ok_or_else(not_text)?, &Scope::of(item))?;
            self.0.add_global(name.clone(), value);
        }
        Ok(())
    }

    pub fn file(&self, file: File, scope: &Scope) -> Result<String> {
        let source = text::decode(file.content).map_err(|problem| problem.in_file(file.path))?;
        // A template for each element of a list is compiled once, and kept.
        let rendered = match scope.it.is_undefined() {
            true => self.0.render_named_str(file.path, source, scope.names()),
            false => self.0.get_template(file.path).and_then(|template| template.render(scope.names())),
        };
        rendered.map_err(|error| explain(&error, None))
    }

    /// A string from a manifest.
    pub fn text(&self, source: &str, scope: &Scope) -> Result<String> {
        if !source.contains("<%") {
            return Ok(source.to_owned());
        }
        self.0.render_str(source, scope.names()).map_err(|error| explain(&error, Some((scope, source))))
    }

    /// A value from a manifest, with each string in it rendered.
    pub fn data(&self, value: &serde_json::Value, scope: &Scope) -> Result<serde_json::Value> {
        use serde_json::Value::{Array, Object, String};
        match value {
            String(source) => self.text(source, scope).map(String),
            Array(elements) => elements.iter().map(|element| self.data(element, scope)).collect(),
            Object(members) => {
                members.iter().map(|(name, member)| Ok((name.clone(), self.data(member, scope)?))).collect()
            }
            other => Ok(other.clone()),
        }
    }

    /// Whether a `when` holds. None always does.
    pub fn holds(&self, condition: Option<&str>, scope: &Scope) -> Result<bool> {
        condition.map_or(Ok(true), |condition| Ok(self.evaluate(condition, scope)?.is_true()))
    }

    /// A scope for each element of an `each`, or just `scope` without one.
    pub fn each<'s>(&self, list: Option<&str>, scope: &Scope<'s>) -> Result<Vec<Scope<'s>>> {
        let Some(list) = list else { return Ok(vec![scope.clone()]) };
        let elements = self.evaluate(list, scope)?.try_iter().map_err(|error| explain(&error, Some((scope, list))))?;
        Ok(elements.map(|it| Scope { it, ..scope.clone() }).collect())
    }

    fn evaluate(&self, expression: &str, scope: &Scope) -> Result<Value> {
        let value =
            self.0.compile_expression_owned(expression.to_owned()).and_then(|compiled| compiled.eval(scope.names()));
        value.and_then(defined).map_err(|error| explain(&error, Some((scope, expression))))
    }
}

fn invalid(detail: impl Into<String>) -> minijinja::Error {
    minijinja::Error::new(ErrorKind::InvalidOperation, detail.into())
}

fn defined(value: Value) -> Result<Value, minijinja::Error> {
    if value.is_undefined() { Err(ErrorKind::UndefinedError.into()) } else { Ok(value) }
}

fn as_data(value: Value) -> Result<serde_json::Value, minijinja::Error> {
    serde_json::to_value(defined(value)?).map_err(|error| invalid(error.to_string()))
}

fn as_shell_word(value: Value) -> Result<String, minijinja::Error> {
    let word = match defined(value)? {
        value if value.is_none() => String::new(),
        value if value.kind() == ValueKind::Bool => value.is_true().to_string(),
        value => value.to_string(),
    };
    Ok(format!("'{}'", word.replace('\'', r"'\''")))
}

fn as_url(text: &str) -> Result<Url, minijinja::Error> {
    Url::parse(text).ok().filter(Url::has_host).ok_or_else(|| invalid(format!("`{text}` has no host")))
}

/// Names the innermost template, or passes on what `refuse` said.
fn explain(error: &minijinja::Error, in_manifest: Option<(&Scope, &str)>) -> Error {
    let chain = || std::iter::successors(Some(error as &dyn std::error::Error), |error| error.source());
    if let Some(refusal) = chain().find_map(|error| error.downcast_ref::<Error>()) {
        return refusal.clone();
    }
    let error = chain().filter_map(|error| error.downcast_ref::<minijinja::Error>()).last().unwrap_or(error);
    let place = match in_manifest {
        Some((scope, source)) => format!("{}, in `{source}`", scope.folder),
        None => format!("{}:{}", error.name().unwrap_or_default(), error.line().unwrap_or(1)),
    };
    let detail = error.detail().map(|detail| format!(": {detail}")).unwrap_or_default();
    Error::new(
        format!("the catalog's {place}: {}{detail}", error.kind()),
        "fix the catalog, then run the command again",
    )
}
