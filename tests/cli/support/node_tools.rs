//! A repository in the layout of the Node tools, with the project's own files among theirs.

use serde_json::{Map, Value, json};

use super::{Ran, SETTINGS, Scratch};

pub const ADOPT: &str = "adopt --yes --no-compile";
pub const OLD_MANIFEST: &str = ".opencode/harness-managed.json";
pub const MARK: &str = "# Managed by @plainconceptsplatform/workflows@0.4.34\n";

/// What their manifest lists.
const LISTED: &[&str] = &[
    ".agents/skills/browser-automation/SKILL.md",
    ".agents/skills/openspec-propose/SKILL.md",
    ".agents/skills/pc-guardrails-project/SKILL.md",
    ".agents/skills/pc-make-evidence-scaffold/SKILL.md",
    ".agents/skills/pc-plan-apply/SKILL.md",
    ".agents/skills/pc-plan-apply/waves.md",
    ".agents/skills/pc-plan-quick/SKILL.md",
    ".opencode/agents/fullstack-engineer.md",
    ".opencode/commands/init.md",
    ".opencode/commands/plan-apply.md",
    ".opencode/package.json",
    ".opencode/plugins/pc-subagent-monitor.js",
    ".opencode/plugins/pc-subagent-tiers.js",
    ".opencode/plugins/pc-system-reminders.js",
    ".opencode/tui/pc-subagents.tsx",
];

pub const PROJECT_FILES: &[&str] = &[
    ".agents/skills/pc-billing/SKILL.md",
    ".agents/skills/pc-guardrails-project/SKILL.md",
    ".github/ISSUE_TEMPLATE/bug_report.yml",
    ".github/actions/deploy/action.yml",
    ".github/workflows/ci.yml",
    ".opencode/agents/backend-engineer.md",
    ".opencode/commands/deploy.md",
    "ARCHITECTURE.md",
    "openspec/config.yaml",
    "openspec/specs/billing/spec.md",
    "scripts/seed.mjs",
];

const OLD_SETTINGS: &str = r#"{
  "version": 2,
  // Agreed in the guild.
  "team": "payments",
  "harnessVersion": "2.3.1",
  "opencodeVersion": "1.19.5",
  "generatedAt": "2026-01-01T00:00:00.000Z",
  "platform": { "backlog": "jira", "repo": "github" },
  "models": { "plan": "acme/large", "fast": "acme/small" },
  "agents": { "maxConcurrent": 5 },
  "source": { "mode": "children-selected", "roots": ["/home/dev/shop/api", "C:\\code\\shop\\web"] },
  "tools": { "rtk": true, "quota": false, "simpleEnglish": true, "codegraph": false },
  "preexisting": { "agents": false }
}
"#;

pub fn settings(scratch: &Scratch) -> Value {
    inspan::format::json::parse(&scratch.read(SETTINGS)).unwrap()
}

/// Adopts with that exit code, which a dry run and its JSON must foretell, and then proves that `undo` is whole.
#[track_caller]
pub fn adopt_and_undo(scratch: &Scratch, code: i32, inspect: impl FnOnce(Ran)) {
    let before = scratch.contents();
    let preview = scratch.inspan("adopt --dry-run --json").exits(code).json();
    let needs_person = preview["notices"].as_array().unwrap().iter().any(|notice| notice["needs_person"] == true);
    assert_eq!(needs_person, code == 1);
    scratch.assert_contents(&before);
    inspect(scratch.inspan(ADOPT).exits(code));
    scratch.ok("status --check");
    scratch.ok(ADOPT).says("nothing to adopt");
    scratch.ok("undo --no-compile");
    scratch.assert_contents(&before);
}

pub fn old_worker(route: &str) -> String {
    format!(
        "---
{MARK}env:
  VERIFY_COMMANDS: |
    make lint
    make test
  REPO_RULES: \"Never touch `billing/`: it's audited.\"
on: workflow_call
runs-on: acme-linux
engine:
  id: opencode
  env:
    OPENAI_BASE_URL: https://llm.example.com/v1
model: openai/acme-coder
---
The old {route} prompt.
"
    )
}

impl Scratch {
    /// Committed, as on the machine that ran their installers.
    pub fn with_node_tools() -> Self {
        let scratch = Self::new();
        for path in LISTED.iter().chain(PROJECT_FILES) {
            scratch.write(path, format!("---\ndescription: Old text.\n---\nThe old {path}.\n"));
        }
        scratch.append(".agents/skills/pc-plan-apply/SKILL.md", "See waves.md.\n");
        scratch.write_old_harness();
        scratch.write_old_workflows();
        scratch.commit();
        scratch
    }

    fn write_old_harness(&self) {
        let hash = |path: &&str| (path.to_string(), inspan::format::text::sha256(self.read(path).as_bytes()).into());
        self.write(OLD_MANIFEST, json!({ "version": 1, "files": Map::from_iter(LISTED.iter().map(hash)) }).to_string());
        self.write(SETTINGS, OLD_SETTINGS);
        self.write(
            ".opencode/source-roots.json",
            r#"{ "mode": "children-selected", "roots": ["/home/dev/shop/api"] }"#,
        );
        self.write(".opencode/harness.user.json", r#"{ "models": { "build": "mine/own" } }"#);
        let ignored = "harness-managed.json\nharness.user.json\nsource-roots.json\nharness-run.json\n\
                       *-engineer.*.md\nagents/build.md\nagents/plan.md\nour-notes/\n";
        self.write(".opencode/.gitignore", ignored);
        for agent in ["build", "plan", "backend-engineer.fast"] {
            self.write(&format!(".opencode/agents/{agent}.md"), "---\nmodel: acme/old\n---\nGenerated.\n");
        }
        self.write(".opencode/tui.json", r#"{ "$schema": "tui", "plugin": ["./tui/pc-subagents.tsx"] }"#);
        self.write("opencode.jsonc", "{\n  // Ours.\n  \"permission\": { \"skill\": \"ask\" }\n}\n");
        let region = |name: &str| format!("<!-- PC-{name}-START -->\nOld {name}.\n<!-- PC-{name}-END -->\n");
        self.write("AGENTS.md", format!("# Shop\n{}Deploy on Tuesdays.\n{}The end.\n", region("A"), region("B-C")));
        self.write(".agents/skills/pc-guardrails-generic/SKILL.md", region("RTK"));
        self.write("api/main.go", "package main\n");
        self.write("web/index.html", "<p>\n");
    }

    pub fn write_old_workflows(&self) {
        for route in ["implement", "refine"] {
            self.write(&format!(".github/workflows/agent-{route}.md"), old_worker(route));
        }
        for path in [
            ".github/actions/add-labels/action.yml",
            ".github/actions/classify-route/action.yml",
            ".github/actions/classify-route/classify-route.sh",
            ".github/workflows/shared/platform-defaults.md",
            ".github/workflows/work-router.yml",
            "scripts/compile-agent-workflows.mjs",
        ] {
            self.write(path, format!("{MARK}old: true\n"));
        }
        self.write(".github/workflows/authorize-bot-work.yml", "on: issues\n");
        self.write("opencode.ci.json", "{ \"old\": true }\n");
        self.write(".husky/pre-commit", "npm run lint\nnode scripts/compile-agent-workflows.mjs\n");
    }
}
