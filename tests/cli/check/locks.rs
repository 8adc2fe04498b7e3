//! The rules on compiled locks.

use inspan::format::text::sha256;
use inspan::path::RepoPath;

use super::*;

fn lock(frontmatter: &str, body: &str, version: &str) -> String {
    let metadata =
        serde_json::json!({ "frontmatter_hash": frontmatter, "body_hash": body, "compiler_version": version });
    format!(
        "# gh-aw-metadata: {metadata}\non: {{ workflow_call: {{ inputs: {{ issue: {{}} }}, secrets: {{ APP_KEY: {{}} }} }} }}\n"
    )
}

fn compile(scratch: &Scratch, version: &str) {
    let hashes = inspan::ghaw::hashes(&RepoPath::fixed(WORKER), &|path| Some(scratch.read(path)));
    scratch.write(COMPILED, lock(&hashes.frontmatter, &hashes.body, version));
}

#[test]
fn a_lock_is_missing_then_fresh_then_stale() {
    let scratch = sound();
    assert_eq!(findings(&scratch), [format!("error lock-missing {WORKER}:3")]);
    compile(&scratch, "v1.2.2");
    scratch.ok("check").says("No findings.");
    scratch.append(WORKER, "One more line.\n");
    assert_eq!(findings(&scratch), [format!("warning lock-stale {WORKER}:3")]);
    scratch.replace(IMPORT, "defaults", "node");
    assert_eq!(findings(&scratch), [format!("error lock-stale {WORKER}:3")]);

    scratch.replace(WORKER, "  roles: all", "  roles: all\n  stale-check: full");
    compile(&scratch, "v1.2.2");
    scratch.append(IMPORT, "One more line.\n");
    assert_eq!(findings(&scratch), [format!("error lock-stale {WORKER}:3")]);
}

#[test]
fn only_the_versions_on_the_block_list_are_revoked() {
    let scratch = sound();
    for (version, revoked) in
        [("v0.82.7", 0), ("v0.82.8", 1), ("v0.82.15", 1), ("v0.85.3", 1), ("v0.85.4", 0), ("dev", 0)]
    {
        compile(&scratch, version);
        assert_eq!(findings(&scratch), vec![format!("error lock-revoked {COMPILED}:1"); revoked], "{version}");
    }
}

#[test]
fn the_hashes_of_an_older_and_of_a_newer_compiler_are_both_fresh() {
    let scratch = Scratch::new();
    scratch.write(WORKER, "---\non: push\nimports:\n  - shared/base.md\n---\n{{#runtime-import note.md}}\n");
    scratch.write(IMPORT, "---\nimports:\n  - shared/more.md\n---\n${{ github.actor }}\n");
    scratch.write(".github/workflows/shared/more.md", "---\nenv: {}\n---\nMore\n");
    scratch.write(".github/note.md", "${{ github.run_id }}\n");
    let own = r#""frontmatter-text":"on: push\nimports:\n  - shared/base.md""#;
    let older = r#""imported-frontmatters":"imports:\n  - shared/more.md","imports":["shared/base.md"]"#;
    let newer = r#""imported-frontmatters":"env: {}\n---\nimports:\n  - shared/more.md","imports":["shared/base.md","shared/more.md"],"template-expressions":["${{ github.actor }}","${{ github.run_id }}"]"#;
    for (rest, more) in [(older, ""), (newer, "\n---\nMore")] {
        let body = "{{#runtime-import note.md}}\n---\n${{ github.actor }}".to_owned() + more;
        scratch
            .write(COMPILED, lock(&sha256(format!("{{{own},{rest}}}").as_bytes()), &sha256(body.as_bytes()), "v1.2.2"));
        scratch.ok("check").says("No findings.");
    }
    scratch.write(".github/note.md", "${{ github.job }}\n");
    assert_eq!(findings(&scratch), [format!("error lock-stale {WORKER}:2")]);
}
