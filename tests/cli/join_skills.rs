//! Third-party skills, with a script for the skills CLI. tests/real/join.test.mjs has the real one.

use serde_json::{Value, json};

use crate::support::Ran;
use crate::support::teammate::Teammate;
use crate::support::terminal::ENTER;

const SKILL: &str = ".agents/skills/demo/SKILL.md";
const FETCHES: &str = r#"cp skills-lock.json "$HOME/asked.json"
mkdir -p .agents/skills/demo/node_modules
echo fetched > .agents/skills/demo/SKILL.md
echo unhashed > .agents/skills/demo/node_modules/x.js
echo '{ "skills": { "demo": { "computedHash": "abc" } } }' > skills-lock.json"#;

fn locking(skills: Value) -> Teammate {
    let clone = Teammate::of("");
    clone.write("skills-lock.json", json!({ "version": 1, "skills": skills }).to_string());
    clone.commit();
    clone.install_program("npx", FETCHES);
    clone
}

fn demo(hash: &str) -> Teammate {
    locking(json!({ "demo": { "source": "acme/skills", "sourceType": "github", "computedHash": hash } }))
}

#[test]
fn a_restored_skill_is_out_of_gits_sight_and_can_be_undone() {
    let clone = demo("abc");
    clone.write(".git/info/exclude", "mine");
    clone.run("join --dry-run").exits(1).says("skill demo from acme/skills (hash recorded)");
    clone.run("join --yes").exits(0).says("its hash matches");
    assert_eq!(clone.read(SKILL), "fetched\n");
    assert!(!clone.exists(".agents/skills/demo/node_modules"));
    assert!(!clone.read("../home/asked.json").contains("abc"), "the recorded hash could be read back as the new one");
    assert!(clone.read(".git/info/exclude").starts_with("mine\n"));
    clone.assert_clean();
    clone.run("join").exits(0).says("Nothing to do");
    clone.ok("undo");
    assert!(!clone.exists(".agents/skills/demo"));
}

#[test]
fn it_stays_out_of_sight_in_a_package_of_a_linked_worktree_behind_a_link() {
    let clone = demo("abc");
    for file in ["skills-lock.json", crate::support::SETTINGS] {
        clone.write(&format!("apps/[a] b/{file}"), clone.read(file));
    }
    clone.write("apps/[a] b/shared/.keep", "");
    clone.link("apps/[a] b/.agents/skills", "../shared");
    clone.commit();
    clone.git(&["worktree", "add", "-q", "../second"]);
    let package = clone.at("../second/apps/[a] b");
    Ran::of(clone.isolated("join --yes").current_dir(&package.dir)).exits(0);
    assert_eq!(package.read("shared/demo/SKILL.md"), "fetched\n");
    assert_eq!(package.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_skill_whose_hash_differs_is_not_put_in_place() {
    let clone = demo("def");
    let before = clone.contents();
    clone.run("join --yes").exits(1).says("no longer matches the hash");
    clone.assert_contents(&before);
}

#[test]
fn nothing_that_is_there_or_tracked_is_written() {
    let clone = demo("abc");
    clone.write(".agents/skills/demo/notes.md", "mine");
    clone.run("join --yes").exits(1).says("something else is at .agents/skills/demo");
    clone.write(SKILL, "mine");
    clone.run("join --yes").exits(0);
    assert!(!clone.exists("../home/asked.json"));

    clone.commit();
    std::fs::remove_dir_all(clone.path(".agents/skills/demo")).unwrap();
    clone.run("join --yes").exits(1).says("git restore");
    assert!(!clone.exists(SKILL));

    let clone = demo("abc");
    let meanwhile = format!("mkdir -p '{0}'; echo mine > '{0}/SKILL.md'", clone.path(".agents/skills/demo").display());
    clone.install_program("npx", &format!("{FETCHES}\n{meanwhile}"));
    clone.run("join --yes").exits(1).says("something else is at");
    assert_eq!(clone.read(SKILL), "mine\n");
}

#[test]
fn a_bad_entry_is_named_and_never_fetched() {
    let from = |source: &str| json!({ "source": source, "sourceType": "git" });
    let clone = locking(json!({
        "../../out": from("a/b"),
        "red\u{1b}[31m\n  ✓ git": from("a/b"),
        "option": from("--help"),
        "secret": from("https://me:hunter2@example.invalid/a.git"),
        "hidden": { "source": "a/b", "sourceUrl": "ext::true" },
        "path": { "source": "a/b", "skillPath": "../SKILL.md" },
        "package": { "source": "a", "sourceType": "node_modules" },
        "number": 7,
    }));
    let before = clone.contents();
    let ran = clone.run("join --yes").exits(1).says("8 to fix");
    assert!(!ran.stdout.contains(['\u{1b}']) && !ran.stdout.contains("hunter2"));
    assert_eq!(ran.stdout.matches("\n  ✓ git").count(), 1);
    assert!(!clone.exists("../home/asked.json"));
    clone.assert_contents(&before);
}

#[test]
fn a_lock_that_does_not_parse_is_not_taken_for_empty() {
    let clone = demo("abc");
    clone.write("skills-lock.json", "{\n\"skills\": ]");
    clone.run("join --yes").exits(1).says("could not check: skills-lock.json:2");
}

#[test]
fn whoever_turns_a_skill_on_in_the_wizard_sees_its_source_and_gets_it() {
    let clone = Teammate::of("");
    clone.ok("update --catalog builtin --allow-downgrade");
    clone.install_program("npx", &FETCHES.replace("demo", "caveman"));
    let mut terminal = clone.in_terminal("optimization --tools caveman");
    terminal.wait_for("Turn on which?").send(ENTER).wait_for("[ ] skill caveman from JuliusBrussee/caveman");
    terminal.send(" ").wait_for("[x] skill caveman").send(ENTER).wait_for("Apply this plan?").send(ENTER).exits(0);
    assert_eq!(clone.read(".agents/skills/caveman/SKILL.md"), "fetched\n");
    assert!(!clone.git(&["status", "--porcelain"]).contains("caveman"));
    clone.ok("status --check");
}
