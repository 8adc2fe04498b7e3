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
    for (version, revoked) in [
        ("v0.82.7", 0),
        ("v0.82.8", 1),
        ("v0.82.15", 1),
        ("v0.85.3", 1),
        ("v0.85.4", 0),
        ("v0.83.0-9-gabc", 0),
        ("dev", 0),
    ] {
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

/// A worker with a lock whose frontmatter hash is that of `hashed`.
fn compiled_from(worker: &str, hashed: serde_json::Value, version: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write(WORKER, worker);
    let metadata =
        serde_json::json!({ "frontmatter_hash": sha256(hashed.to_string().as_bytes()), "compiler_version": version });
    scratch.write(COMPILED, format!("# gh-aw-metadata: {metadata}\non: push\n"));
    scratch
}

fn stale(severity: &str) -> [String; 1] {
    [format!("{severity} lock-stale {WORKER}:2")]
}

#[test]
fn the_hashed_frontmatter_ends_at_an_indented_rule() {
    let worker = "---\non: push\nnote: |\n  a\n  --- \n  ${{ vars.B }}\n---\nGo.\n";
    let hashed =
        serde_json::json!({ "frontmatter-text": "on: push\nnote: |\n  a", "template-expressions": ["${{ vars.B }}"] });
    let scratch = compiled_from(worker, hashed, "v0.86.2");
    scratch.ok("check").says("No findings.");
    scratch.replace(WORKER, "  a\n", "  c\n");
    assert_eq!(findings(&scratch), stale("error"));
}

#[test]
fn expressions_are_hashed_as_a_pattern_finds_them_and_not_as_they_parse() {
    let worker = "---\non: push\n---\n${{ env.A || '}}' }} ${{ a ${{ env.B }}} ${{\nenv.C }} ${{ github.actor }}\n";
    let texts = ["${{ a ${{ env.B }}", "${{ env.A || '}}"];
    let hashed = serde_json::json!({ "frontmatter-text": "on: push", "template-expressions": texts });
    compiled_from(worker, hashed, "v0.86.2").ok("check").says("No findings.");
}

#[test]
fn an_import_in_object_form_makes_a_lock_stale_only_if_its_compiler_hashed_it() {
    let header = "on: push\nimports:\n  - path: shared/base.md";
    let without = serde_json::json!({ "frontmatter-text": header });
    let with = serde_json::json!({ "frontmatter-text": header, "imported-frontmatters": "env: {}", "imports": ["shared/base.md"] });
    for (hashed, version, after_change) in [(without, "v0.82.0", &[][..]), (with, "v0.86.2", &stale("error"))] {
        let scratch = compiled_from(&format!("---\n{header}\n---\n"), hashed, version);
        scratch.write(IMPORT, "---\nenv: {}\n---\n");
        scratch.ok("check").says("No findings.");
        scratch.replace(IMPORT, "{}", "{ A: b }");
        assert_eq!(findings(&scratch), after_change);
    }
}

#[test]
fn other_hashes_are_an_error_only_from_a_compiler_that_is_known() {
    for (version, severity) in
        [("v0.58.0", "warning"), ("v0.64.5", "error"), ("v1.2.2", "error"), ("v1.3.0", "warning"), ("dev", "warning")]
    {
        assert_eq!(
            findings(&compiled_from("---\non: push\n---\n", "other".into(), version)),
            stale(severity),
            "{version}"
        );
    }
}

#[test]
fn a_run_fails_only_on_what_its_lock_checks() {
    let activation =
        |script| format!("jobs: {{ activation: {{ steps: [{{ with: {{ script: {script}.cjs }} }}] }} }}\n");
    let (on, off) = ("---\non: push\n---\n", "---\non: { push: {}, stale-check: false }\n---\n");
    for (worker, jobs, severity) in [
        (off, String::new(), "warning"),
        (off, activation("check_workflow_timestamp_api"), "error"),
        (on, activation("other"), "warning"),
    ] {
        let scratch = compiled_from(worker, "other".into(), "v0.86.2");
        scratch.append(COMPILED, &jobs);
        assert_eq!(findings(&scratch), stale(severity), "{worker}{jobs}");
    }
    for (script, count) in [("check_version_updates", 1), ("other", 0)] {
        let scratch = compiled_from(on, serde_json::json!({ "frontmatter-text": "on: push" }), "v0.83.4");
        scratch.append(COMPILED, &activation(script));
        assert_eq!(findings(&scratch), vec![format!("error lock-revoked {COMPILED}:1"); count]);
    }
}

#[test]
fn a_package_needs_locks_only_for_the_workers_that_it_calls() {
    let scratch = sound();
    scratch.write("aw.yml", "name: Ours\n");
    scratch.write(".github/workflows/daily.md", "---\non: daily\n---\n");
    assert_eq!(findings(&scratch), [format!("error lock-missing {WORKER}:3")]);
}
