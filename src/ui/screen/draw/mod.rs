//! Draws the state. The only things that it changes there are scroll positions.

mod dialogs;
mod lists;
mod picker;

use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Padding, Paragraph, Scrollbar, ScrollbarOrientation, ScrollbarState, Wrap};
use unicode_width::UnicodeWidthStr;

use super::keys::{self, Binding, Input};
use super::overview::{Overview, Status};
use super::page::{ACCENT, BAD, BOLD, DIM, Motion, PLAIN, Page, WARN, span};
use super::picker::Picker;
use super::state::{Dialog, Pane, State, Tab};
use crate::format::text::counted;

const SMALLEST: (u16, u16) = (24, 7);

/// What the mouse can point at.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Target {
    Tab(Tab),
    Row(usize),
    Pane(Pane),
}

/// Where things were drawn; the later lies on top.
#[derive(Default)]
pub struct Targets(Vec<(Rect, Target)>);

impl Targets {
    /// What the mouse asks for. `wheel` is how far it moves where nothing is under the pointer.
    pub fn inputs(&self, mouse: MouseEvent, wheel: isize) -> Vec<Input> {
        let target = self.0.iter().rfind(|(area, _)| area.contains((mouse.column, mouse.row).into()));
        let step = if mouse.kind == MouseEventKind::ScrollUp { -1 } else { 1 };
        match (mouse.kind, target.map(|(_, target)| *target)) {
            (MouseEventKind::ScrollUp | MouseEventKind::ScrollDown, target) => match target {
                Some(Target::Pane(Pane::Detail)) => vec![Input::ScrollDetail(Motion::Lines(3 * step))],
                Some(_) => vec![Input::Focus(Pane::List), Input::Move(Motion::Lines(step))],
                None => vec![Input::Move(Motion::Lines(wheel * step))],
            },
            (MouseEventKind::Down(MouseButton::Left), Some(target)) => match target {
                Target::Tab(tab) => vec![Input::Show(tab)],
                Target::Pane(pane) => vec![Input::Focus(pane)],
                Target::Row(index) => vec![Input::Select(index), Input::Focus(Pane::List)],
            },
            _ => Vec::new(),
        }
    }
}

struct Areas {
    header: Rect,
    body: Rect,
    status: Rect,
    hints: Rect,
}

/// None, and the screen says so, where it is too small for anything else.
fn lay_out(frame: &mut Frame) -> Option<Areas> {
    let area = frame.area();
    if area.width < SMALLEST.0 || area.height < SMALLEST.1 {
        frame.render_widget(Paragraph::new("Too small. Ctrl-C quits.").wrap(Wrap { trim: true }), area);
        return None;
    }
    let one = Constraint::Length(1);
    let [header, body, status, hints] = Layout::vertical([one, Constraint::Fill(1), one, one]).areas(area);
    Some(Areas { header, body, status, hints })
}

pub fn picker_alone(frame: &mut Frame, picker: &mut Picker) -> Targets {
    let Some(areas) = lay_out(frame) else { return Targets::default() };
    frame.render_widget(hint_line(keys::of_picker(picker), areas.hints.width.into()), areas.hints);
    picker::draw(frame, &areas, picker, None)
}

/// `busy` replaces the status line while a job runs.
pub fn draw(frame: &mut Frame, state: &mut State, busy: Option<&str>) -> Targets {
    let Some(areas) = lay_out(frame) else { return Targets::default() };
    let flash = state.flash.as_ref().map(|(_, text)| text.as_str());
    let targets = match state.adding.as_mut().filter(|_| state.review.is_none()) {
        Some(adding) => picker::draw(frame, &areas, &mut adding.picker, busy.or(flash)),
        None => draw_tab(frame, &areas, state, busy),
    };
    frame.render_widget(hint_line(keys::bindings(state), areas.hints.width.into()), areas.hints);
    if let Some(dialog) = &mut state.dialog {
        dialogs::draw(frame, areas.body, dialog, &state.overview);
    }
    if state.review.is_some() || state.dialog.is_some() || state.filtering { Targets::default() } else { targets }
}

