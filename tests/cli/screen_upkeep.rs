//! Updating, settling and undoing from the catalog screen.

use crate::screen::{PLAN, open, with_items};
use crate::support::terminal::{ENTER, SMALL, TAB, Terminal};
use crate::support::{OTHER_SKILL, OTHER_SKILL_SOURCE, SKILL, SKILL_SOURCE, Scratch};

const CONFLICT: &str = "1 file in conflict";

fn in_conflict() -> Scratch {
    let scratch = with_items();
    scratch.replace(SKILL, "line 5", "mine");
    scratch.replace(SKILL_SOURCE, "line 5", "theirs");
    scratch.ok("update");
    scratch
}

/// Chooses markers for the conflict and applies them, with a shell script as the editor.
fn mark(scratch: &Scratch, editor: &str) -> Terminal {
    scratch.install_program("editor", editor);
    let mut terminal = scratch.terminal_with("workflows", SMALL, &[("EDITOR", "editor")]);
    terminal.wait_for(CONFLICT).send("\t\rm").wait_for(PLAN).send(ENTER);
    terminal
}

#[test]
fn an_update_leaves_edits_behind_until_asked_to_merge_and_undo_takes_it_back() {
    let scratch = with_items();
    scratch.replace(SKILL, "line 1", "mine");
    scratch.replace(SKILL_SOURCE, "line 9", "theirs");
    scratch.replace(OTHER_SKILL_SOURCE, "line 9", "newer");
    let before = scratch.contents();
    let mut terminal = open(&scratch);
    terminal.wait_for("An update waits for 2 files.").send("u").wait_for("1 to update, 1 behind");
    terminal.send("m").wait_for("1 to update, 1 to merge").send(ENTER).wait_for("Done: 1 updated, 1 merged");
    assert!(scratch.read(SKILL).contains("mine") && scratch.read(SKILL).contains("theirs"));
    assert!(scratch.read(OTHER_SKILL).contains("newer"));
    terminal.send("u").wait_for("Up to date");
    terminal.send("z").wait_for("undo: update --merge").send(ENTER).wait_for("Undid").send("q").exits(0);
    scratch.assert_contents(&before);
}

#[test]
fn ours_and_theirs_settle_a_conflict_as_resolve_does() {
    for (key, flag, kept) in [("o", "--ours", "mine"), ("t", "--theirs", "theirs")] {
        let (scratch, twin) = (in_conflict(), in_conflict());
        let mut terminal = open(&scratch);
        terminal.send("\t\r").send(key).wait_for(PLAN).send(ENTER).wait_until_gone(PLAN).send("q").exits(0);
        twin.ok(&format!("resolve {SKILL} {flag}"));
        scratch.assert_contents(&twin.contents());
        assert!(scratch.read(SKILL).contains(kept));
    }
}

#[test]
fn markers_open_the_editor_and_its_text_is_saved() {
    let scratch = in_conflict();
    scratch.write(SKILL, scratch.read(SKILL).replace('\n', "\r\n"));
    let editor = r#"echo "Say when"; read -r _; grep -v '^[<|=>]\{7\}' "$1" >"$HOME/text"; cat "$HOME/text" >"$1""#;
    let mut terminal = mark(&scratch, editor);
    terminal.wait_for("Say when");
    assert!(terminal.is_restored());
    terminal.send(ENTER).wait_for("> edited").wait_for("[Files]").send("q").exits(0);
    let text = scratch.read(SKILL);
    assert!(
        text.contains("line 4\r\nmine\r\n") && text.ends_with("theirs\r\nline 6\r\nline 7\r\nline 8\r\nline 9\r\n"),
        "{text}"
    );
    scratch.ok("status --check");
}

#[test]
fn markers_that_are_left_stay_a_conflict_and_open_the_editor_again() {
    let scratch = in_conflict();
    let mut terminal = mark(&scratch, "true");
    terminal.wait_for("The markers are still there.").wait_for("> conflict");
    scratch.install_program("editor", r#"echo settled >"$1""#);
    terminal.send("\r\r").wait_for("> edited");
    assert_eq!(scratch.read(SKILL), "settled\n");
}

#[test]
fn an_editor_that_cannot_start_is_an_error_in_the_screen() {
    let scratch = in_conflict();
    let mut terminal = scratch.terminal_with("workflows", SMALL, &[("EDITOR", "/no/such/editor")]);
    terminal
        .wait_for(CONFLICT)
        .send("\t\rm")
        .wait_for(PLAN)
        .send(ENTER)
        .wait_for("hint: set EDITOR")
        .send("\rq")
        .exits(0);
    assert!(scratch.read(SKILL).contains("<<<<<<<"));
}

#[test]
fn neither_edit_is_lost_when_the_file_changes_under_the_editor() {
    let scratch = in_conflict();
    let mut terminal = mark(&scratch, &format!(r#"echo "in the editor" >"$1"; echo elsewhere >{SKILL}"#));
    let screen = terminal.wait_for("changed while").screen();
    let kept = screen.split_whitespace().find(|word| word.contains("inspan-edit-")).unwrap();
    assert_eq!((scratch.read(SKILL), scratch.read(kept)), ("elsewhere\n".into(), "in the editor\n".into()));
    scratch.remove(kept);
}

#[test]
fn enter_alone_never_resets_an_edited_file() {
    let scratch = with_items();
    scratch.append(SKILL, "mine\n");
    let before = scratch.contents();
    let mut terminal = open(&scratch);
    terminal.send(TAB).send(&ENTER.repeat(5)).wait_for("[t]heirs").screen();
    scratch.assert_contents(&before);
    terminal.send("t").wait_for("- mine").wait_for(PLAN).send(ENTER).wait_for("Done: 1 updated");
    assert!(!scratch.read(SKILL).contains("mine"));
}

#[test]
fn a_file_that_changes_during_the_review_brings_a_new_plan() {
    let scratch = with_items();
    scratch.replace(SKILL_SOURCE, "line 9", "theirs");
    let mut terminal = open(&scratch);
    terminal.send("u").wait_for("1 to update");
    scratch.replace(SKILL, "line 1", "mine");
    let before = scratch.contents();
    terminal.send(ENTER).wait_for("1 behind").wait_for("Files changed meanwhile");
    scratch.assert_contents(&before);
}

#[test]
fn ticks_outlive_the_update_that_must_come_first() {
    let scratch = with_items();
    scratch.replace(SKILL_SOURCE, "line 9", "theirs");
    let mut terminal = open(&scratch);
    terminal
        .send("jj \r")
        .wait_for("u shows that update.")
        .send("u")
        .wait_for(PLAN)
        .send(ENTER)
        .wait_for("Done: 1 updated");
    terminal.send(ENTER).wait_for("add form").send(ENTER).wait_for("[x] form");
}

#[test]
fn a_file_that_does_not_parse_is_named_and_can_be_read_again_once_mended() {
    let scratch = with_items();
    let good = scratch.read("opencode.jsonc");
    scratch.write("opencode.jsonc", "{ nonsense");
    let mut terminal = scratch.terminal("workflows");
    terminal.wait_for("error: opencode.jsonc:1").wait_for("hint: ").send("\r2").wait_for("0 of 0");
    scratch.write("opencode.jsonc", good);
    terminal.send("r").wait_for(SKILL).wait_until_gone("error:");
}
