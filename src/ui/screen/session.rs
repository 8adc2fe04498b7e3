//! The loop between the terminal, the state and the jobs.

use std::io;
use std::path::Path;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use crossterm::event::{Event, KeyCode};

use super::console::{Console, TICK};
use super::draw::{Targets, draw};
use super::jobs::{Done, Job};
use super::keys;
use super::state::{Effect, State};
use crate::error::{Error, Result};
use crate::interrupt::InterruptGuard;
use crate::path::RepoPath;
use crate::process;
use crate::repo::Repo;

/// How long a job that was told to stop is waited for. Git ends at once; a download is left to its time limit.
const GRACE: Duration = Duration::from_secs(1);
const SPINNER: [char; 4] = ['|', '/', '-', '\\'];

pub enum End {
    Quit,
    /// By Ctrl-C or a signal, with the job that is still writing, if any.
    Interrupted(Option<Receiver<Done>>),
}

pub struct Session<'a> {
    state: &'a mut State,
    console: Console,
    targets: Targets,
}

impl<'a> Session<'a> {
    /// The terminal is restored when this returns.
    pub fn run(repo: &Repo, state: &'a mut State) -> io::Result<End> {
        let mut session = Self { state, console: Console::take()?, targets: Targets::default() };
        let mut effect = None;
        while !session.console.is_interrupted() {
            effect = match effect {
                Some(Effect::Quit) => return Ok(End::Quit),
                Some(Effect::Edit(path, before)) => {
                    let after = session.console.terminal.lend(|| edit(&path, &before))?;
                    session.state.edited(path, before, after)
                }
                Some(Effect::Run(job)) => {
                    let (writes, doing) = (job.writes(), job.doing());
                    let result = start(job, repo);
                    match session.wait_for(&result, doing, !writes)? {
                        Some(done) => session.finish(done)?,
                        None if writes => return Ok(End::Interrupted(Some(result))),
                        None if session.console.is_interrupted() => {
                            stop(&result);
                            break;
                        }
                        None => {
                            stop(&result);
                            session.state.stopped();
                            None
                        }
                    }
                }
                None => {
                    session.draw(None)?;
                    session.console.next_event()?.and_then(|event| session.react(event))
                }
            };
        }
        Ok(End::Interrupted(None))
    }

    fn draw(&mut self, busy: Option<&str>) -> io::Result<()> {
        self.console.terminal.draw(|frame| self.targets = draw(frame, self.state, busy))
    }

    /// None if the person interrupts first, or presses Esc where that `may_stop` it.
    fn wait_for(&mut self, result: &Receiver<Done>, doing: &str, may_stop: bool) -> io::Result<Option<Done>> {
        let way_out = if may_stop { "  Esc stops it." } else { "" };
        for turn in SPINNER.iter().cycle() {
            match result.recv_timeout(TICK) {
                Ok(done) => return Ok(Some(done)),
                Err(RecvTimeoutError::Disconnected) => return Err(io::Error::other("the work stopped halfway")),
                Err(RecvTimeoutError::Timeout) => self.draw(Some(&format!("{doing} {turn}{way_out}")))?,
            }
            self.console.catch_up()?;
            if self.console.is_interrupted() || (may_stop && self.console.take_key(KeyCode::Esc)) {
                break;
            }
        }
        Ok(None)
    }

    fn finish(&mut self, done: Done) -> io::Result<Option<Effect>> {
        let effect = self.state.finish(done);
        // An impatient Enter must not apply a plan that nobody has seen.
        if self.state.review.is_some() {
            self.console.catch_up()?;
            self.console.take_key(KeyCode::Enter);
        }
        Ok(effect)
    }

    fn react(&mut self, event: Event) -> Option<Effect> {
        let state = &mut *self.state;
        match event {
            Event::Key(key) => return state.handle(keys::input(keys::bindings(state), state.is_typing(), key)?),
            Event::Paste(text) => state.paste(&text),
            Event::Mouse(mouse) => {
                let inputs = self.targets.inputs(mouse, if state.review.is_some() { 3 } else { 1 });
                inputs.into_iter().for_each(|input| drop(state.handle(input)));
            }
            _ => {}
        }
        None
    }
}

/// A job may wait for the network, a lock or the compiler, and the keys that stop it must work meanwhile.
fn start(job: Job, repo: &Repo) -> Receiver<Done> {
    let ((sender, result), repo) = (mpsc::channel(), Repo { on_wait: None, ..repo.clone() });
    std::thread::spawn(move || drop(sender.send(job.run(&repo))));
    result
}

/// A raw terminal sends no signal, and without one a git that waits for a silent server would outlive the screen.
fn stop(job: &Receiver<Done>) {
    let guard = InterruptGuard::hold();
    guard.interrupt();
    drop(job.recv_timeout(GRACE));
    guard.forget_interrupts();
}

fn edit(path: &RepoPath, text: &str) -> Result<String> {
    let failed = |error| {
        Error::new(
            format!("the editor failed: {error}"),
            format!("set EDITOR, or take the markers out of {path} yourself"),
        )
    };
    process::edit(Path::new(path.as_str()), text).map_err(failed)
}
