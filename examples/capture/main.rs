//! Runs a program in a pseudo-terminal and saves its screen as SVG, for scripts/screenshots.sh.
//!
//! `capture COLUMNS ROWS STEP... -- PROGRAM ARGUMENT...`, where a step is `wait=TEXT`, `keys=TEXT` or `save=FILE`.

#![allow(clippy::disallowed_methods)]

#[cfg(unix)]
mod svg;
#[cfg(unix)]
#[path = "../../tests/cli/support/terminal.rs"]
mod terminal;

#[cfg(not(unix))]
fn main() {
    panic!("capturing needs a Unix pseudo-terminal");
}

#[cfg(unix)]
fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let parts: Vec<_> = arguments.splitn(2, |argument| argument == "--").collect();
    let [[columns, rows, steps @ ..], [program, rest @ ..]] = parts[..] else {
        panic!("usage: capture COLUMNS ROWS STEP... -- PROGRAM ARGUMENT...");
    };
    let mut command = std::process::Command::new(program);
    command.args(rest).envs(std::env::vars_os()).current_dir(std::env::current_dir().unwrap());
    let mut terminal = terminal::Terminal::start(&command, (columns.parse().unwrap(), rows.parse().unwrap()));
    for step in steps {
        match step.split_once('=') {
            Some(("wait", text)) => drop(terminal.wait_for(text).screen()),
            Some(("keys", keys)) => drop(terminal.send(keys).screen()),
            Some(("save", file)) => {
                println!("{}", terminal.screen());
                std::fs::write(file, svg::of(terminal.cells())).unwrap();
            }
            _ => panic!("unknown step `{step}`"),
        }
    }
}
