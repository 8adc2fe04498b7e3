//! Release notes and notices, which are said once for all the repositories that have them.

use std::collections::{BTreeMap, BTreeSet};

use crate::catalog::release::Release;
use crate::format::text::and_list_of_at_most;
use crate::run::Outcome;
use crate::ui::news::{MAX_NOTE_LINES, with_notes};
use crate::ui::output::{BOLD, PLAIN, Text};

const MAX_NAMED: usize = 10;

/// Those of one repository.
#[derive(Default)]
pub struct Remarks {
    releases: Vec<Release>,
    notices: Vec<String>,
}

impl Remarks {
    pub fn saying(notices: Vec<String>) -> Self {
        Self { releases: Vec::new(), notices }
    }

    pub fn of(outcome: &Outcome) -> Self {
        let releases = outcome.plan.news.releases.iter().filter(|release| !release.notes.is_empty());
        let notices = outcome.notices.iter().filter(|notice| !notice.needs_person && !outcome.plan.changes.is_empty());
        Self { releases: releases.cloned().collect(), notices: notices.map(|notice| notice.text.clone()).collect() }
    }
}

#[derive(Default)]
pub struct Gathered {
    /// By their summaries.
    releases: BTreeMap<String, Release>,
    /// With the indices of the rows that have each.
    notices: BTreeMap<String, BTreeSet<usize>>,
}

impl Gathered {
    pub fn add(&mut self, row: usize, Remarks { releases, notices }: Remarks) {
        self.releases.extend(releases.into_iter().map(|release| (release.to_string(), release)));
        notices.into_iter().for_each(|notice| _ = self.notices.entry(notice).or_default().insert(row));
    }

    /// `names` has one for each row.
    pub fn text(&self, names: &[impl AsRef<str>]) -> Text {
        let mut text = Text::default();
        self.releases.values().for_each(|release| text.append(&with_notes(release, MAX_NOTE_LINES)));
        let mut by_rows = BTreeMap::<_, Vec<_>>::new();
        self.notices.iter().for_each(|(notice, rows)| by_rows.entry(rows).or_default().push(notice));
        for (rows, notices) in by_rows {
            let named = and_list_of_at_most(MAX_NAMED, rows.iter().map(|row| names[*row].as_ref()));
            let place = if rows.len() == names.len().max(2) { "all".into() } else { named };
            text.line(BOLD, format!("In {place}:"));
            notices.iter().flat_map(|notice| notice.lines()).for_each(|line| _ = text.line(PLAIN, format!("  {line}")));
        }
        text
    }
}
