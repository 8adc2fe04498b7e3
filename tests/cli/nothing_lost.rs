//! Random edits, catalog changes, runs, merges and ignored files never lose a line that a person wrote, nor leak one.

use std::cell::RefCell;
use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::support::*;

const FILES: [(&str, &str); 3] =
    [(SKILL, SKILL_SOURCE), (OTHER_SKILL, OTHER_SKILL_SOURCE), ("AGENTS.md", BLOCK_SOURCE)];
const COMMANDS: [&str; 11] = [
    "update",
    "update --merge",
    "update --merge",
    "undo",
    "config set agents.maxConcurrent 7",
    "config set tools.rtk true",
    "config set tools.quota true",
    "resolve FILE --ours",
    "resolve FILE --markers",
    "uninstall --yes",
    "init --yes --catalog ../catalog",
];

/// Each would change the installation if it were the team's.
const PERSONAL: [&str; 3] =
    [".claude/skills/one/SKILL.md", ".opencode/skill/two/SKILL.md", "../catalog/scaffolding/skills/one/.env"];
const RULE_FILES: [&str; 2] = [".git/info/exclude", "../home/.config/git/ignore"];

#[derive(Debug, Clone)]
enum Step {
    Person { file: usize, line: usize, replaces: bool },
    Catalog { file: usize, line: usize, replaces: bool },
    Drop { file: usize },
    Run { command: usize, file: usize },
    Reset { file: usize },
    Ignore { file: usize, rule: usize },
    Switch,
    Merge { rebases: bool },
}

