//! The lock under git merges, and what released versions stored.

use crate::support::*;

/// Commits what each of the two does on a branch of its own, and merges them. Returns git's exit code.
fn merge_branches(repo: &Scratch, ours: impl Fn(), theirs: impl Fn()) -> i32 {
    repo.diverge(ours, theirs);
    repo.try_git("-c merge.conflictStyle=diff3 merge other")
}

#[test]
fn branches_that_changed_neighbouring_files_merge_cleanly() {
    let repo = Scratch::with_fixture();
    for (file, source) in [(SKILL, SKILL_SOURCE), (OTHER_SKILL, OTHER_SKILL_SOURCE)] {
        repo.replace(file, "line 2", "mine");
        repo.replace(source, "line 8", "theirs");
    }
    repo.ok("update");
    let resolve = |path| drop(repo.ok(&format!("resolve {path} --theirs")));
    assert_eq!(merge_branches(&repo, || resolve(SKILL), || resolve(OTHER_SKILL)), 0);
    repo.ok("status --check");
}

#[test]
fn a_new_setting_on_one_branch_merges_with_a_changed_one_on_another() {
    let repo = Scratch::new();
    repo.ok("init --yes --repo github");
    let (ours, theirs) = (|| drop(repo.ok("config set tools.rtk true")), || drop(repo.ok("add bug-report")));
    assert_eq!(merge_branches(&repo, ours, theirs), 0);
    repo.ok("status --check");
}

#[test]
fn a_conflicted_lock_is_repaired_by_what_is_on_disk() {
    for (side, action) in [("--ours", "update"), ("--theirs", "update"), ("edited", "behind")] {
        let repo = Scratch::with_fixture();
        let release = |text: &str| {
            repo.write(SKILL_SOURCE, skill("one") + text);
            repo.ok("update");
        };
        assert_eq!(merge_branches(&repo, || release("ours\n"), || release("theirs\n")), 1);
        assert!(repo.read(LOCK).contains("<<<<<<<"));
        match side {
            "edited" => repo.write(SKILL, skill("one") + "both\n"),
            side => drop(repo.git(&["checkout", side, SKILL])),
        }
        repo.write(SKILL_SOURCE, skill("one") + "newest\n");
        assert_eq!(repo.ok("update --json").action(SKILL), action, "{side}");
        serde_json::from_str::<serde_json::Value>(&repo.read(LOCK)).unwrap();
    }
}

#[test]
fn a_damaged_lock_is_named_and_left() {
    let repo = Scratch::with_fixture();
    repo.write(LOCK, &repo.read(LOCK)[..200]);
    repo.refuses("update", &format!("{LOCK}:"));
}

/// The files in tests/released/ were written by inspan 0.1.0, and never change: every later release must open them.
#[test]
fn what_the_first_release_stored_still_opens() {
    let repo = Scratch::beside_fixture();
    let stored = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released/0.1.0");
    for (from, to) in [("root", "."), ("state", ".git/inspan/main")] {
        for entry in walkdir::WalkDir::new(stored.join(from)).into_iter().map(Result::unwrap) {
            if entry.file_type().is_file() {
                repo.write(&format!("{to}/{}", entry.relative_path().display()), std::fs::read(entry.path()).unwrap());
            }
        }
    }
    assert_eq!(repo.ok("config get agents.maxConcurrent").stdout, "5\n");
    [LOCK, SETTINGS].iter().for_each(|path| repo.write(path, repo.read(path).replace("  ", "\t")));
    repo.ok("undo");
    assert!(repo.read(OTHER_SKILL).ends_with("at most 3\n"));

    repo.replace(SKILL, "line 2", "mine");
    repo.replace(SKILL_SOURCE, "line 8", "theirs");
    repo.replace(MANIFEST, "v1", "v2");
    repo.append(BLOCK_SOURCE, "more\n");
    let ran = repo.ok("update --merge --json");
    let actions = [SKILL, "opencode.jsonc", "AGENTS.md", OTHER_SKILL].map(|path| ran.action(path));
    assert_eq!(actions, ["merge", "update", "update", "unchanged"]);
}
