//! A run is all or nothing, whatever happens to it.

use inspan::error::ErrorKind;
use inspan::repo::Repo;
use inspan::run::{self, Intent, Request};

use crate::support::*;

const INSTALL: &str = "init --yes --clean --catalog ../catalog";
const UPDATE: &str = "update --merge";

fn before_install() -> Scratch {
    let repo = Scratch::beside_fixture();
    repo.write("opencode.jsonc", "{ /* mine */ }\n");
    repo.write(".cursor/rules/old.md", "old rules\n");
    repo
}

fn before_update() -> Scratch {
    let repo = Scratch::with_fixture();
    repo.replace(SKILL, "line 2", "mine");
    repo.replace(SKILL_SOURCE, "line 7", "theirs");
    repo.remove(OTHER_SKILL_SOURCE);
    repo.write("../catalog/scaffolding/skills/new/SKILL.md", skill("new"));
    repo.append(BLOCK_SOURCE, "more\n");
    repo.replace(MANIFEST, "v1", "v2");
    repo
}

fn with_fault(repo: &Scratch, command: &str, fault: &str, step: usize) -> Ran {
    Ran::of(repo.command(command).env("INSPAN_FAULT", format!("{fault}:{step}")))
}

/// Breaks each step of `command` in turn. The next run must end in the same tree, and be one run to undo.
fn break_each_step(setup: fn() -> Scratch, command: &str, fault: &str, code: i32) {
    let reference = setup();
    let before = reference.contents();
    reference.ok(command);
    let after = reference.contents();
    for step in 0.. {
        let repo = setup();
        let ran = with_fault(&repo, command, fault, step);
        if ran.code == 0 {
            assert!(step > 10, "the fault was injected at only {step} steps");
            return repo.assert_contents(&after);
        }
        ran.exits(code);
        if ["error", "interrupt"].contains(&fault) {
            repo.assert_contents(&before);
        }
        repo.ok(command);
        repo.assert_contents(&after);
        repo.ok("undo");
        repo.assert_contents(&before);
    }
}

fn survives(fault: &str, code: i32) {
    break_each_step(before_install, INSTALL, fault, code);
    break_each_step(before_update, UPDATE, fault, code);
}

#[test]
fn a_crash_at_any_write_is_as_if_it_never_happened() {
    survives("crash", 137);
}

#[test]
fn a_failure_of_any_write_changes_nothing() {
    survives("error", 2);
}

#[test]
fn a_disk_that_fills_at_any_write_is_recovered_from() {
    survives("full", 2);
}

#[test]
fn ctrl_c_at_any_write_changes_nothing() {
    survives("interrupt", 130);
}

/// Crashes an update just after it has merged into the skill.
fn crashed_after_merge() -> Scratch {
    let crash_at = |step| {
        let repo = before_update();
        with_fault(&repo, UPDATE, "crash", step).exits(137);
        repo
    };
    (0..).map(crash_at).find(|repo| repo.read(SKILL).contains("theirs")).unwrap()
}

#[test]
fn a_crash_during_recovery_is_recovered_from() {
    let reference = before_update();
    reference.ok(UPDATE);
    for step in 0..16 {
        let repo = crashed_after_merge();
        with_fault(&repo, UPDATE, "crash", step).exits(137);
        repo.ok(UPDATE);
        repo.assert_contents(&reference.contents());
    }
}

#[test]
fn status_after_a_crash_shows_the_same_plan_and_writes_nothing() {
    let repo = crashed_after_merge();
    let crashed = repo.contents();
    assert_eq!(repo.ok("status --json").json()["files"], before_update().ok("status --json").json()["files"]);
    repo.inspan("status --check").exits(1).says("interrupted");
    repo.assert_contents(&crashed);
}

#[test]
fn an_edit_made_after_a_crash_outlasts_the_recovery() {
    let repo = crashed_after_merge();
    repo.replace(SKILL, "line 4", "after the crash");
    let edited = repo.read(SKILL);
    repo.ok(UPDATE).says("Rolled back");
    assert_eq!(repo.read(SKILL), edited);
}

#[test]
fn a_file_that_changes_between_plan_and_write_is_not_overwritten() {
    let repo = Scratch::with_fixture();
    repo.append(SKILL_SOURCE, "newer\n");
    repo.append(OTHER_SKILL_SOURCE, "newer\n");
    let planned = run::prepare(&Repo::at(&repo.dir).unwrap(), &Request::new("update", Intent::Update)).unwrap();
    repo.append(OTHER_SKILL, "just in time\n");
    let edited = repo.contents();
    assert_eq!(planned.apply(true).err().unwrap().kind, ErrorKind::Outdated);
    repo.assert_contents(&edited);
}

#[test]
fn runs_at_once_all_take_effect() {
    let repo = Scratch::with_fixture();
    let tools = ["rtk", "quota", "caveman", "codegraph", "memory", "humanizer", "browser"];
    std::thread::scope(|scope| {
        for tool in tools {
            let repo = &repo;
            scope.spawn(move || repo.ok(&format!("config set tools.{tool} true")));
        }
    });
    assert_eq!(repo.ok("config get tools").stdout.matches("true").count(), tools.len());
    repo.ok("status --check");
}

#[test]
fn undo_steps_back_one_run_at_a_time() {
    let repo = before_install();
    repo.set_mode(".cursor/rules/old.md", 0o600);
    let mut states = Vec::new();
    for command in [INSTALL, "config set agents.maxConcurrent 5", "uninstall --yes"] {
        states.push(repo.contents());
        repo.ok(command);
    }
    for state in states.iter().rev() {
        repo.ok("undo");
        repo.assert_contents(state);
    }
    repo.refuses("undo", "no run to undo");
}

#[test]
fn undo_refuses_to_overwrite_a_later_edit() {
    let repo = before_update();
    repo.ok(UPDATE);
    repo.append(SKILL, "later\n");
    repo.refuses("undo", SKILL);
}

#[test]
fn each_worktree_and_root_has_a_history_that_outlives_it() {
    let repo = Scratch::beside_fixture();
    repo.write("pkg/file", "");
    repo.commit();
    repo.git(&["worktree", "add", "-q", "../second"]);
    let second = repo.at("../second");
    second.write("CLAUDE.md", "never committed\n");
    second.ok(INSTALL);
    repo.ok("--root pkg init --yes --catalog ../catalog");
    repo.refuses("undo", "no run to undo");
    assert_eq!(repo.at("pkg").ok("history --json").json()["runs"].as_array().unwrap().len(), 1);

    let folder = second.ok("history --json").json()["runs"][0]["folder"].as_str().unwrap().to_owned();
    repo.git(&["worktree", "remove", "--force", "../second"]);
    assert_eq!(repo.read(&format!("{folder}/before/CLAUDE.md")), "never committed\n");
}
