//! A run refuses the errors that a catalog brings, and no others.

use super::*;
use crate::support::{BINARY, Ran, SETTINGS};

const AGENT_SOURCE: &str = "../catalog/scaffolding/agents/helper.md";
const COMMAND_SOURCE: &str = "../catalog/scaffolding/commands/mend.md";
const WORKER_SOURCE: &str = "../catalog/scaffolding/files/.github/workflows/fix.md";
const NEWS: &str = "../catalog/scaffolding/files/news.txt";

/// The sound repository's files, as a catalog that is not installed yet.
fn beside_catalog() -> Scratch {
    let scratch = Scratch::beside_fixture();
    scratch.install_program("gh", "exit 1");
    for (path, text) in FILES.iter().filter(|(path, _)| path.starts_with(".github")) {
        scratch.write(&format!("../catalog/scaffolding/files/{path}"), text);
    }
    let text_of = |path| FILES.iter().find(|file| file.0 == path).unwrap().1;
    scratch.write(AGENT_SOURCE, text_of(AGENT));
    scratch.write(COMMAND_SOURCE, text_of(COMMAND));
    scratch.write("../catalog/scaffolding/skills/mending/SKILL.md", text_of(SKILL));
    scratch
}

fn installed() -> Scratch {
    let scratch = beside_catalog();
    scratch.install_fixture();
    scratch
}

#[test]
fn a_catalog_that_brings_an_error_is_refused_until_it_is_mended_or_waived() {
    let router = format!("../catalog/scaffolding/files/{ROUTER}");
    let scratch = beside_catalog();
    scratch.replace(&router, "issues: write", "issues: read");
    scratch.refuses("init --yes --catalog ../catalog", &format!("{ROUTER}:27: caller-permissions: "));
    scratch.replace(&router, "issues: read", "issues: write");
    scratch.install_fixture();

    scratch.replace(AGENT_SOURCE, "subagent", "helper");
    for line in ["update", "update --dry-run", "status"] {
        scratch.refuses(line, &format!("{AGENT}:3: opencode-invalid: "));
    }
    scratch.replace(AGENT_SOURCE, "helper", "helper # inspan-ignore: opencode-invalid");
    scratch.replace(COMMAND_SOURCE, "Mends", "Mends\nallowed-tools: Bash");
    scratch.ok("update");
}

#[test]
fn an_error_is_found_in_a_file_that_the_catalog_did_not_change_or_that_is_merged() {
    let scratch = installed();
    scratch.append(WORKER, "Our own line.\n");
    scratch.remove("../catalog/scaffolding/skills/mending/SKILL.md");
    scratch.refuses("update", &format!("{WORKER}:42: missing-skill"));

    let scratch = installed();
    scratch.append(AGENT, "Our own line.\n");
    scratch.replace(AGENT_SOURCE, "subagent", "helper");
    scratch.refuses("update --merge", "opencode-invalid");
    // Without a merge the error stays in the catalog, and the rest is taken.
    scratch.write(NEWS, "new\n");
    scratch.ok("update");
}

#[test]
fn an_error_that_was_there_does_not_block_when_its_line_moves_but_one_more_does() {
    let scratch = installed();
    let fault = "Load the skill `gone`.\n";
    scratch.append(WORKER, fault);
    scratch.append(WORKER_SOURCE, fault);
    scratch.ok("update");
    scratch.replace(WORKER_SOURCE, "Load the skill `mending`", "A new first line.\n\nLoad the skill `mending`");
    assert_eq!(scratch.ok("update --json").action(WORKER), "update");
    scratch.append(WORKER_SOURCE, fault);
    scratch.refuses("update", "missing-skill");
}

#[test]
fn errors_from_the_projects_own_files_and_edits_do_not_block() {
    let scratch = installed();
    scratch.write(".github/workflows/broken.yml", "a: b: c\n");
    scratch.write(".opencode/commands/ours.md", "---\ndescription: [a]\n---\n");
    scratch.replace(WORKER, "`mending`", "`one`");
    scratch.remove(crate::support::SKILL_SOURCE);
    scratch.ok("update");
    assert_eq!(findings_before_compiling(&scratch).len(), 3);

    scratch.replace(AGENT, "Helps", "Ours");
    scratch.replace(AGENT_SOURCE, "Helps", "Theirs");
    scratch.ok("update");
    scratch.inspan(&format!("resolve {AGENT} --markers"));
    scratch.inspan("check").says("conflict marker");
}

#[test]
fn errors_from_exclude_do_not_block() {
    let scratch = installed();
    scratch.ok("config set exclude .agents/skills/mending");
    scratch.inspan("check").exits(1).says("missing-skill");

    let fresh = beside_catalog();
    fresh.write(SETTINGS, format!(r#"{{ "version": 3, "exclude": ["{WORKER}"] }}"#));
    fresh.install_fixture();
    fresh.inspan("check").exits(1).says("call-target");
}

#[test]
fn what_the_built_in_catalog_derives_from_the_projects_own_words_does_not_block() {
    let scratch = Scratch::new();
    scratch.install_program("gh", "exit 1");
    scratch.write(".opencode/agents/data-engineer.md", "---\ndescription: Data\ncolor: red\n---\nWork.\n");
    scratch.ok("init --yes --repo github --routes refine --gateway https://gateway.example.com/v1 --model m");
    Ran::of(&mut scratch.program(BINARY, &["config", "set", "workflows.rules", "Load the skill `ours`."])).exits(0);
    scratch.inspan("check").exits(1).says("data-engineer.fast.md").says("missing-skill");
}

#[test]
fn the_whole_built_in_catalog_has_no_finding_but_the_missing_locks() {
    for (stack, runner) in [("dotnet", "ubuntu-latest"), ("node", "ubuntu-24.04"), ("rust", "self-hosted")] {
        let scratch = Scratch::new();
        scratch.install_program("gh", "exit 1");
        scratch.ok("init --yes --repo github --routes all --gateway https://gateway.example.com/v1 --model m");
        scratch.ok(&format!("config set workflows.runner {runner}"));
        scratch.ok("config set workflows.installInspan ./install-inspan");
        let items = scratch.ok("list --json").json();
        let names = items["items"].as_array().unwrap().iter().map(|item| item["name"].as_str().unwrap());
        let names: Vec<_> = names.filter(|name| !name.starts_with("app-ci-") || name.ends_with(stack)).collect();
        scratch.ok(&format!("add {}", names.join(" ")));
        assert_eq!(findings_before_compiling(&scratch), [""; 0]);
        assert_eq!(findings(&scratch).len(), 8);
    }
}
