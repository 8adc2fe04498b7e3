//! Random edits, catalog changes, updates and undos never lose a line that a person wrote.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::support::*;

const FILES: [(&str, &str); 3] =
    [(SKILL, SKILL_SOURCE), (OTHER_SKILL, OTHER_SKILL_SOURCE), ("AGENTS.md", BLOCK_SOURCE)];
const COMMANDS: [&str; 9] = [
    "update",
    "update --merge",
    "update --merge",
    "undo",
    "config set agents.maxConcurrent 7",
    "resolve FILE --ours",
    "resolve FILE --markers",
    "uninstall --yes",
    "init --yes --catalog ../catalog",
];

#[derive(Debug, Clone)]
enum Step {
    Person { file: usize, line: usize, replaces: bool },
    Catalog { file: usize, line: usize, replaces: bool },
    Drop { file: usize },
    Run { command: usize, file: usize },
    Reset { file: usize },
}

fn step() -> impl Strategy<Value = Step> {
    let edit = || (0..FILES.len(), 0..20usize, any::<bool>());
    prop_oneof![
        6 => edit().prop_map(|(file, line, replaces)| Step::Person { file, line, replaces }),
        6 => edit().prop_map(|(file, line, replaces)| Step::Catalog { file, line, replaces }),
        1 => (0..2usize).prop_map(|file| Step::Drop { file }),
        10 => (0..COMMANDS.len(), 0..FILES.len()).prop_map(|(command, file)| Step::Run { command, file }),
        1 => (0..FILES.len()).prop_map(|file| Step::Reset { file }),
    ]
}

/// Inserts `new` below any frontmatter, in place of a line from the catalog if `replaces`.
fn edit(repo: &Scratch, path: &str, line: usize, replaces: bool, new: &str) {
    let text = if repo.exists(path) { repo.read(path) } else { skill(path.split('/').rev().nth(1).unwrap_or("none")) };
    let mut lines: Vec<_> = text.lines().collect();
    let first = if text.starts_with("---") { 4 } else { 0 };
    let at = first + line % (lines.len() - first + 1);
    if replaces
        && lines.get(at).is_some_and(|old| ["line", "block", "catalog"].iter().any(|start| old.starts_with(start)))
    {
        lines.remove(at);
    }
    lines.insert(at, new);
    repo.write(path, lines.join("\n") + "\n");
}

fn history_holds(repo: &Scratch, line: &str) -> bool {
    repo.at(".git/inspan").contents().values().any(|content| content.contains(line))
}

proptest! {
    #![proptest_config(Config { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_line_that_a_person_wrote_is_lost(steps in prop::collection::vec(step(), 10..40)) {
        let repo = Scratch::with_fixture();
        let mut written: Vec<(&str, String)> = Vec::new();
        let holds = |path: &str, line: &str| repo.exists(path) && repo.read(path).contains(line);
        for (number, step) in steps.into_iter().enumerate() {
            match step {
                Step::Person { file, line, replaces } => {
                    let text = format!("person {number}.");
                    edit(&repo, FILES[file].0, line, replaces, &text);
                    written.push((FILES[file].0, text));
                }
                Step::Catalog { file, line, replaces } => edit(&repo, FILES[file].1, line, replaces, &format!("catalog {number}")),
                Step::Drop { file } => drop(std::fs::remove_file(repo.path(FILES[file].1))),
                Step::Run { command, file } => {
                    let before = repo.contents();
                    let ran = repo.inspan(&COMMANDS[command].replace("FILE", FILES[file].0));
                    prop_assert!(ran.code == 0 || ran.code == 1 || (ran.code == 2 && repo.contents() == before), "{ran:?}");
                }
                // Only this may take a line out of its file, and then it must be in the history.
                Step::Reset { file } => {
                    repo.inspan(&format!("resolve {} --theirs", FILES[file].0));
                    written.retain(|(path, line)| holds(path, line) || *path != FILES[file].0 || !history_holds(&repo, line));
                }
            }
            for (path, line) in &written {
                prop_assert!(holds(path, line), "{line} is gone from {path} after step {number}");
            }
        }
    }
}
