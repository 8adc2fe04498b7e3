//! From a request to a plan.

use super::{Intent, Prepared, Request, UNDO_PREFIX, branches, edits, gate, not_installed, vet};
use crate::adopt;
use crate::apply::Reader;
use crate::apply::history::{self, Run};
use crate::catalog::source::{self, Freshness};
use crate::catalog::{self, Catalog, ItemKind};
use crate::error::{Error, ErrorKind, Result};
use crate::lock::{Applied, Kind, Lock, Pin};
use crate::path::is_within;
use crate::plan::{self, Action, Entry, Inputs, Plan, Policy};
use crate::render::facts::Facts;
use crate::render::{Wanted, render};
use crate::repo::{Repo, Tree, stale};
use crate::settings::{self, Settings, SettingsFile, spec};

/// Works out everything that `request` would do. It writes nothing.
pub fn prepare(repo: &Repo, request: &Request) -> Result<Prepared> {
    let reader = Reader::open(repo)?;
    let mut tree = reader.tree.clone();
    for (path, content) in &request.staged {
        match content {
            Some(content) => tree.write(path, content)?,
            None => tree.remove(path)?,
        }
    }
    let mut run = Run::new(&request.command, None);
    let (mut compiler, mut advice) = (None, Vec::new());
    let (mut entries, tree) = match request.intent {
        Intent::Undo => plan_undo(repo, tree, &mut run),
        Intent::Personal => Ok((tree.changes()?.iter().map(Entry::of_change).collect(), tree)),
        Intent::Uninstall => plan_uninstall(repo, tree),
        Intent::Install | Intent::Update | Intent::Change => {
            plan_install(repo, request, tree, &mut compiler, &mut advice)
        }
    }
    // A file that is out of sight is the cause of whatever else went wrong.
    .or_else(|error| reader.tree.refuse_unseen().and(Err(error)))?;
    let changes = tree.changes()?;
    for path in request.clean.iter().chain(request.staged.iter().map(|(path, _)| path)) {
        let Some(change) = changes.iter().find(|change| change.path == *path) else { continue };
        match entries.iter_mut().find(|entry| entry.path == *path) {
            // Its block comes back or stays, and the text around that goes.
            Some(_) if change.after.is_some() && request.clean.contains(path) => {
                let note = Some("loses the project's text, which goes into the history");
                entries.insert(0, Entry { note, ..Entry::new(path, Action::Remove) });
            }
            // The plan saw no file there, and a person sees one replaced.
            Some(entry)
                if matches!(entry.action, Action::Create | Action::Restore)
                    && entry.part.is_none()
                    && change.before.is_some() =>
            {
                (entry.action, entry.note) = (Action::Update, None);
            }
            Some(entry) if change.after.is_some() || entry.action == Action::Remove => {}
            _ => entries.push(Entry::of_change(change)),
        }
    }
    entries.sort_by(|one, other| one.path.cmp(&other.path));
    if !changes.is_empty() {
        vet::refuse(repo, request.intent, &tree, &entries, &changes)?;
    }
    Ok(Prepared {
        exposed: vet::exposed(repo, &tree, &changes, &entries),
        compiler,
        advice,
        repo: repo.clone(),
        intent: request.intent,
        entries,
        changes,
        tree,
        run,
        rollback: reader.rollback.map(|changes| changes.iter().map(Entry::of_change).collect()),
    })
}

/// The catalog that the settings name, with its pins.
pub fn load_catalog(
    repo: &Repo,
    file: &mut SettingsFile,
    lock: &Lock,
    request: &Request,
) -> Result<(Catalog, Vec<Pin>)> {
    let sources = edits::sources(file, &request.edits)?;
    let sources = sources.list(settings::CATALOGS);
    let (catalog, pins) = source::load(&repo.root, &sources, lock, request.freshness, &request.shelf)?;
    if !request.allow_downgrade {
        source::refuse_downgrade(&pins, lock)?;
    }
    if request.freshness == Freshness::Pinned {
        // Where the new catalog refuses the settings as they are, no update can come before the change that mends them.
        let mends = || !request.edits.is_empty() && render_as_saved(repo, &catalog, file).is_err();
        source::refuse_unpinned(&pins, lock).or_else(|error| if mends() { Ok(()) } else { Err(error) })?;
    }
    Ok((catalog, pins))
}

fn render_as_saved<'a>(repo: &Repo, catalog: &'a Catalog, file: &SettingsFile) -> Result<Wanted<'a>> {
    let items = catalog.installed(&file.settings(&spec::core())?)?;
    let facts = Facts::gather(repo, &Tree::empty(), &Lock::new(), &items)?;
    render(catalog, &file.settings(&catalog::specs(&items))?, &facts)
}

