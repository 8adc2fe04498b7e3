//! What a team set in the Node tools' workflows is carried over, or named.

use serde_json::json;

use crate::support::node_tools::*;
use crate::support::*;

const GATE: &str = ".github/workflows/agent-merge-gate.md";
const ROUTER: &str = ".github/workflows/work-router.yml";
const BELT: &str = ".github/workflows/agentics-merge-belt.yml";
const DEFAULTS: &str = ".github/workflows/shared/platform-defaults.md";
const CALLS_THE_GATE: &str = "jobs: { gate: { uses: ./.github/workflows/agent-merge-gate.lock.yml } }\n";

fn with_gate() -> Scratch {
    let scratch = Scratch::with_node_tools();
    scratch.write(".github/workflows/agent-audit.md", old_worker("audit"));
    scratch.write(GATE, old_worker("merge-gate"));
    let paths = "env:\n  PROTECTED_PATHS: '^(go\\.mod$|ledger/[a-z]{2,3}/)'\n  OWNER_PATHS: |\n    ^iam/\n    \\.tf$\n";
    scratch.replace(GATE, "env:\n", paths);
    let router =
        "env: { CI_WORKFLOW_NAME: 'Ledger: build', AUDIT_CRON: 9 4 * * 2 }\non: { schedule: [{ cron: 9 4 * * 2 }] }\n";
    scratch.write(ROUTER, format!("{MARK}{router}"));
    scratch.write(BELT, format!("{MARK}on: {{ schedule: [{{ cron: 11 * * * * }}] }}\n{CALLS_THE_GATE}"));
    let network =
        "network:\n  allowed: [defaults, llm.example.com, go, '*.pkgs.example.com']\n  blocked: [ads.example.com]\n";
    let prices = "models: { default-ai-credits-pricing: { input: 0.5, output: 2 } }\n";
    scratch.write(DEFAULTS, format!("---\n{MARK}{network}{prices}---\n"));
    scratch
}

#[test]
fn the_gates_paths_the_ci_name_the_schedules_and_the_hosts_are_carried_over() {
    for as_on_windows in [false, true] {
        let scratch = with_gate();
        for path in [GATE, ROUTER, BELT, DEFAULTS].into_iter().filter(|_| as_on_windows) {
            scratch.write(path, format!("\u{feff}{}", scratch.read(path).replace('\n', "\r\n")));
        }
        adopt_and_undo(&scratch, 0, |_| {
            let expected = json!({
                "humanOnlyRegexes": ["^(go\\.mod$|ledger/[a-z]{2,3}/)", "^iam/", "\\.tf$"],
                "ciName": "Ledger: build", "auditSchedule": "9 4 * * 2", "gateSchedule": "11 * * * *",
                "network": ["go", "pkgs.example.com"], "blockedHosts": ["ads.example.com"],
                "inputPrice": 0.5, "outputPrice": 2,
            });
            for (key, value) in expected.as_object().unwrap() {
                assert_eq!(&settings(&scratch)["workflows"][key], value, "{key}");
            }
            assert!(scratch.read(".github/actions/route-lib/human-only-paths").contains("\n#regex ^iam/\n"));
            assert!(!scratch.exists(BELT));
        });
    }
}

#[test]
fn an_older_routers_trigger_gives_the_ci_name() {
    let scratch = with_gate();
    scratch.write(ROUTER, format!("{MARK}on: {{ workflow_run: {{ workflows: [Build] }} }}\n"));
    scratch.write(".github/workflows/ci.yml", "name: Tests\non: pull_request\n");
    scratch.ok(ADOPT).says("no workflow is named `Build`. CI may be `Tests`");
    assert_eq!(settings(&scratch)["workflows"]["ciName"], "Build");
}

