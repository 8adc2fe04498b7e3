//! The backlog, the repository's host, and their command-line programs.

use super::draft::Draft;
use super::page::{Asked, Page, in_turn};
use crate::machine::{Check, needs};
use crate::settings::{BACKLOG, REPO, Settings, spec};
use crate::ui::machine;
use crate::ui::output::PLAIN;

pub fn ask(draft: &mut Draft, page: &Page) -> Asked {
    let questions = [(BACKLOG, "Where do work items live?"), (REPO, "Where are pull requests opened?")];
    in_turn(0, questions.len(), |index| {
        let (key, question) = questions[index];
        let mut page = page.clone();
        if key == REPO {
            page.row("Backlog", PLAIN, name(&draft.settings, BACKLOG)).gap();
        }
        let choices = &spec::core()[key].choices;
        let labels: Vec<_> = choices.iter().map(|choice| name_of(key, choice)).collect();
        let start = choices.iter().position(|choice| draft.settings.get(key) == choice).unwrap_or_default();
        Ok(draft.set(key, choices[page.choose(question, &labels, start)?].as_str())?)
    })
}

/// The platform that the setting `key` holds, as its maker calls it.
pub fn name<'a>(settings: &'a Settings, key: &str) -> &'a str {
    name_of(key, settings.text(key).unwrap_or_default())
}

fn name_of<'a>(key: &str, choice: &'a str) -> &'a str {
    match (key, choice) {
        (BACKLOG, "github") => "GitHub Issues",
        (BACKLOG, "azure") => "Azure Boards",
        (BACKLOG, "gitlab") => "GitLab Issues",
        (_, "github") => "GitHub",
        (_, "azure") => "Azure Repos",
        (_, "gitlab") => "GitLab",
        (_, "jira") => "Jira",
        (_, "browser") => "Another tracker, read in the browser",
        (_, "none") => "None",
        _ => choice,
    }
}

pub fn check_programs(draft: &Draft, mut page: Page) -> Asked {
    let needs: Vec<_> = needs::of_any_platform().filter(|need| need.serves_a_platform(&draft.settings)).collect();
    if needs.is_empty() {
        return page.say(PLAIN, "The platforms that you chose need no command-line program.").gap().go_on();
    }
    loop {
        page.draw();
        let checks = machine::check(&draft.repo, &needs)?;
        let mut page = page.clone();
        page.show(&machine::checks_text(&checks)).gap();
        if checks.iter().all(Check::is_fine) {
            return page.go_on();
        }
        page.say(PLAIN, "This does not stop the install. Fix it later, or now in another terminal.").gap();
        if page.choose("Go on?", &["Continue", "Check again"], 0)? == 0 {
            return Ok(());
        }
    }
}