fn plan_install(
    repo: &Repo,
    request: &Request,
    mut tree: Tree,
    compiler: &mut Option<String>,
    advice: &mut Vec<String>,
) -> Result<(Vec<Entry>, Tree)> {
    branches::settle_settings(repo, &mut tree)?;
    let saved = SettingsFile::read(&tree)?;
    let was_installed = saved.is_some();
    let mut file = match saved {
        Some(file) => file,
        None if request.intent == Intent::Install => SettingsFile::with_defaults()?,
        None => return Err(not_installed(repo)),
    };
    adopt::refuse_what_still_runs(&tree)?;
    let mut lock = branches::read_lock(repo, &tree)?;
    let (catalog, pins) = load_catalog(repo, &mut file, &lock, request)?;
    let catalog_sources = source::places(&repo.root, lock.sides().flat_map(|lock| &lock.catalogs).chain(&pins));
    let mut stale = request.clean.iter().filter(|path| !catalog_sources.iter().any(|source| is_within(path, source)));
    stale.try_for_each(|path| stale::remove(&mut tree, &mut lock, path))?;
    let saved = file.clone();
    edits::apply(&mut file, &catalog, &request.edits)?;
    let items = catalog.installed(&file.settings(&spec::core())?)?;
    let specs = catalog::specs(&items);
    let asked =
        request.intent != Intent::Update || request.edits.iter().any(|edit| edit.key() != Some(settings::CATALOGS));
    if asked {
        edits::propose(&mut file, &specs, &lock, &tree)?;
    }
    let settings = file.settings(&specs)?;
    let applied = settings.applied();
    let policy = Policy {
        merge: request.policy.merge || settings.is_on(settings::MERGE),
        merge_settings: asked && !request.edits.is_empty(),
        claims_equal_files: was_installed && !lock.exists(),
        catalog_sources,
        gateway: settings.text(settings::GATEWAY).map(String::from),
        ..request.policy.clone()
    };
    *compiler = settings.text(settings::COMPILER).map(String::from);
    let earlier = if applied != lock.settings {
        Some(lock.settings.clone())
    } else if policy.merge_settings && saved.text != file.text {
        // This may take back a change by hand that reached only some files, and so never entered the lock.
        saved.settings(&catalog::specs(&catalog.items()?)).ok().map(|saved| saved.applied())
    } else {
        None
    };

    let plan_from = |tree: &Tree, lock: &Lock| {
        let plan_with = |facts: &Facts| {
            let mut wanted = render(&catalog, &settings, facts)?;
            let left_out = plan::ignored::fit(&mut wanted, tree, lock)?;
            let previous = earlier.as_ref().map(|earlier| {
                let mut previous = render_earlier(&catalog, earlier, &settings, facts).ok()?;
                plan::ignored::fit(&mut previous, tree, lock).ok().map(|_| previous)
            });
            // Settings that no longer render count as having changed everything.
            let previous = previous.map(Option::unwrap_or_default);
            let inputs = Inputs { wanted: &wanted, previous: previous.as_ref(), lock, policy: &policy };
            let mut plan = plan::plan(&inputs, tree.clone())?;
            plan.entries.extend(left_out);
            Ok::<_, Error>(plan)
        };
        let facts = Facts::gather(repo, tree, lock, &items)?;
        let mut plan = plan_with(&facts)?;
        // A run can change the facts, as when it merges an engineer. The next run must find nothing left to do.
        let afterwards = Facts::gather(repo, &plan.tree, &plan.lock, &items)?;
        if afterwards != facts {
            plan = plan_with(&afterwards)?;
        }
        plan.lock.catalogs = pins.clone();
        plan.lock.settings =
            if plan.entries.iter().any(|entry| entry.unmet) { &lock.settings } else { &applied }.clone();
        Ok::<_, Error>((plan, facts))
    };
    let mut planned = plan_from(&tree, &lock);
    if lock.exists()
        && planned.as_ref().ok().is_none_or(|(plan, _)| branches::may_have_merged(plan, &lock))
        && let Some((tree, lock)) = branches::settle(repo, &tree, &lock)
    {
        planned = plan_from(&tree, &lock);
    }
    let (Plan { entries, mut tree, lock: new_lock, notices }, facts) = planned.map_err(|error| match error.kind {
        // The catalog's hint is for the command that adds its item.
        ErrorKind::Unset if request.intent == Intent::Update => {
            Error { hint: "run `inspan update` with `--set KEY=VALUE` for each such setting".into(), ..error }
        }
        _ => error,
    })?;
    *advice = notices;

    // Before the gate, which looks at files that the plan does not rest on.
    tree.refuse_unseen()?;
    if policy.merge_settings {
        refuse_unmet(&entries)?;
    }
    if entries.iter().any(|entry| entry.action.writes()) {
        gate::refuse_new_errors(&tree, || gate::install_alone(&catalog, &settings, &specs, &facts))?;
    }
    tree.write(&SettingsFile::path(), file.text.as_bytes())?;
    if lock.is_outdated_by(&new_lock) || !request.clean.is_empty() {
        new_lock.stage(&mut tree)?;
    }
    Ok((entries, tree))
}

