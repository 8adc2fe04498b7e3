//! Download progress on standard error, drawn only where that is a terminal.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::format::text::printable;
use crate::source::remote::Progress;

/// False while a screen is drawn on it.
pub fn has_the_terminal() -> bool {
    !crossterm::terminal::is_raw_mode_enabled().unwrap_or(true)
}

pub fn download(source: &str) -> Progress {
    let style = |sizes: &str| {
        ProgressStyle::with_template(&format!("Downloading {sizes} {{wide_msg}}")).expect("the template is valid")
    };
    let bar = if has_the_terminal() { ProgressBar::no_length() } else { ProgressBar::hidden() };
    // Git says nothing of its bytes.
    let bar = bar.with_style(style("from")).with_message(printable(source));
    let bar = bar.with_finish(ProgressFinish::AndClear);
    bar.tick();
    Box::new(move |done, total| {
        if let Some(total) = total.filter(|_| bar.length().is_none()) {
            bar.set_length(total);
            bar.set_style(style("{bar:20} {bytes}/{total_bytes}"));
        }
        if total.is_none() && bar.position() == 0 {
            bar.set_style(style("{bytes}"));
        }
        bar.set_position(done);
    })
}
