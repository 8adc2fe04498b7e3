//! One question on the terminal, under what a person needs to answer it.

use std::fmt::Display;
use std::io::stderr;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::Duration;

use anstyle::Style;
use crossterm::event::{KeyCode, KeyModifiers};
use crossterm::{cursor, event, execute, terminal};
use inquire::ui::{Attributes, Color, RenderConfig, StyleSheet, Styled};
use inquire::validator::Validation;
use inquire::{InquireError, MultiSelect, Select};
use unicode_width::UnicodeWidthStr;

use crate::error::{Error, Result};
use crate::format::text::{fit, printable};
use crate::interrupt::InterruptGuard;
use crate::ui::Exit;
use crate::ui::output::{self, ACCENT, BOLD, DIM, PLAIN, Text};

const TICK: Duration = Duration::from_millis(25);
const GRACE: Duration = Duration::from_millis(500);
/// The question, the line of keys, and the row that inquire ends on.
const PROMPT_ROWS: usize = 3;
/// The pointer and the box before an option, and a spare column.
const OPTION_MARGIN: usize = 7;
const LABEL_WIDTH: usize = 13;

/// Why a question has no answer.
pub enum Stop {
    /// Esc.
    Back,
    Failed(Error),
}

pub type Asked<T = ()> = Result<T, Stop>;

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<InquireError> for Stop {
    fn from(error: InquireError) -> Self {
        match error {
            InquireError::OperationCanceled => Self::Back,
            InquireError::OperationInterrupted => Self::Failed(Error::cancelled()),
            error => Self::Failed(Error::new(format!("cannot use the terminal: {error}"), "pass `--yes`")),
        }
    }
}

impl From<std::io::Error> for Stop {
    fn from(error: std::io::Error) -> Self {
        InquireError::IO(error).into()
    }
}

/// Asks `count` questions, starting with number `first`. Esc returns to the one before, or leaves from the first.
pub fn in_turn(first: usize, count: usize, mut ask: impl FnMut(usize) -> Asked) -> Asked {
    let mut index = first;
    while index < count {
        match ask(index) {
            Ok(()) => index += 1,
            Err(Stop::Back) if index > 0 => index -= 1,
            stopped => return stopped,
        }
    }
    Ok(())
}

/// The terminal's alternate screen, for as long as this lives.
pub struct FullScreen(Option<(mpsc::Sender<()>, JoinHandle<()>)>);

impl FullScreen {
    pub fn enter() -> Self {
        // Between two questions Ctrl-C is a signal and not a key, and it must give the terminal back too.
        let guard = InterruptGuard::hold();
        let (alive, ended) = mpsc::channel();
        let watcher = std::thread::spawn(move || {
            loop {
                let is_over = ended.recv_timeout(TICK) == Err(RecvTimeoutError::Disconnected);
                if guard.was_interrupted() {
                    // A check that is running ends its program first. A question would wait for ever.
                    let _ = ended.recv_timeout(GRACE);
                    let _no_more_drawing = stderr().lock();
                    Self::restore();
                    output::error(&Error::cancelled());
                    std::process::exit(Exit::Cancelled as i32);
                } else if is_over {
                    return Self::restore();
                }
            }
        });
        let _ = execute!(stderr(), terminal::EnterAlternateScreen);
        Self(Some((alive, watcher)))
    }

    fn restore() {
        let _ = execute!(stderr(), event::DisableBracketedPaste, terminal::LeaveAlternateScreen, cursor::Show);
        let _ = terminal::disable_raw_mode();
    }
}

impl Drop for FullScreen {
    fn drop(&mut self) {
        if let Some((alive, watcher)) = self.0.take() {
            drop(alive);
            let _ = watcher.join();
        }
    }
}

#[derive(Clone)]
pub struct Page {
    text: Text,
    /// Whether Esc leads anywhere.
    pub escape: bool,
}