#[test]
fn what_has_no_setting_is_named_without_its_value() {
    for (path, old, new, named) in [
        (GATE, "env:\n", "env:\n  MAX_LINES: hunter2\n", "`env.MAX_LINES`"),
        (GATE, "    OPENAI_BASE", "    PROXY: hunter2\n    OPENAI_BASE", "`engine.env.PROXY`"),
        (GATE, "on: workflow_call", "max-ai-credits: 50", "`max-ai-credits`"),
        (GATE, "on: workflow_call", "max-turns: 12", "`max-turns`"),
        (
            GATE,
            "on: workflow_call",
            "secrets: { OPENAI_API_KEY: '${{ secrets.hunter2 }}' }",
            "`secrets.OPENAI_API_KEY`",
        ),
        (GATE, "on: workflow_call", "safe-outputs: { create-pull-request: { allowed-files: [a] } }", "allowed-files`"),
        (GATE, "on: workflow_call", "imports: [shared/ours.md]", "shared/ours.md is kept"),
        (ROUTER, "}] }", "}, { cron: 1 2 3 4 * }] }", "1 2 3 4 *"),
        (ROUTER, "AUDIT_CRON: 9 4 * * 2", "AUDIT_CRON: weekly", "`workflows.auditSchedule`"),
        (ROUTER, "on: { ", "on: { workflow_run: { workflows: [A, B] }, ", "`workflows.ciName`"),
        ("opencode.ci.json", "\"old\": true", r#""mcp": { "db": { "url": "hunter2" } }"#, "opencode.ci.json: `mcp`"),
        ("opencode.ci.json", "\"old\": true", r#""agent": { "build": { "permission": "ask" } }"#, "permission rules"),
        (DEFAULTS, "go,", "'${{ vars.HOST }}',", "`workflows.network`"),
    ] {
        let scratch = with_gate();
        scratch.write(".github/workflows/shared/ours.md", "---\nsteps: []\n---\n");
        scratch.replace(path, old, new);
        adopt_and_undo(&scratch, 1, |ran| assert!(!ran.says(named).stdout.contains("hunter2")));
    }
}

#[test]
fn paths_that_cannot_be_carried_over_leave_every_merge_to_a_person() {
    for (old, code, new) in [
        ("${{ vars.OWNED }}", 1, "."),
        ("^(iam/", 1, "."),
        ("*.sql", 1, "."),
        ("^v[0-9]{,2}/", 1, "."),
        (r"\<iam\>", 0, r"\biam\b"),
        (r"^iam\/(?!docs)[[:alpha:]]", 0, r"^iam\/(?!docs)[[:alpha:]]"),
    ] {
        let scratch = with_gate();
        scratch.replace(GATE, "^iam/", old);
        assert_eq!(scratch.inspan(ADOPT).exits(code).stdout.contains("`workflows.humanOnlyRegexes`"), code == 1);
        assert!(settings(&scratch)["workflows"]["humanOnlyRegexes"].as_array().unwrap().contains(&json!(new)), "{old}");
    }
}

#[test]
fn the_node_tools_own_limits_need_no_person() {
    let scratch = with_gate();
    let stock = "max-turns: 30\nmax-ai-credits: 5000\nsecrets: { OPENAI_API_KEY: '${{ secrets.OPENAI_API_KEY }}' }";
    scratch.replace(GATE, "on: workflow_call", stock);
    scratch.ok(ADOPT);
}

#[test]
fn a_workflow_of_the_teams_that_only_the_old_router_called_is_named() {
    for (source, called) in [("deploy.yml", "deploy.yml"), ("agent-deploy.md", "agent-deploy.lock.yml")] {
        let scratch = with_gate();
        scratch.write(&format!(".github/workflows/{source}"), "---\non: workflow_call\n");
        scratch.write(&format!(".github/workflows/{called}"), "on: workflow_call\n");
        scratch.append(ROUTER, &format!("jobs: {{ ours: {{ uses: ./.github/workflows/{called} }} }}\n"));
        adopt_and_undo(&scratch, 1, |ran| drop(ran.says(&format!("{source} is kept, but {ROUTER} no longer"))));
    }
}

#[test]
fn any_hook_that_runs_the_old_compile_script_keeps_it_and_is_named() {
    const SCRIPT: &str = "scripts/compile-agent-workflows.mjs";
    for hook in ["lefthook.yml", ".githooks/pre-push", "scripts/check.sh"] {
        let scratch = with_gate();
        scratch.write(hook, format!("run: node {SCRIPT}\n"));
        adopt_and_undo(&scratch, 1, |ran| {
            ran.says(&format!("{hook} still runs"));
            assert!(scratch.exists(SCRIPT));
        });
    }
}

#[test]
fn saved_protections_and_rules_gain_the_old_ones() {
    let scratch = Scratch::new();
    scratch.ok("init --yes --repo github --routes merge-gate --gateway https://new.example.com --model m --no-compile");
    scratch.ok("config set workflows.humanOnlyRegexes ^new/ --no-compile");
    scratch.ok("config set workflows.rules Newer. --no-compile");
    scratch.write_old_workflows();
    scratch.write(GATE, with_gate().read(GATE));
    scratch.inspan(ADOPT).exits(1);
    let workflows = &settings(&scratch)["workflows"];
    assert_eq!(workflows["humanOnlyRegexes"].as_array().unwrap()[..1], [json!("^new/")]);
    assert!(workflows["humanOnlyRegexes"].as_array().unwrap().contains(&json!("^iam/")));
    assert_eq!(workflows["rules"], "Newer.\n\nNever touch `billing/`: it's audited.");
}

#[test]
fn a_workflow_that_could_still_start_the_old_ways_goes_or_is_named() {
    const OTHER: &str = ".github/workflows/train.yml";
    let nightly = "on: { schedule: [{ cron: 11 * * * * }] }\n";
    for (text, code, stays) in [
        (format!("{MARK}{nightly}{CALLS_THE_GATE}"), 0, false),
        (format!("{nightly}{CALLS_THE_GATE}"), 1, true),
        (format!("{MARK}{nightly}"), 1, true),
        ("run: gh workflow run agentics-merge-belt.yml\n".into(), 1, true),
        (nightly.into(), 0, true),
    ] {
        let scratch = with_gate();
        scratch.write(OTHER, &text);
        adopt_and_undo(&scratch, code, |ran| {
            assert_eq!([scratch.exists(OTHER), ran.stdout.contains(OTHER)], [stays, code == 1 || !stays], "{text}");
        });
    }
}
