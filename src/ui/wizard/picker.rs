//! A model for each tier, by search in the list.

use std::cell::RefCell;
use std::fmt::{self, Display};

use inquire::Select;
use unicode_width::UnicodeWidthStr;

use super::page::{self, Asked, FullScreen, Page, Stop, in_turn};
use crate::error::Result;
use crate::format::text::fit;
use crate::models::{self, Model, ModelList};
use crate::settings::{MODELS, spec};
use crate::ui::output::{DIM, PLAIN, WARN};

/// The plan, build and fast model.
pub type Tiers = [Option<String>; 3];

pub const TIERS: [&str; 3] = ["Plan", "Build", "Fast"];
/// The columns that the pointer, the price and the context size take.
const FIGURES_WIDTH: usize = 26;
const MAX_ID_WIDTH: usize = 80;

/// Asks for one person's own models, on a screen of its own. None is the team's model, and Esc keeps `saved`.
pub fn pick_personal_models(list: &ModelList, saved: &Tiers) -> Result<Tiers> {
    let _screen = FullScreen::enter();
    let page =
        Page::new("inspan", "Your own models", "They replace the team's on this machine only, and git ignores them.");
    let mut tiers = saved.clone();
    match pick_tiers(&page, list, &mut tiers, "the team's model") {
        Ok(()) => Ok(tiers),
        Err(Stop::Back) => Ok(saved.clone()),
        Err(Stop::Failed(error)) => Err(error),
    }
}

/// `otherwise` names the model that a tier without one runs on.
pub fn pick_tiers(page: &Page, list: &ModelList, tiers: &mut Tiers, otherwise: &str) -> Asked {
    let is_awaited = || list.is_downloading() && list.models().is_empty();
    if is_awaited() {
        page.clone()
            .say(PLAIN, "Downloading the list of models. Any key goes on without it.")
            .wait(|| !is_awaited())?;
    }
    in_turn(0, TIERS.len(), |tier| {
        let mut page = page.clone();
        for (index, key) in MODELS.iter().enumerate() {
            match &tiers[index] {
                Some(id) if index != tier => page.row(TIERS[index], PLAIN, id),
                None if index < tier => page.row(TIERS[index], PLAIN, otherwise),
                _ => page.row(TIERS[index], if index == tier { PLAIN } else { DIM }, &spec::core()[key].description),
            };
        }
        page.gap();
        let listed = list.models();
        if let Some(error) = list.failure() {
            let lead = if listed.is_empty() { "No list" } else { "This is an older list" };
            page.say(WARN, format!("{lead}: {}", fit(&error.cause, 125)));
        }
        let note = match listed.len() {
            0 => "Without a list to search, type a model as PROVIDER/ID, or skip.".to_owned(),
            count => format!("{count} models, with dollars per million tokens (in / out) and context size."),
        };
        page.say(DIM, note).gap();
        tiers[tier] = pick(&page, &format!("{} model:", TIERS[tier]), listed, tiers[tier].as_deref(), otherwise)?;
        Ok(())
    })
}

enum Row<'a> {
    Keep(&'a str),
    Unset(&'a str),
    /// What is typed, as an id that the list does not have.
    Typed(&'a RefCell<String>),
    /// With the width of its id.
    Listed(&'a Model, usize),
}

fn pick(page: &Page, question: &str, listed: &[Model], saved: Option<&str>, otherwise: &str) -> Asked<Option<String>> {
    let typed = RefCell::new(String::new());
    let width = page::size().0.saturating_sub(FIGURES_WIDTH).clamp(12, MAX_ID_WIDTH);
    let mut rows = vec![Row::Typed(&typed)];
    rows.extend(saved.map(Row::Keep));
    rows.push(Row::Unset(otherwise));
    let fixed = rows.len();
    rows.extend(listed.iter().map(|model| Row::Listed(model, width)));

    // inquire scores one row at a time, from the first, so the whole order is worked out on that one.
    let scores = RefCell::new(Vec::new());
    let scorer = |query: &str, _: &Row, _: &str, index: usize| {
        let mut scores = scores.borrow_mut();
        if index == 0 {
            typed.replace(query.trim().to_owned());
            *scores = vec![None; fixed + listed.len()];
            order(listed, query.trim(), fixed).into_iter().zip(0..).for_each(|(row, place)| scores[row] = Some(-place));
        }
        scores[index]
    };
    let keys = page.keys("type to search · ↑↓ move · enter choose");
    let prompt = Select::new(question, rows).with_scorer(&scorer).with_page_size(page.room()).with_help_message(&keys);
    page.draw();
    Ok(match prompt.with_render_config(page::look()).prompt()? {
        Row::Keep(id) => Some(id.to_owned()),
        Row::Unset(_) => None,
        Row::Typed(id) => Some(id.take()),
        Row::Listed(model, _) => Some(model.id.clone()),
    })
}

/// The rows to show for `query`. Row 0 is the typed id, and the models start at row `fixed`.
fn order(listed: &[Model], query: &str, fixed: usize) -> Vec<usize> {
    if query.is_empty() {
        return (1..fixed + listed.len()).collect();
    }
    let found = models::search(listed, query);
    let best = found.first().map_or("", |&index| listed[index].id.as_str());
    let mut rows: Vec<_> = found.iter().map(|index| fixed + index).collect();
    if best != query && !query.contains(' ') && models::is_valid_id(query) {
        // Enter must not swap the provider that was typed for one with a similar name.
        rows.insert(usize::from(best.split('/').next() == query.to_lowercase().split('/').next()), 0);
    }
    rows
}

impl Display for Row<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Keep(id) => write!(f, "Keep {}", fit(id, MAX_ID_WIDTH)),
            Self::Unset(otherwise) => write!(f, "Skip: use {otherwise}"),
            Self::Typed(id) => write!(f, "Use {} as typed", fit(&id.borrow(), MAX_ID_WIDTH)),
            Self::Listed(model, width) => {
                let id = fit(&model.id, *width);
                let price = model
                    .price
                    .map_or("no price".into(), |(input, output)| format!("{} / {}", dollars(input), dollars(output)));
                let context = match model.context {
                    None => "?".into(),
                    Some(tokens @ ..999_500) => format!("{:.0}K", tokens as f64 / 1e3),
                    Some(tokens) => format!("{}M", (tokens as f64 / 1e5).round() / 10.0),
                };
                write!(
                    f,
                    "{id}{:gap$} {:>15} {:>6}",
                    "",
                    fit(&price, 15),
                    fit(&context, 6),
                    gap = width.saturating_sub(id.width())
                )
            }
        }
    }
}

fn dollars(amount: f64) -> String {
    match amount {
        _ if amount.fract() == 0.0 => format!("${amount}"),
        ..0.01 => format!("${amount:.3}"),
        _ => format!("${amount:.2}"),
    }
}