/// Or the plan that lies over it.
fn draw_tab(
    frame: &mut Frame,
    &Areas { header, body, status, .. }: &Areas,
    state: &mut State,
    busy: Option<&str>,
) -> Targets {
    let mut targets = Targets::default();
    draw_header(frame, header, state, &mut targets);
    if let Some(review) = &mut state.review {
        let block = pane(&review.title(), body, true);
        review.page.wrap(block.inner(body).width.into());
        let block = match review.page.current_section() {
            Some(path) => block.title_bottom(title(PLAIN, path, body)),
            None => block,
        };
        draw_page(frame, body, block, &mut review.page);
    } else {
        lists::draw(frame, body, state, &mut targets);
    }
    let status = status.inner(Margin::new(1, 0));
    match busy {
        Some(text) => frame.render_widget(span(ACCENT, text), status),
        None if state.filtering => draw_input(frame, status, span(ACCENT, "/"), &state.cursor().filter),
        None => frame.render_widget(status_line(state), status),
    }
    targets
}

fn draw_header(frame: &mut Frame, area: Rect, state: &State, targets: &mut Targets) {
    let mut line = Line::from(span(BOLD, " inspan "));
    for (tab, name) in Tab::ALL.into_iter().zip(["Catalog", "Files", "Skills"]) {
        let label = match tab == state.tab && state.review.is_none() {
            true => span(ACCENT.bold(), format!(" [{name}]")),
            false => span(PLAIN, format!("  {name} ")),
        };
        targets.0.push((Rect { x: line.width() as u16, width: label.width() as u16, ..area }, Target::Tab(tab)));
        line.push_span(label);
    }
    if state.review.is_some() {
        line.push_span(span(ACCENT.bold(), " [Plan]"));
    }
    let root = state.overview.installation.tree.root().file_name().unwrap_or_default().to_string_lossy();
    let name = Line::from(span(DIM, format!(" {root} "))).right_aligned();
    if line.width() + name.width() <= area.width.into() {
        frame.render_widget(name, area);
    }
    frame.render_widget(line, area);
}

/// The one thing most worth doing next.
fn status_line(state: &State) -> Span<'static> {
    let overview = &state.overview;
    let (conflicts, waiting) = (overview.count(Status::Conflict), overview.count(Status::Waiting));
    let ticks = [(true, "add"), (false, "remove")].map(|(wanted, verb)| (state.ticked(wanted).count(), verb));
    let ticks: Vec<_> =
        ticks.iter().filter(|(count, _)| *count > 0).map(|(count, verb)| format!("{count} to {verb}")).collect();
    match (&state.flash, &state.review, &overview.update) {
        (Some((style, text)), ..) => span(*style, text),
        _ if matches!(state.dialog, Some(Dialog::Message { offers_update: true, .. })) => {
            span(WARN, "u shows that update.")
        }
        _ if state.dialog.is_some() => span(PLAIN, ""),
        (_, Some(review), _) if review.can_merge() => {
            span(WARN, "Files that you edited are left behind. m merges into them.")
        }
        (_, Some(review), _) if review.has_work() => span(PLAIN, "Nothing is written until you press Enter."),
        (_, Some(_), _) => span(WARN, "There is nothing to apply. Conflicts are settled in the Files tab."),
        _ if !ticks.is_empty() && state.tab != Tab::Files => {
            span(WARN, format!("{}. Enter shows the plan.", ticks.join(", ")))
        }
        (.., Err(error)) => span(BAD, format!("error: {error}")),
        _ if conflicts > 0 => {
            let next = match state.tab {
                Tab::Catalog => "Tab shows the files",
                Tab::Files => "Enter settles the selected one",
                Tab::Skills => "2 shows the files",
            };
            span(BAD, format!("{} in conflict. {next}.", counted(conflicts, "file")))
        }
        _ if state.tab == Tab::Skills => skills_line(overview),
        (.., Ok(update)) if let Some(release) = update.news.releases.iter().rfind(|it| it.from != it.to) => {
            span(WARN, format!("{release}. u shows the update and its notes."))
        }
        _ if waiting > 0 => span(WARN, format!("An update waits for {}. u shows it.", counted(waiting, "file"))),
        _ => span(DIM, "Nothing is waiting. u checks the catalog for updates."),
    }
}

