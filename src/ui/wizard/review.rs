//! The last step: the plan, what to install on this machine, and the report of what was done.

use anstyle::Style;

use super::draft::Draft;
use super::page::{Asked, Page, Stop, in_turn, size};
use super::{models, platforms};
use crate::catalog::Item;
use crate::error::{Error, Result};
use crate::format::text::counted;
use crate::machine::{Check, Setup, Step};
use crate::path::RepoPath;
use crate::plan::{Action, Entry};
use crate::run::{self, Outcome};
use crate::settings::{self, BACKLOG, GATEWAY, REPO, SOURCE_ROOTS};
use crate::ui::output::{ACCENT, BAD, BOLD, PLAIN, Text, WARN};
use crate::ui::{Exit, agents, machine, report};

/// More would push the report of the files off a small screen.
const MAX_FIXES: usize = 4;

/// What a person has said yes to.
pub struct Agreed {
    pub preview: Outcome,
    /// Its steps are those that were ticked. None where the machine was not looked at.
    pub setup: Option<Setup>,
}

/// `only` narrows what is looked for on this machine to the checks with one of those words in their name.
pub fn ask(draft: &Draft, mut page: Page, only: Option<&[&str]>) -> Asked<Agreed> {
    let preview = match run::prepare(&draft.repo, draft.request.clone()).and_then(run::Prepared::preview) {
        Ok(preview) => preview,
        Err(error) => {
            page.say(BAD, &error.cause).say(PLAIN, &error.hint).gap();
            let quits = page.choose("These answers cannot be applied.", &["Go back", "Quit"], 0)? == 1;
            return Err(if quits { error.into() } else { Stop::Back });
        }
    };
    list_answers(&mut page, draft)?;
    page.gap().say(BOLD, report::summary(&preview));
    page.draw();
    let mut setup = (only != Some(&[])).then(|| machine::check_setup(&draft.repo, &preview.plan.tree)).transpose()?;
    if let Some((setup, only)) = setup.as_mut().zip(only) {
        let is_wanted = |name: &str| name.split(' ').any(|word| only.contains(&word));
        setup.checks.retain(|check| is_wanted(&check.name));
        setup.steps.retain(|step| is_wanted(&step.name));
    }
    let steps = setup.as_ref().map_or(&[][..], |setup| &setup.steps);
    let commands: Vec<_> = steps.iter().map(Step::offer).collect();
    let mut ticked = Vec::new();
    let questions = 1 + usize::from(!commands.is_empty());
    in_turn(0, questions, |question| {
        let mut page = page.clone();
        if question + 1 < questions {
            ticked = page.gap().tick("Also install on this machine? (optional)", &commands, &ticked)?;
            return Ok(());
        }
        if preview.plan.changes.is_empty() && ticked.is_empty() && only.is_some() {
            return Ok(());
        }
        let installs: Vec<_> = ticked.iter().map(|&index| steps[index].name.as_str()).collect();
        page.rows(&files_to_mention(&preview, &draft.request.clean), 4);
        if !installs.is_empty() {
            page.list("then install", &installs);
        }
        match page.gap().choose("Apply this plan?", &["Yes, apply it", "No, quit and change nothing"], 0)? {
            0 => Ok(()),
            _ => Err(Error::cancelled().into()),
        }
    })?;
    if let Some(setup) = &mut setup {
        setup.steps = ticked.iter().map(|&index| setup.steps[index].clone()).collect();
    }
    Ok(Agreed { preview, setup })
}

