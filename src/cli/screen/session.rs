//! The loop between the terminal, the state and the jobs.

use std::collections::VecDeque;
use std::io;
use std::path::Path;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use crossterm::event::{self, Event, MouseButton, MouseEvent, MouseEventKind};

use super::draw::{Target, Targets, draw};
use super::jobs::{Done, Job};
use super::keys::{self, Input};
use super::page::Motion;
use super::state::{Effect, Pane, State};
use super::terminal::Terminal;
use crate::error::{Error, Result};
use crate::path::RepoPath;
use crate::repo::Repo;

/// How soon a signal is noticed, and how long a job may take before the screen says so.
const TICK: Duration = Duration::from_millis(100);
const SPINNER: [char; 4] = ['|', '/', '-', '\\'];

pub enum End {
    Quit,
    /// By Ctrl-C or a signal, with the job that is still writing, if any.
    Interrupted(Option<Receiver<Done>>),
}

pub struct Session<'a> {
    repo: &'a Repo,
    state: &'a mut State,
    terminal: Terminal,
    targets: Targets,
    /// What was typed while a job ran.
    typed_ahead: VecDeque<Event>,
}

impl<'a> Session<'a> {
    /// The terminal is restored when this returns.
    pub fn run(repo: &'a Repo, state: &'a mut State) -> io::Result<End> {
        let terminal = Terminal::take()?;
        let mut session = Self { repo, state, terminal, targets: Targets::default(), typed_ahead: VecDeque::new() };
        let mut effect = None;
        loop {
            effect = match effect {
                Some(Effect::Quit) => return Ok(End::Quit),
                Some(Effect::Edit(path, before)) => {
                    let after = session.terminal.lend(|| edit(&path, &before))?;
                    session.state.edited(path, before, after)
                }
                Some(Effect::Run(job)) => match session.work(job)? {
                    Ok(done) => session.state.finish(done),
                    Err(end) => return Ok(end),
                },
                None => {
                    session.draw(None)?;
                    while session.typed_ahead.is_empty() {
                        if session.listen(TICK)? {
                            return Ok(End::Interrupted(None));
                        }
                    }
                    session.typed_ahead.pop_front().and_then(|event| session.react(event))
                }
            };
        }
    }

    fn draw(&mut self, busy: Option<&str>) -> io::Result<()> {
        self.terminal.draw(|frame| self.targets = draw(frame, self.state, busy))
    }

    /// Queues the next event, and says whether the person wants out.
    fn listen(&mut self, limit: Duration) -> io::Result<bool> {
        match event::poll(limit)?.then(event::read).transpose()? {
            Some(Event::Key(key)) if keys::is_interrupt(key) => return Ok(true),
            Some(Event::Key(key)) if key.is_release() => {}
            Some(Event::Mouse(MouseEvent { kind: MouseEventKind::Moved, .. })) | None => {}
            Some(event) => self.typed_ahead.push_back(event),
        }
        Ok(self.terminal.was_signalled())
    }

    /// Runs a job beside the screen, since it may wait for the network, a lock or the compiler.
    fn work(&mut self, job: Job) -> io::Result<Result<Done, End>> {
        let (writes, repo, started) = (job.writes(), self.repo.clone(), Instant::now());
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || drop(sender.send(job.run(&repo))));
        loop {
            match receiver.recv_timeout(TICK) {
                Ok(done) => return Ok(Ok(done)),
                Err(RecvTimeoutError::Disconnected) => return Err(io::Error::other("the work stopped halfway")),
                Err(RecvTimeoutError::Timeout) => {}
            }
            let turn = SPINNER[(started.elapsed().as_millis() / TICK.as_millis()) as usize % SPINNER.len()];
            self.draw(Some(&format!("{} {turn}", if writes { "Applying" } else { "Planning" })))?;
            loop {
                if self.listen(Duration::ZERO)? {
                    return Ok(Err(End::Interrupted(writes.then_some(receiver))));
                }
                if !event::poll(Duration::ZERO)? {
                    break;
                }
            }
        }
    }

    fn react(&mut self, event: Event) -> Option<Effect> {
        match event {
            Event::Key(key) => return self.state.handle(keys::input(self.state, key)?),
            Event::Paste(text) => self.state.paste(&text),
            Event::Mouse(mouse) => self.point(mouse),
            _ => {}
        }
        None
    }

    fn point(&mut self, mouse: MouseEvent) {
        let state = &mut *self.state;
        let target = self.targets.at((mouse.column, mouse.row).into());
        let step = if mouse.kind == MouseEventKind::ScrollUp { -1 } else { 1 };
        let inputs = match (mouse.kind, target) {
            (MouseEventKind::ScrollUp | MouseEventKind::ScrollDown, target) => match target {
                Some(Target::Pane(Pane::Detail)) => vec![Input::ScrollDetail(Motion::Lines(3 * step))],
                Some(_) => vec![Input::Focus(Pane::List), Input::Move(Motion::Lines(step))],
                None => vec![Input::Move(Motion::Lines(if state.review.is_some() { 3 * step } else { step }))],
            },
            (MouseEventKind::Down(MouseButton::Left), Some(target)) => match target {
                Target::Tab(tab) => vec![Input::Show(tab)],
                Target::Pane(pane) => vec![Input::Focus(pane)],
                Target::Row(index) => {
                    state.select(index);
                    vec![Input::Focus(Pane::List)]
                }
            },
            _ => Vec::new(),
        };
        inputs.into_iter().for_each(|input| drop(state.handle(input)));
    }
}

fn edit(path: &RepoPath, text: &str) -> Result<String> {
    let mut editor = dialoguer::Editor::default();
    if let Some(extension) = Path::new(path.as_str()).extension() {
        editor.extension(&format!(".{}", extension.display()));
    }
    let failed = |error| {
        Error::new(
            format!("the editor failed: {error}"),
            format!("set EDITOR, or take the markers out of {path} yourself"),
        )
    };
    Ok(editor.require_save(false).trim_newlines(false).edit(text).map_err(failed)?.unwrap_or_else(|| text.into()))
}
