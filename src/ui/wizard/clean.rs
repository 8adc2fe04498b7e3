//! The files of earlier AI tools.

use std::collections::BTreeSet;

use indicatif::HumanBytes;

use super::draft::Draft;
use super::page::{Asked, Page, positions};
use crate::error::Result;
use crate::format::text::counted;
use crate::plan::stale::{self, Stale};
use crate::repo::{Repo, git};
use crate::run::Installation;
use crate::ui::output::PLAIN;

pub fn find(draft: &Draft) -> Result<Vec<Stale>> {
    let Installation { tree, lock, catalog, .. } = &draft.installation;
    stale::find(tree, lock, &draft.targets(catalog)?)
}

pub fn ask(draft: &mut Draft, mut page: Page, found: &[Stale]) -> Asked {
    if found.is_empty() {
        return page.say(PLAIN, "There are no files of other AI tools here.").gap().go_on();
    }
    page.say(PLAIN, "What you tick is removed in the last step, and `inspan undo` brings it back.");
    page.say(PLAIN, "What you leave stays as it is.").gap();
    let committed = committed(&draft.repo, found);
    let width = found.iter().map(|stale| stale.place.len() + 1).max().unwrap_or_default();
    let label = |Stale { place, files }: &Stale| {
        let sizes = files.iter().filter_map(|file| file.under(&draft.repo.root).symlink_metadata().ok());
        let size = HumanBytes(sizes.map(|metadata| metadata.len()).sum()).to_string();
        let in_git = match files.iter().filter(|file| committed.contains(file.as_str())).count() {
            0 => "not committed",
            count if count < files.len() => "partly committed",
            _ => "committed",
        };
        let name = if files.contains(place) { place.to_string() } else { format!("{place}/") };
        format!("{name:width$} {:>9} {size:>10}  {in_git}", counted(files.len(), "file"))
    };
    let labels: Vec<_> = found.iter().map(label).collect();
    let start = positions(found, |stale| stale.files.iter().any(|file| draft.request.clean.contains(file)));
    let ticked = page.tick("Remove which?", &labels, &start)?;
    draft.request.clean = ticked.into_iter().flat_map(|index| found[index].files.clone()).collect();
    Ok(())
}

/// The files whose present content is in the last commit.
fn committed(repo: &Repo, found: &[Stale]) -> BTreeSet<String> {
    let files = |command: &[&str]| -> BTreeSet<_> {
        let places = found.iter().map(|stale| stale.place.as_str());
        let arguments: Vec<_> =
            command.iter().copied().chain(["--name-only", "-z", "HEAD", "--"]).chain(places).collect();
        git::names(repo, &arguments)
    };
    &files(&["ls-tree", "-r"]) - &files(&["diff", "--relative"])
}