fn step() -> impl Strategy<Value = Step> {
    let edit = || (0..FILES.len(), 0..20usize, any::<bool>());
    prop_oneof![
        6 => edit().prop_map(|(file, line, replaces)| Step::Person { file, line, replaces }),
        6 => edit().prop_map(|(file, line, replaces)| Step::Catalog { file, line, replaces }),
        1 => (0..2usize).prop_map(|file| Step::Drop { file }),
        14 => (0..COMMANDS.len(), 0..FILES.len()).prop_map(|(command, file)| Step::Run { command, file }),
        1 => (0..FILES.len()).prop_map(|file| Step::Reset { file }),
        2 => (0..PERSONAL.len(), 0..RULE_FILES.len()).prop_map(|(file, rule)| Step::Ignore { file, rule }),
        4 => Just(Step::Switch),
        3 => any::<bool>().prop_map(|rebases| Step::Merge { rebases }),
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

/// What really happened in all the histories, since one in which every command is refused loses nothing either.
#[derive(Debug, Default)]
struct Tally {
    commands: usize,
    succeeded: usize,
    conflicts: usize,
    clones: usize,
}

struct History<'a> {
    repo: Scratch,
    /// The lines that people wrote on this branch, and on the other.
    written: [BTreeSet<(&'static str, String)>; 2],
    branches: [&'static str; 2],
    personal: BTreeSet<&'static str>,
    tally: &'a mut Tally,
}

impl History<'_> {
    fn holds(&self, path: &str, line: &str) -> bool {
        self.repo.exists(path) && self.repo.read(path).contains(line)
    }

    fn run(&mut self, command: &str) -> Ran {
        let before = self.repo.contents();
        let ran = self.repo.inspan(command);
        assert!(ran.code == 0 || ran.code == 1 || (ran.code == 2 && self.repo.contents() == before), "{ran:?}");
        self.tally.commands += 1;
        self.tally.succeeded += usize::from(ran.code == 0);
        ran
    }

    fn take(&mut self, number: usize, step: Step) {
        let repo = self.repo.clone();
        match step {
            Step::Person { file, line, replaces } => {
                let text = format!("person {number}.");
                edit(&repo, FILES[file].0, line, replaces, &text);
                self.written[0].insert((FILES[file].0, text));
            }
            Step::Catalog { file, line, replaces } => {
                edit(&repo, FILES[file].1, line, replaces, &format!("catalog {number}"));
            }
            Step::Drop { file } => drop(std::fs::remove_file(repo.path(FILES[file].1))),
            Step::Run { command, file } => {
                let ran = self.run(&COMMANDS[command].replace("FILE", FILES[file].0));
                // People follow the hint.
                if ran.stderr.contains("run `inspan update` first") {
                    self.run("update");
                } else if ran.stderr.contains("run `inspan init`") {
                    self.run(COMMANDS[COMMANDS.len() - 1]);
                }
            }
            // Only this may take a line out of its file, and then it must be in the history.
            Step::Reset { file } => {
                self.run(&format!("resolve {} --theirs", FILES[file].0));
                let is_reset = |(path, line): &(&str, String)| *path == FILES[file].0 && history_holds(&repo, line);
                let lines = std::mem::take(&mut self.written[0]);
                self.written[0] =
                    lines.into_iter().filter(|line| self.holds(line.0, &line.1) || !is_reset(line)).collect();
            }
            Step::Ignore { file, rule } => {
                repo.append(RULE_FILES[rule], ".claude\n.opencode/skill/\n");
                repo.write(PERSONAL[file], skill("private"));
                self.personal.insert(PERSONAL[file]);
            }
            Step::Switch => {
                repo.commit();
                self.branches.reverse();
                self.written.reverse();
                repo.git(&["switch", "-q", self.branches[0]]);
            }
            Step::Merge { rebases } => self.merge(rebases),
        }
    }

    fn merge(&mut self, rebases: bool) {
        let (repo, other) = (self.repo.clone(), self.branches[1]);
        repo.commit();
        let base = repo.git(&["merge-base", "HEAD", other]);
        if rebases {
            // As one commit, so that the rebase stops once at most.
            repo.git(&["reset", "-q", "--soft", base.trim()]);
            repo.commit();
        }
        let has_conflict = repo.try_git(&format!("{} {other}", if rebases { "rebase" } else { "merge" })) != 0;
        self.tally.conflicts += usize::from(has_conflict);
        // What git drops, because the other branch reset the file, is not inspan's loss.
        let lines = &self.written[0] | &self.written[1];
        self.written[0] = lines.into_iter().filter(|(path, line)| self.holds(path, line)).collect();
        let ran = self.run("update");
        for path in [SKILL, OTHER_SKILL, "AGENTS.md", "opencode.jsonc", SETTINGS, LOCK] {
            if self.holds(path, "<<<<<<< ") {
                let text = repo.read(path);
                let is_explained = ran.code == 2 || text.contains("person") || text.contains("<<<<<<< ours");
                assert!(is_explained, "markers stay in {path}:\n{text}{ran:?}");
                let is_marker =
                    |line: &&str| ["<<<<<<<", "=======", ">>>>>>>"].iter().any(|start| line.starts_with(start));
                match path.ends_with(".md") {
                    true => {
                        repo.write(path, text.split_inclusive('\n').filter(|line| !is_marker(line)).collect::<String>())
                    }
                    false => drop(repo.git(&["checkout", "--ours", path])),
                }
            }
        }
        repo.commit();
        repo.try_git("rebase --continue");
    }

    fn finish(mut self) {
        let repo = self.repo.clone();
        let is_current = self.run("update --merge").code == 0 && repo.inspan("status --check").code == 0;
        repo.commit();
        assert_eq!(repo.git(&["log", "--all", "--oneline", "-Gname: private"]), "");
        if is_current {
            repo.write(RULE_FILES[1], "");
            repo.clone_to("clone", &[]).ok("status --check");
            self.tally.clones += 1;
        }
    }
}

#[test]
fn no_line_that_a_person_wrote_is_lost_or_leaked() {
    let tally = RefCell::new(Tally::default());
    let config = Config {
        cases: 40,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 64,
        ..Config::default()
    };
    let result = TestRunner::new(config).run(&prop::collection::vec(step(), 15..45), |steps| {
        let repo = Scratch::with_fixture();
        repo.at("../catalog").git(&["init", "-q", "--template="]);
        repo.write("../catalog/.gitignore", ".env\n");
        RULE_FILES.iter().for_each(|file| repo.write(file, ""));
        repo.commit();
        repo.git(&["branch", "other"]);
        let (written, personal, tally) = (Default::default(), BTreeSet::new(), &mut *tally.borrow_mut());
        let mut history = History { repo, written, branches: ["main", "other"], personal, tally };
        for (number, step) in steps.into_iter().enumerate() {
            history.take(number, step);
            let personal = history.personal.iter().map(|path| (*path, skill("private")));
            for (path, line) in history.written[0].iter().cloned().chain(personal) {
                prop_assert!(history.holds(path, &line), "{line} is gone from {path} after step {number}");
            }
        }
        history.finish();
        Ok(())
    });
    result.unwrap();
    let tally = tally.into_inner();
    assert!(tally.succeeded * 3 >= tally.commands * 2 && tally.conflicts >= 10 && tally.clones >= 10, "{tally:?}");
}
