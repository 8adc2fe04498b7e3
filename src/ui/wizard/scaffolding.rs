//! What the harness brings, the routes with their gateway, and the OpenSpec workspace.

use std::collections::{BTreeMap, BTreeSet};

use super::agents;
use super::draft::Draft;
use super::page::{Asked, Page, Stop, in_turn, option_width, positions};
use crate::catalog::{Item, ItemKind};
use crate::error::Error;
use crate::format::text::counted;
use crate::lock::Lock;
use crate::path::{RepoPath, is_within};
use crate::plan::{Action, Entry, Resolution};
use crate::repo::Tree;
use crate::run::{Configure, Prepared};
use crate::settings::{self, GATEWAY, WORKFLOW_MODEL};
use crate::ui::output::{BAD, BOLD, DIM, PLAIN};

const WORKSPACE: &str = "openspec";

pub fn ask(draft: &mut Draft, page: &Page) -> Asked {
    in_turn(0, 3, |question| match question {
        0 => loop {
            ask_routes(draft, page.clone())?;
            if draft.routes().is_empty() {
                break Ok(());
            }
            match agents::settle(draft, page.clone(), "Choose the routes again") {
                Err(Stop::Back) => {}
                settled => break settled,
            }
        },
        _ if draft.routes().is_empty() => Ok([GATEWAY, WORKFLOW_MODEL].iter().try_for_each(|key| draft.forget(key))?),
        1 => ask_setting(draft, page.clone(), GATEWAY, "Gateway URL:"),
        _ => ask_setting(draft, page.clone(), WORKFLOW_MODEL, "Model id at the gateway:"),
    })
}

fn ask_routes(draft: &mut Draft, mut page: Page) -> Asked {
    let key = ItemKind::Route.plural();
    let obstacle = if draft.settings.text(settings::REPO) != Some("github") {
        Some("Routes, the workflows that run agents on issues and pull requests, need GitHub.")
    } else {
        (!draft.repo.is_git_root()).then_some("Routes can be installed only at the top of a git repository.")
    };
    if let Some(obstacle) = obstacle.filter(|_| !draft.routes().is_empty()) {
        let mut page = page.clone();
        page.say(PLAIN, obstacle).gap().list("Routes", &draft.routes()).gap();
        if page.choose("What now?", &["Go back", "Go on without these routes"], 0)? == 0 {
            return Err(Stop::Back);
        }
        draft.set(key, Vec::<String>::new())?;
    }
    match draft.plan_without_new_routes() {
        Ok(plan) => describe(&mut page, &plan, &draft.request.clean),
        Err(error) => drop(page.say(BAD, error.cause)),
    }
    page.gap();
    let mut routes = draft.installation.catalog.items()?;
    routes.retain(|item| item.kind == ItemKind::Route);
    if let Some(reason) = obstacle.or(routes.is_empty().then_some("This catalog has no routes.")) {
        return page.say(DIM, reason).gap().go_on();
    }
    let width = routes.iter().map(|route| route.name.len()).max().unwrap_or_default();
    let label = |route: &Item| whole_clauses(&format!("{:width$}  {}", route.name, route.manifest.description));
    let labels: Vec<_> = routes.iter().map(label).collect();
    let start = positions(&routes, |route| draft.routes().iter().any(|name| name.eq_ignore_ascii_case(route.name)));
    let ticked = page.tick("Add routes, which run agents on GitHub Actions? (optional)", &labels, &start)?;
    if ticked != start {
        let names: Vec<_> = ticked.into_iter().map(|index| routes[index].name.to_owned()).collect();
        draft.set(key, names)?;
    }
    Ok(())
}

/// A sentence too long for its line reads better without its last clauses than cut inside a word.
fn whole_clauses(sentence: &str) -> String {
    let width = option_width();
    let mut commas = sentence.rmatch_indices(", ").map(|(index, _)| index).filter(|_| sentence.len() > width);
    commas.find(|&end| end < width).map_or_else(|| sentence.into(), |end| format!("{}.", &sentence[..end]))
}