fn skills_line(Overview { skills, .. }: &Overview) -> Span<'static> {
    match skills.iter().filter(|row| row.has_newer() || row.status == Some(Status::Waiting)).count() {
        _ if skills.is_empty() => span(DIM, "+ adds skills from another repository."),
        0 => span(DIM, "Each stays at its pin. c checks the sources for newer commits."),
        count => span(WARN, format!("{count} can be updated. u plans the selected one, U all.")),
    }
}

/// Where the line is too short, hints give way from the end, apart from the last two.
fn hint_line(mut bindings: Vec<Binding>, width: usize) -> Line<'static> {
    bindings.retain(|binding| !binding.hint.is_empty());
    loop {
        let spans = bindings
            .iter()
            .flat_map(|key| [span(ACCENT.bold(), format!(" {}", key.label)), span(PLAIN, format!(" {} ", key.hint))]);
        let line = Line::from_iter(spans);
        if line.width() <= width + 1 || bindings.len() <= 2 {
            return line;
        }
        bindings.remove(bindings.len() - 3);
    }
}

/// The focused pane has a heavy border, which needs no colour.
fn pane(name: &str, area: Rect, focused: bool) -> Block<'static> {
    let (border, style) = if focused { (BorderType::Thick, ACCENT) } else { (BorderType::Plain, DIM) };
    Block::bordered()
        .border_type(border)
        .border_style(style)
        .padding(Padding::horizontal(1))
        .title(title(BOLD, name, area))
}

fn title(style: Style, text: &str, area: Rect) -> Span<'static> {
    let text = tail(&span(PLAIN, text).content, usize::from(area.width).saturating_sub(4));
    span(style.not_dim(), if text.is_empty() { text } else { format!(" {text} ") })
}

/// The end of `text`, which for a path or a half-typed value is the part that matters.
fn tail(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.into();
    }
    let fitting = text.char_indices().rev().map(|(start, _)| &text[start..]).take_while(|rest| rest.width() < width);
    format!("…{}", fitting.last().unwrap_or_default())
}

fn draw_page(frame: &mut Frame, area: Rect, block: Block, page: &mut Page) {
    let inner = block.inner(area);
    frame.render_widget(Paragraph::new(page.view(inner.width.into(), inner.height.into())).block(block), area);
    draw_scrollbar(frame, area, page.top(), page.wrap(inner.width.into()));
}

/// On the right border of `area`, if it cannot show all `rows`.
fn draw_scrollbar(frame: &mut Frame, area: Rect, top: usize, rows: usize) {
    let track = area.inner(Margin::new(0, 1));
    let hidden = rows.saturating_sub(track.height.into());
    if hidden > 0 {
        let bar =
            Scrollbar::new(ScrollbarOrientation::VerticalRight).begin_symbol(None).end_symbol(None).track_symbol(None);
        frame.render_stateful_widget(bar, track, &mut ScrollbarState::new(hidden + 1).position(top));
    }
}

/// A line of typed text, with the cursor at its end.
fn draw_input(frame: &mut Frame, area: Rect, prompt: Span<'static>, text: &str) {
    let room = usize::from(area.width).saturating_sub(prompt.width() + 1);
    let line = Line::from(vec![prompt, span(PLAIN, tail(&span(PLAIN, text).content, room))]);
    frame.set_cursor_position((area.x + line.width() as u16, area.y));
    frame.render_widget(line, area);
}