impl Page {
    /// `place` goes before the title, and `why` is one line on why the page asks.
    pub fn new(place: &str, title: &str, why: &str) -> Self {
        let mut page = Self { text: Text::default(), escape: true };
        page.text.span(ACCENT.bold(), format!("{place}  ")).line(BOLD, title);
        page.say(DIM, why).gap();
        page
    }

    /// A paragraph, wrapped at spaces.
    pub fn say(&mut self, style: Style, text: impl Display) -> &mut Self {
        self.text.line(style, textwrap::fill(&printable(&text.to_string()), size().0.saturating_sub(1)));
        self
    }

    /// A row of a table, cut off at the edge of the terminal.
    pub fn row(&mut self, label: &str, style: Style, value: impl Display) -> &mut Self {
        let label = format!("  {label:<LABEL_WIDTH$} ");
        let value = fit(&value.to_string(), size().0.saturating_sub(label.width() + 1));
        self.text.span(PLAIN, label).line(style, value);
        self
    }

    /// A row of names, with a count of those that do not fit.
    pub fn list(&mut self, label: &str, names: &[&str]) -> &mut Self {
        let first = |shown: usize| match names.len() - shown {
            0 => names.join(", "),
            more => format!("{} and {more} more", names[..shown].join(", ")),
        };
        let width = size().0.saturating_sub(LABEL_WIDTH + 4);
        let most = (1..=names.len().min(width)).rfind(|&shown| first(shown).width() <= width);
        self.row(label, PLAIN, if names.is_empty() { "none".into() } else { first(most.unwrap_or(1)) })
    }

    /// As many rows as leave room for `reserved` more lines and a question, and a count of the rest.
    pub fn rows(&mut self, rows: &[(String, Style, String)], reserved: usize) -> &mut Self {
        let room = self.room().saturating_sub(reserved).max(2);
        let shown = if rows.len() > room { room - 1 } else { rows.len() };
        for (label, style, value) in &rows[..shown] {
            self.row(label, *style, value);
        }
        if shown < rows.len() {
            self.row("", DIM, format!("and {} more", rows.len() - shown));
        }
        self
    }

    pub fn gap(&mut self) -> &mut Self {
        if self.text.lines().last() != Some("") {
            self.text.line(PLAIN, "");
        }
        self
    }

    pub fn show(&mut self, text: &Text) -> &mut Self {
        self.text.append(text);
        self
    }

    pub fn draw(&self) {
        let _ = execute!(stderr(), cursor::MoveTo(0, 0), terminal::Clear(terminal::ClearType::FromCursorDown));
        self.text.eprint();
    }

    /// Waits until `is_done`, or a key is pressed. That key must not answer a question that nobody has seen.
    pub fn wait(&self, is_done: impl Fn() -> bool) -> Asked {
        self.draw();
        terminal::enable_raw_mode()?;
        let mut key = None;
        while key.is_none() && !is_done() {
            key = event::poll(TICK)?.then(event::read).transpose()?.and_then(|event| event.as_key_press_event());
        }
        terminal::disable_raw_mode()?;
        match key.map(|key| (key.code, key.modifiers)) {
            Some((KeyCode::Char('c'), KeyModifiers::CONTROL)) => Err(Error::cancelled().into()),
            Some((KeyCode::Esc, _)) => Err(Stop::Back),
            _ => Ok(()),
        }
    }

    /// For a page that has nothing to choose.
    pub fn go_on(&self) -> Asked {
        self.ask_one("Go on?", &["Continue"], 0, "enter continue").map(drop)
    }

    /// The index of the chosen option.
    pub fn choose(&self, question: &str, options: &[impl AsRef<str>], start: usize) -> Asked<usize> {
        self.ask_one(question, options, start, "↑↓ move · enter choose")
    }