/// What arrives, by folder, and what of the project's stays.
fn describe(page: &mut Page, plan: &Prepared, cleaned: &[RepoPath]) {
    let before = plan.tree.unstaged();
    let paths = |wanted: &dyn Fn(&Entry) -> bool| -> BTreeSet<_> {
        plan.entries.iter().filter(|entry| wanted(entry)).map(|entry| entry.path.as_str()).collect()
    };
    let writes = |entry: &Entry| entry.action.writes() && entry.action != Action::Remove;
    let is_projects = |entry: &Entry| entry.part.is_some() && before.has(&entry.path) && !cleaned.contains(&entry.path);
    let mut folders = BTreeMap::<_, BTreeSet<_>>::new();
    for path in paths(&|entry| writes(entry) && !is_projects(entry)) {
        let parts: Vec<_> = path.split('/').collect();
        match parts[..] {
            [".agents" | ".opencode", kind @ ("skills" | "commands" | "agents" | "plugins"), name, ..]
                if parts.len() == 3 || kind == "skills" =>
            {
                folders.entry(kind.trim_end_matches('s')).or_default().insert(name)
            }
            _ => folders.entry("other file").or_default().insert(path),
        };
    }
    let others = folders.remove_entry("other file");
    let counts: Vec<_> = folders.into_iter().chain(others).map(|(noun, names)| counted(names.len(), noun)).collect();
    page.row("Installs", PLAIN, if counts.is_empty() { "nothing new".into() } else { counts.join(", ") });
    let shared = paths(&|entry| writes(entry) && is_projects(entry));
    let kept = paths(&|entry| entry.action == Action::Keep || entry.action.is_stuck());
    for (label, paths) in [("Adds to your", shared), ("Keeps your", kept)] {
        if !paths.is_empty() {
            page.list(label, &Vec::from_iter(paths));
        }
    }
}

/// Asks for a setting of the routes, unless this catalog's routes do without it.
fn ask_setting(draft: &mut Draft, mut page: Page, key: &str, question: &str) -> Asked {
    let catalog = draft.installation.catalog.clone();
    let Some(spec) = catalog.specs(&catalog.installed(&draft.settings)?).remove(key) else { return Ok(()) };
    page.list("Routes", &draft.routes());
    if let Some(gateway) = draft.settings.text(GATEWAY).filter(|_| key != GATEWAY) {
        page.row("Gateway", PLAIN, gateway);
    }
    page.gap().say(PLAIN, &spec.description);
    if key == GATEWAY {
        page.say(BOLD, "It receives your key and your code, so name one that you trust.");
    }
    for (name, values) in &spec.presets {
        page.say(
            PLAIN,
            format!("Type {name} for {}", values.get(key).and_then(|value| value.as_str()).unwrap_or(name)),
        );
    }
    let check = |typed: &str| match typed {
        "" => Err(Error::new("routes need this; to do without them, press Esc and untick them", "")),
        _ => draft
            .check(key, typed)
            .map_err(|error| Error { cause: error.cause.replace(&format!("`{key}` "), ""), ..error }),
    };
    let typed = page.gap().type_in(question, draft.settings.text(key).unwrap_or_default(), &check)?;
    // A preset brings its own values, which an earlier answer would override.
    for other in spec.presets.get(&typed.to_lowercase()).into_iter().flat_map(BTreeMap::keys) {
        draft.replace(other, None)?;
    }
    Ok(draft.set(key, typed)?)
}

pub fn ask_openspec(draft: &mut Draft, mut page: Page) -> Asked {
    let folder = draft.repo.root.join(WORKSPACE);
    let deleted = deleted_workspace(&draft.installation.tree, &draft.installation.lock);
    if !deleted.is_empty() {
        page.say(PLAIN, "The workspace that inspan made in openspec/ was deleted.").gap();
        let start = usize::from(!draft.request.policy.resolutions.is_empty());
        let again = page.choose("Make a new one?", &["No, leave it out", "Yes, make a new workspace"], start)? == 1;
        draft.request.policy.resolutions.clear();
        if again {
            restore_workspace(&mut draft.request, deleted);
        }
        return Ok(());
    }
    let count = |name: &str, noun: &str| {
        let entries = folder.join(name).read_dir().into_iter().flatten().flatten();
        counted(entries.filter(|entry| entry.path().is_dir() && entry.file_name() != "archive").count(), noun)
    };
    if folder.is_dir() {
        page.say(PLAIN, "Your workspace in openspec/ is kept. Only what it lacks is added.").gap();
        page.row("specs/", PLAIN, count("specs", "spec")).row("changes/", PLAIN, count("changes", "open change"));
    } else {
        page.say(PLAIN, "A new workspace goes into openspec/, and is yours from then on.").gap();
        page.row("config.yaml", PLAIN, "what agents should know about the project");
        page.row("specs/", PLAIN, "what the system does today");
        page.row("changes/", PLAIN, "proposals and their tasks, until they are archived");
    }
    page.gap().go_on()
}

/// The workspace's starters, where they were installed and its configuration is gone since.
pub fn deleted_workspace(tree: &Tree, lock: &Lock) -> Vec<RepoPath> {
    let is_there = ["openspec/config.yaml", "openspec/config.yml"].iter().any(|path| tree.has(&RepoPath::fixed(path)));
    lock.files.keys().filter(|path| !is_there && is_within(path, WORKSPACE) && !tree.has(path)).cloned().collect()
}

pub fn restore_workspace(request: &mut Configure, deleted: Vec<RepoPath>) {
    request.policy.resolutions.extend(deleted.into_iter().map(|path| (path, Resolution::Theirs)));
}