fn list_answers(page: &mut Page, draft: &Draft) -> Result<()> {
    let settings = &draft.settings;
    page.list(
        "Source",
        &settings
            .list(SOURCE_ROOTS)
            .iter()
            .map(|&root| if root == "." { "this repository" } else { root })
            .collect::<Vec<_>>(),
    );
    page.list("Agents", &draft.targets(&draft.installation.catalog)?.iter().map(agents::title).collect::<Vec<_>>());
    let [backlog, host] = [BACKLOG, REPO].map(|key| platforms::name(settings, key));
    page.row("Platforms", PLAIN, format!("repository: {host}; backlog: {backlog}"));
    page.list("Routes", &draft.routes());
    if let Some(gateway) = settings.text(GATEWAY).filter(|_| !draft.routes().is_empty()) {
        page.row(
            "Gateway",
            PLAIN,
            format!("{gateway}, {}", settings.text(settings::WORKFLOW_MODEL).unwrap_or_default()),
        );
    }
    models::list(page, draft)?;
    let tools = draft.installation.catalog.tools()?;
    let on = tools.iter().filter(|tool| settings.is_on(&tool.switch()));
    page.list("Tools", &on.map(Item::short_name).collect::<Vec<_>>());
    Ok(())
}

/// Removals first, then the files that need a person, then other changes to files that are there.
fn files_to_mention(preview: &Outcome, cleaned: &[RepoPath]) -> Vec<(String, Style, String)> {
    let before = preview.plan.tree.unstaged();
    let mut entries: Vec<_> = preview.plan.entries.iter().collect();
    entries.retain(|entry| entry.note.is_some() || (entry.action.writes() && before.has(&entry.path)));
    entries.retain(|entry| !cleaned.contains(&entry.path));
    entries.dedup_by_key(|entry| (&entry.path, entry.action));
    entries.sort_by_key(|entry| (entry.action != Action::Remove, entry.note.is_none()));
    // A cleaned file can come straight back, with nothing in it but inspan's.
    let name =
        |path: &RepoPath| if preview.plan.tree.has(path) { format!("your text in {path}") } else { path.to_string() };
    // A full folder must not push the other removals off the screen.
    let removed = cleaned.chunk_by(|one, other| one.folders().next() == other.folders().next()).flat_map(|files| {
        match files[0].folders().next().filter(|_| files.len() > 2) {
            Some(folder) => vec![format!("{} in {folder}", counted(files.len(), "file"))],
            None => files.iter().map(name).collect(),
        }
    });
    let row = |entry: &Entry| {
        let verb = if entry.action == Action::Create { "add to".into() } else { entry.action.to_string() };
        let style = if entry.action == Action::Remove || entry.note.is_some() { WARN } else { PLAIN };
        (verb, style, entry.path.to_string())
    };
    removed.map(|what| (Action::Remove.to_string(), WARN, what)).chain(entries.into_iter().map(row)).collect()
}

/// Reports the files that were written, takes the agreed steps, and ends with what is still missing.
pub fn finish(outcome: &Outcome, setup: Option<Setup>, then: Option<&str>) -> Exit {
    let Some(mut setup) = setup else { return report::print(outcome, then) };
    let exit = report::print(outcome, None);
    let results = machine::install(&mut setup);
    let failed = results.iter().filter(|result| !result.is_fine()).count();
    let is_open = |check: &&Check| results.iter().all(|result| result.name != check.name);
    let open: Vec<_> = setup.gaps().filter(is_open).cloned().collect();
    let mut text = Text::default();
    if !results.is_empty() {
        let failures = if failed > 0 { format!(" ({} failed)", counted(failed, "install")) } else { String::new() };
        text.line(BOLD, format!("On this machine{failures}:")).append(&machine::checks_text(&results));
    }
    if open.len() > MAX_FIXES {
        let names: Vec<_> = open.iter().map(|check| check.name.as_str()).collect();
        let gaps = format!("{}. `inspan join` shows the fix for each.", names.join(", "));
        text.line(BOLD, "Still to set up:")
            .line(PLAIN, textwrap::indent(&textwrap::fill(&gaps, size().0.saturating_sub(3)), "  "));
    } else if !open.is_empty() {
        text.line(BOLD, "Still to set up:").append(&machine::checks_text(&open));
    }
    if let Some(step) = then {
        text.span(ACCENT, "Next: ").line(PLAIN, step);
    }
    text.print();
    exit.max(Exit::needing_person(failed > 0 || !setup.steps.is_empty()))
}