/// With earlier settings, as far as this catalog can take them.
fn render_earlier<'a>(
    catalog: &'a Catalog,
    earlier: &[Applied],
    today: &Settings,
    facts: &Facts,
) -> Result<Wanted<'a>> {
    let mut usable = earlier.to_vec();
    for Applied { key, value } in &mut usable {
        if let Some(names) = value.as_array_mut().filter(|_| ItemKind::CHOSEN.iter().any(|kind| kind.plural() == key)) {
            names.retain(|name| name.as_str().is_some_and(|name| catalog.choice(name).is_ok()));
        }
    }
    let lost_an_item = usable != earlier;
    let items = catalog.installed(&Settings::from_applied(&usable, &spec::core()))?;
    let specs = catalog::specs(&items);
    // The first entry for a key counts, so these fill in only what the catalog has come to require.
    let required = |new: &Applied| specs.get(new.key.as_str()).is_some_and(|spec| spec.required.is_some());
    usable.retain(|old| !old.value.is_null());
    usable.extend(today.applied().into_iter().filter(required));
    let mut wanted = render(catalog, &Settings::from_applied(&usable, &specs), facts)?;
    wanted.files.retain(|_, file| !(lost_an_item && file.kind == Kind::Derived));
    Ok(wanted)
}

/// A setting that a person asks for takes effect everywhere, or the whole change is refused.
fn refuse_unmet(entries: &[Entry]) -> Result<()> {
    let unmet = || entries.iter().filter(|entry| entry.unmet);
    let blocking = || entries.iter().filter(|entry| entry.action.is_stuck() && !entry.is_held());
    let Some(first) = unmet().find(|entry| !entry.is_held()).or(unmet().next().and(blocking().next())) else {
        return Ok(());
    };
    let path = &first.path;
    let hint = match (first.is_own(), first.unmet) {
        (true, _) => format!(
            "rename {path}, then try again; if it came from inspan and its route is installed, `inspan resolve {path} --ours` has it managed again"
        ),
        (false, true) => format!(
            "reset it with `inspan resolve {path} --theirs`; or change {} by hand, run `inspan update`, then `inspan resolve {path} --markers`",
            settings::PATH
        ),
        (false, false) => format!("run `inspan update --merge` or `inspan resolve {path}` first"),
    };
    Err(Error::new(
        format!("the change cannot take effect: {} {}", first.label(), first.note.unwrap_or_default()),
        hint,
    ))
}

fn plan_uninstall(repo: &Repo, tree: Tree) -> Result<(Vec<Entry>, Tree)> {
    if !tree.has(&Lock::path()) && SettingsFile::read(&tree)?.is_none() {
        return Err(not_installed(repo));
    }
    if !tree.has(&Lock::path()) {
        let cause = format!("{} is missing, so nothing tells inspan's files from the project's", Lock::path());
        return Err(Error::unpinned(cause));
    }
    let lock = Lock::read(&tree)?;
    let policy = Policy { catalog_sources: source::places(&repo.root, &lock.catalogs), ..Policy::default() };
    let inputs = Inputs { wanted: &Wanted::default(), previous: None, lock: &lock, policy: &policy };
    let Plan { entries, mut tree, .. } = plan::plan(&inputs, tree)?;
    tree.refuse_unseen()?;
    tree.remove(&SettingsFile::path())?;
    tree.remove(&Lock::path())?;
    Ok((entries, tree))
}

fn plan_undo(repo: &Repo, mut tree: Tree, undo: &mut Run) -> Result<(Vec<Entry>, Tree)> {
    let runs = history::runs(repo)?;
    let last = history::next_to_undo(&runs, &tree);
    let last =
        last.ok_or_else(|| Error::new("there is no run to undo", "`inspan history` lists the runs in this checkout"))?;
    let edited = last.stage_reversal(&mut tree, |_| true)?;
    tree.refuse_unseen()?;
    if !edited.is_empty() {
        let names: Vec<_> = edited.iter().take(5).map(|path| path.as_str()).collect();
        let more = if edited.len() > names.len() { " and more" } else { "" };
        return Err(Error::new(
            format!(
                "{}{more} changed after `inspan {}`, and undo would overwrite that",
                names.join(", "),
                last.command
            ),
            format!("take that edit back first; `inspan history {}` shows what the run changed", last.number),
        ));
    }
    undo.undoes = Some(last.number);
    undo.command = format!("{UNDO_PREFIX}{}", last.command);
    undo.keep_folders = last.keep_folders.clone();
    Ok((tree.changes()?.iter().map(Entry::of_change).collect(), tree))
}
