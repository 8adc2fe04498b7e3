//! Prints the rows in the order of the arguments, and the total.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use super::Row;
use super::remarks::Gathered;
use crate::ui::Exit;
use crate::ui::output::{self, BAD, BOLD, DIM, GOOD, PLAIN, Text, WARN};

/// A longer name pushes only its own row aside.
const MAX_NAME_WIDTH: usize = 40;
const STATE_WIDTH: usize = 8;

/// What follows the rows and their total.
#[derive(Default)]
pub struct Ending {
    pub text: Text,
    /// The keys beside `repos`.
    pub json: Vec<(&'static str, Value)>,
}

pub struct Table<'a> {
    names: Vec<Cow<'a, str>>,
    name_width: usize,
    is_json: bool,
    /// Of the rows that are printed. None for one that was skipped.
    exits: Vec<Option<Exit>>,
    /// These wait for an earlier one, in the form that takes the least memory.
    waiting: BTreeMap<usize, (Option<Exit>, Shown)>,
    remarks: Gathered,
}

enum Shown {
    Text(Text),
    Json(String),
}

impl<'a> Table<'a> {
    pub fn start(folders: impl Iterator<Item = &'a Path>, is_json: bool) -> Self {
        let names: Vec<_> = folders.map(Path::to_string_lossy).collect();
        let name_width = names.iter().map(|name| name.width()).max().unwrap_or_default().min(MAX_NAME_WIDTH);
        if is_json {
            output::raw(b"{\"repos\": [");
        }
        Self { names, name_width, is_json, exits: Vec::new(), waiting: BTreeMap::new(), remarks: Gathered::default() }
    }

    pub fn add(&mut self, index: usize, mut row: Row) {
        self.remarks.add(index, std::mem::take(&mut row.remarks));
        let (name, exit) = (&self.names[index], (!row.is_skipped).then_some(row.exit));
        let shown = if self.is_json { Shown::Json(as_json(name, row)) } else { Shown::Text(self.as_text(name, &row)) };
        self.waiting.insert(index, (exit, shown));
        while let Some((exit, shown)) = self.waiting.remove(&self.exits.len()) {
            match shown {
                Shown::Text(text) => text.print(),
                Shown::Json(json) if self.exits.is_empty() => output::raw(format!("\n  {json}").as_bytes()),
                Shown::Json(json) => output::raw(format!(",\n  {json}").as_bytes()),
            }
            self.exits.push(exit);
        }
    }

    pub fn finish(mut self, ending: Ending) -> Exit {
        self.exits.resize(self.names.len(), Some(Exit::Cancelled));
        if self.is_json {
            let keys: String = ending.json.iter().map(|(key, value)| format!(",\n\"{key}\": {value}")).collect();
            output::raw(format!("\n]{keys}}}\n").as_bytes());
        } else {
            self.remarks.text(&self.names).print();
            Text::default().line(BOLD, self.total()).print();
            ending.text.print();
        }
        self.exits.into_iter().flatten().max().unwrap_or(Exit::Done)
    }

    fn total(&self) -> String {
        let count = |exit| self.exits.iter().filter(|other| **other == exit).count();
        let counts = [
            (count(Some(Exit::Done)), "ok"),
            (count(Some(Exit::NeedsPerson)), "for a person"),
            (count(Some(Exit::Refused)), "failed"),
            (count(Some(Exit::Cancelled)), "cancelled"),
            (count(None), "skipped"),
        ];
        let counts: Vec<_> = counts.iter().filter(|(n, _)| *n > 0).map(|(n, what)| format!("{n} {what}")).collect();
        format!("{}: {}.", repositories(self.exits.len()), counts.join(", "))
    }

    fn as_text(&self, name: &str, row: &Row) -> Text {
        let (style, state) = match row.exit {
            _ if row.is_skipped => (DIM, "skipped"),
            Exit::Done => (GOOD, "ok"),
            Exit::NeedsPerson => (WARN, "person"),
            Exit::Refused | Exit::Cancelled => (BAD, "failed"),
        };
        let one_line = |text: String| text.replace('\n', " ");
        let padding = " ".repeat(self.name_width.saturating_sub(name.width()));
        let details = row.details.iter().filter(|text| !text.is_empty()).map(|text| format!(" ({text})")).collect();
        let mut text = Text::default();
        text.span(style, format!("{state:STATE_WIDTH$}"));
        text.span(PLAIN, one_line(format!("{name}{padding}  {}", row.summary))).line(DIM, one_line(details));
        for line in &row.below {
            text.line(PLAIN, one_line(format!("{:STATE_WIDTH$}  {line}", "")));
        }
        text
    }
}

fn as_json(name: &str, row: Row) -> String {
    let lead = json!({ "repo": name, "exit": row.exit as u8 });
    let rest = row.json;
    Row { json: lead, ..row }.with_keys(rest).json.to_string()
}

pub fn repositories(count: usize) -> String {
    format!("{count} {}", if count == 1 { "repository" } else { "repositories" })
}
