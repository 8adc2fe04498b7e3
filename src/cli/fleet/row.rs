//! What is said of one repository.

use serde_json::{Value, json};

use super::remarks::Remarks;
use crate::catalog::release::Release;
use crate::error::Error;
use crate::plan::Action;
use crate::run::Outcome;
use crate::ui::{Exit, news, report};

/// All that is kept of a repository once it is done.
pub struct Row {
    pub exit: Exit,
    /// The command left it alone, for the reason in `summary`.
    pub is_skipped: bool,
    pub summary: String,
    /// Each in parentheses, after the summary.
    pub details: Vec<String>,
    /// Each on an indented line of its own.
    pub below: Vec<String>,
    /// Shown once after all rows, since most repositories have the same.
    pub remarks: Remarks,
    /// An object with the row's keys, apart from `repo` and `exit`.
    pub json: Value,
}

impl Row {
    pub fn new(exit: Exit, summary: impl Into<String>) -> Self {
        let summary = summary.into();
        let json = json!({ "summary": summary });
        Self {
            exit,
            is_skipped: false,
            summary,
            details: Vec::new(),
            below: Vec::new(),
            remarks: Remarks::default(),
            json,
        }
    }

    pub fn of_outcome(mut outcome: Outcome) -> Self {
        let row = Self::new(Exit::needing_person(outcome.needs_person()), report::summary(&outcome));
        let row = Self { details: details(&outcome), remarks: Remarks::of(&outcome), ..row };
        outcome.plan.entries.retain(|entry| entry.action != Action::Unchanged);
        row.with_keys(report::json(&outcome))
    }

    pub fn of_error(error: Error) -> Self {
        let json = json!({ "error": { "cause": error.cause, "hint": error.hint } });
        Self { json, details: vec![error.hint.clone()], ..Self::new(Exit::of_error(&error), error.cause) }
    }

    /// It has an empty plan, since a script may expect one in every row without an `error`.
    pub fn skipped(reason: impl Into<String>) -> Self {
        let keys = json!({ "skipped": true, "files": [], "applied": false, "written": [], "notices": [] });
        Self { is_skipped: true, ..Self::new(Exit::Done, reason) }.with_keys(keys)
    }

    /// Adds the keys of the object `more` to the JSON.
    pub fn with_keys(mut self, more: Value) -> Self {
        if let (Value::Object(keys), Value::Object(more)) = (&mut self.json, more) {
            keys.extend(more);
        }
        self
    }
}

/// The catalogs that move, the items that go, and what waits for a person: the first file, and the notices.
fn details(outcome: &Outcome) -> Vec<String> {
    let mut entries = outcome.plan.entries.iter();
    let stuck = entries
        .find(|entry| (entry.action.is_stuck() || entry.unmet || entry.lacks_restrictions()) && !entry.is_held());
    let stuck = stuck.map(|entry| format!("{} {}", entry.label(), entry.reason()));
    let told = outcome.notices.iter().filter(|notice| notice.needs_person);
    let releases = outcome.plan.news.releases.iter().map(Release::to_string);
    releases
        .chain(news::removal(&outcome.plan.news, outcome.applied))
        .chain(stuck)
        .chain(told.map(|notice| notice.text.clone()))
        .collect()
}
