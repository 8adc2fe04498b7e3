//! The terminal together with what was typed on it.

use std::collections::VecDeque;
use std::io;
use std::time::Duration;

use crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers, MouseEvent, MouseEventKind};

use super::keys;
use super::terminal::Terminal;

/// How soon a signal is noticed, and how long a job may take before the screen says so.
pub const TICK: Duration = Duration::from_millis(100);

pub struct Console {
    pub terminal: Terminal,
    /// What was typed and has had no effect yet.
    typed_ahead: VecDeque<Event>,
    got_ctrl_c: bool,
}

impl Console {
    pub fn take() -> io::Result<Self> {
        Ok(Self { terminal: Terminal::take()?, typed_ahead: VecDeque::new(), got_ctrl_c: false })
    }

    pub fn is_interrupted(&self) -> bool {
        self.got_ctrl_c || self.terminal.was_signalled()
    }

    /// None if the person interrupts first.
    pub fn next_event(&mut self) -> io::Result<Option<Event>> {
        while self.typed_ahead.is_empty() && !self.is_interrupted() {
            self.listen(TICK)?;
        }
        let event = self.typed_ahead.pop_front();
        if let Some(Event::Resize(..)) = event {
            self.terminal.forget_frame();
        }
        Ok(event)
    }

    /// Queues all that has been typed so far.
    pub fn catch_up(&mut self) -> io::Result<()> {
        while self.listen(Duration::ZERO)? {}
        Ok(())
    }

    /// Takes every press of a key out of the queue, and says whether there was one.
    pub fn take_key(&mut self, code: KeyCode) -> bool {
        let before = self.typed_ahead.len();
        self.typed_ahead.retain(|event| event.as_key_event().is_none_or(|key| key.code != code));
        self.typed_ahead.len() < before
    }

    /// Queues the next event, and says whether one came within `limit`.
    fn listen(&mut self, limit: Duration) -> io::Result<bool> {
        if !event::poll(limit)? {
            return Ok(false);
        }
        match event::read()? {
            Event::Key(key) if key.is_release() => {}
            Event::Key(key) if keys::is_interrupt(key) => self.got_ctrl_c = true,
            // Over a slow link, Esc and the next key arrive as one.
            Event::Key(KeyEvent {
                modifiers: KeyModifiers::ALT,
                code: code @ (KeyCode::Enter | KeyCode::Char(_)),
                ..
            }) => {
                self.typed_ahead.extend([KeyCode::Esc, code].map(|code| Event::Key(code.into())));
            }
            Event::Mouse(MouseEvent { kind: MouseEventKind::Moved, .. }) => {}
            event => self.typed_ahead.push_back(event),
        }
        Ok(true)
    }
}
