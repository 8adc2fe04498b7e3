//! The health report, in a terminal and as a page. Both show one [`view::View`].

mod page;
mod terminal;
mod units;
mod view;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish};
pub use page::{is_a_page, page};
pub use terminal::{figures, remarks, text};
pub use view::View;

use crate::format::text::counted;
use crate::github::Progress;

/// A spinner with the requests so far. It shows only in a terminal, and only once GitHub is asked.
pub struct Asking {
    spinner: ProgressBar,
    asked: AtomicUsize,
}

impl Asking {
    pub fn start() -> Self {
        Self { spinner: ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear), asked: 0.into() }
    }

    pub fn show(&self, progress: Progress) {
        self.spinner.set_message(match progress {
            Progress::Asking => {
                format!("Asking GitHub: {}", counted(self.asked.fetch_add(1, Ordering::Relaxed) + 1, "request"))
            }
            Progress::Waiting(wait) => format!("Waiting {} s for GitHub's rate limit", wait.as_secs_f64().ceil()),
        });
        if self.asked.load(Ordering::Relaxed) <= 1 {
            self.spinner.enable_steady_tick(Duration::from_millis(100));
        }
    }
}