    /// The indices of the ticked options, in order.
    pub fn tick(&self, question: &str, options: &[impl AsRef<str>], ticked: &[usize]) -> Asked<Vec<usize>> {
        let keys = self.keys("↑↓ move · space tick · → all · ← none · enter go on");
        let prompt = MultiSelect::new(question, fitted(options)).with_default(ticked).with_help_message(&keys);
        let prompt = prompt.without_filtering().with_vim_mode(true).with_page_size(self.room());
        self.draw();
        Ok(prompt.with_render_config(look()).raw_prompt()?.iter().map(|option| option.index).collect())
    }

    /// A line that `check` accepts; its refusal is shown in place.
    pub fn type_in(&self, question: &str, start: &str, check: &dyn Fn(&str) -> Result<()>) -> Asked<String> {
        let (keys, question, start) = (self.keys("enter go on"), printable(question), printable(start));
        let validator = |typed: &str| {
            Ok(check(typed.trim())
                .map_or_else(|error| Validation::Invalid(printable(&error.cause).into()), |()| Validation::Valid))
        };
        let prompt = inquire::Text::new(&question).with_initial_value(&start).with_validator(validator);
        self.draw();
        Ok(prompt.with_help_message(&keys).with_render_config(look()).prompt()?.trim().to_owned())
    }

    /// The keys of a question, with those that every page has.
    pub fn keys(&self, own: &str) -> String {
        format!("{own}{} · ctrl-c quit", if self.escape { " · esc back" } else { "" })
    }

    /// How many options fit under the page.
    pub fn room(&self) -> usize {
        size().1.saturating_sub(self.text.lines().count() + PROMPT_ROWS).max(3)
    }

    fn ask_one(&self, question: &str, options: &[impl AsRef<str>], start: usize, keys: &str) -> Asked<usize> {
        let keys = self.keys(keys);
        let prompt = Select::new(question, fitted(options)).with_starting_cursor(start).with_help_message(&keys);
        let prompt = prompt.without_filtering().with_vim_mode(true).with_page_size(self.room());
        self.draw();
        Ok(prompt.with_render_config(look()).raw_prompt()?.index)
    }
}

pub fn look() -> RenderConfig<'static> {
    let plain = anstream::AutoStream::choice(&stderr()) == anstream::ColorChoice::Never;
    let color = |color| if plain { StyleSheet::empty() } else { StyleSheet::new().with_fg(color) };
    let sign = |text, hue| Styled::new(text).with_style_sheet(color(hue));
    let mut look = RenderConfig::empty()
        .with_prompt_prefix(sign("?", Color::DarkGreen))
        .with_answered_prompt_prefix(sign("✓", Color::DarkGreen))
        .with_highlighted_option_prefix(sign(">", Color::DarkCyan))
        .with_selected_checkbox(sign("[x]", Color::DarkGreen))
        .with_scroll_up_prefix(Styled::new("↑"))
        .with_scroll_down_prefix(Styled::new("↓"))
        .with_selected_option(Some(color(Color::DarkCyan)))
        .with_help_message(color(Color::DarkGrey));
    look.error_message = look.error_message.with_prefix(sign("!", Color::DarkRed)).with_message(color(Color::DarkRed));
    look.prompt = if plain { StyleSheet::empty() } else { StyleSheet::new().with_attr(Attributes::BOLD) };
    look
}

/// Columns and rows.
pub fn size() -> (usize, usize) {
    let (columns, rows) = terminal::size().ok().filter(|&(columns, rows)| columns > 0 && rows > 0).unwrap_or((80, 24));
    (columns.into(), rows.into())
}

/// The indices of the `options` that are ticked to begin with.
pub fn positions<T>(options: &[T], is_ticked: impl Fn(&T) -> bool) -> Vec<usize> {
    (0..options.len()).filter(|&index| is_ticked(&options[index])).collect()
}

pub fn option_width() -> usize {
    size().0.saturating_sub(OPTION_MARGIN)
}

fn fitted(options: &[impl AsRef<str>]) -> Vec<String> {
    let width = option_width();
    options.iter().map(|option| fit(option.as_ref(), width)).collect()
}
