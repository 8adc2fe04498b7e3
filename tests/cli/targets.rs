//! Choosing the agents that get the harness.

use crate::support::*;

const TARGETS: [&str; 6] = ["claude", "codex", "copilot", "cursor", "gemini", "opencode"];

/// With a file of the team's at every shared path, saved as people do.
fn teams_repository() -> Scratch {
    let repo = Scratch::new();
    for (path, content) in [
        ("CLAUDE.md", "Count in dozens.\r\n"),
        ("GEMINI.md", "\u{feff}Be brief."),
        (".claude/settings.json", "{}\n"),
        (".claude/skills/deploy/SKILL.md", "---\nname: deploy\ndescription: Deploys.\n---\nShip it.\n"),
        (".mcp.json", "{\"mcpServers\":{\"own\":{\"command\":\"own\"}}}\n"),
        (
            ".codex/config.toml",
            "# Ours.\r\nmodel = 'x'\r\n\r\n[features]\r\nplugins = false # why\r\n\r\n[mcp_servers.own]\r\ncommand = 'own'",
        ),
        (
            ".codex/hooks.json",
            "{ \"hooks\": { \"SessionStart\": [{ \"hooks\": [{ \"type\": \"command\", \"command\": \"true\" }] }] } }\n",
        ),
        (".gemini/settings.json", "{\n    // Ours.\n    \"context\": { \"fileName\": \"GEMINI.md\" }\n}\n"),
        (".cursor/mcp.json", "{\r\n  \"mcpServers\": {}\r\n}\r\n"),
        ("opencode.jsonc", "{\n  \"share\": \"disabled\", // Ours.\n}\n"),
        (".opencode/agents/audit-engineer.md", "---\ndescription: Audits.\npermission: { edit: deny }\n---\nRead.\n"),
        (".prettierrc", "{}\n"),
    ] {
        repo.write(path, content);
    }
    repo
}

fn set_of(bits: usize) -> String {
    Vec::from_iter(TARGETS.iter().enumerate().filter(|(bit, _)| bits & (1 << bit) != 0).map(|(_, name)| *name))
        .join(",")
}

/// Takes one repository through `sets`, and compares each stop with a first install of that set.
fn walk(sets: impl Iterator<Item = usize>) {
    let walker = teams_repository();
    let original = walker.contents();
    for set in sets.map(set_of) {
        let fresh = teams_repository();
        for repo in [&walker, &fresh] {
            repo.ok(&format!("init --yes --tools codegraph --targets {set}"));
        }
        walker.assert_contents(&fresh.contents());
        assert!(walker.contents().values().all(|content| !content.starts_with("link")), "{set}");
    }
    walker.ok("status --check");
    walker.ok("uninstall --yes");
    walker.assert_contents(&original);
}

#[test]
fn each_of_the_63_sets_has_the_same_bytes_whatever_came_before() {
    // 37 has no factor in common with 64, so its multiples are every set, with several targets changing at each step.
    let sets: Vec<_> = (1..64).map(|step| step * 37 % 64).collect();
    std::thread::scope(|scope| sets.chunks(32).for_each(|half| drop(scope.spawn(|| walk(half.iter().copied())))));
}

#[test]
fn taking_a_target_out_gives_back_the_teams_files() {
    let repo = teams_repository();
    let original = repo.contents();
    repo.ok("init --yes --tools codegraph --targets all");
    for (set, theirs) in [
        ("opencode", &[".claude", ".codex", ".cursor", ".gemini", ".mcp", "CLAUDE", "GEMINI"][..]),
        ("codex", &["opencode"]),
    ] {
        repo.ok(&format!("config set targets {set}"));
        let only_theirs = |mut contents: Contents| {
            contents.retain(|path, _| theirs.iter().any(|start| path.starts_with(start)));
            contents
        };
        assert_eq!(only_theirs(repo.contents()), only_theirs(original.clone()));
    }
    assert!(!repo.exists(".opencode/commands") && !repo.exists(".opencode/plugins"));
}

#[test]
fn the_setting_takes_any_spelling_and_refuses_what_is_no_target() {
    let repo = Scratch::new();
    repo.ok("init --yes --targets Gemini,claude,CLAUDE");
    assert_eq!(repo.ok("config get targets").stdout, "[\"claude\", \"gemini\"]\n");
    repo.refuses("config set targets cluade", "did you mean `claude`");
    repo.refuses("config set targets []", "at least one target");
    repo.replace(SETTINGS, "\"claude\", \"gemini\"", "\"All\"");
    repo.ok("update");
    assert!(repo.exists(".codex/agents") && repo.exists(".opencode/commands"));
}

#[test]
fn a_route_with_an_agent_needs_opencode() {
    let repo = Scratch::new();
    repo.ok("init --yes --repo github --targets claude");
    repo.refuses("add refine --gateway forge --no-compile", "routes run OpenCode");
    repo.ok("config set targets claude,opencode");
    repo.ok("add refine --gateway forge --no-compile");
    repo.refuses("config set targets claude", "routes run OpenCode");
}

#[test]
fn taking_a_target_out_leaves_a_file_alone_that_only_the_catalog_has_changed() {
    let (repo, skill) = (Scratch::new(), "skills/pc-plan-quick/SKILL.md");
    repo.ok("catalog export ../catalog");
    repo.ok("init --yes --catalog ../catalog --targets all");
    repo.append(&format!(".agents/{skill}"), "Ours.\n");
    repo.append(&format!("../catalog/scaffolding/{skill}"), "Theirs.\n");
    repo.ok("update");
    assert_eq!(repo.ok("config set targets claude --json").action(&format!(".agents/{skill}")), "behind");
}

#[test]
fn a_seventh_target_is_a_folder_in_a_layer() {
    let repo = Scratch::new();
    let manifest = r#"
        description = "Seventh"
        [target]
        skills = [".seventh/skills"]
        agents = [".seventh/agents"]
        [[file]]
        path = "skill.md"
        each = "target.skills"
        to = ".seventh/skills/<%= it.name %>/SKILL.md"
        [[file]]
        path = "agent.md"
        each = "target.subagents"
        to = ".seventh/agents/<%= it.name %>.md"
        [[key]]
        each = "servers"
        to = ".seventh/config.toml"
        at = ["servers", "<%= it.name %>"]
        value = { run = "<%= it.command %>" }
    "#;
    repo.write("../layer/catalog/targets/seventh/target.toml", manifest);
    repo.write("../layer/catalog/targets/seventh/skill.md.j2", "Read <%= it.path %>.\n");
    repo.write("../layer/catalog/targets/seventh/agent.md.j2", "<%= it.body %>\n");
    repo.ok("init --yes --catalog builtin --catalog ../layer --targets seventh --tools codegraph");
    assert_eq!(repo.read(".seventh/skills/pc-repo-help/SKILL.md"), "Read .agents/skills/pc-repo-help/SKILL.md.\n");
    assert!(repo.read(".seventh/agents/fullstack-engineer-fast.md").contains("You get mechanical work"));
    assert_eq!(repo.read(".seventh/config.toml"), "[servers.codegraph]\nrun = \"codegraph\"\n");
    repo.assert_clone_is_current();
}

fn unpack(archive: &[u8], into: &Scratch) {
    tar::Archive::new(flate2::read::GzDecoder::new(archive)).unpack(&into.dir).unwrap();
}

/// The archive holds the harness as `inspan catalog export` of 0.1.0 wrote it.
#[test]
fn a_teams_changes_to_the_first_releases_harness_still_take_effect() {
    let (manifest, tier) = ("scaffolding/harness.toml", "scaffolding/tiers/fast.md.j2");
    for catalogs in ["../fork", "builtin --catalog ../fork", "builtin --catalog ../layer"] {
        let repo = Scratch::new();
        let fork = repo.at("../fork");
        unpack(include_bytes!("../released/0.1.0/scaffolding.tar.gz"), &fork);
        fork.replace(manifest, "\"--mcp\"", "\"--mcp\", \"--ours\"");
        fork.replace(tier, "mechanical work", "our chores");
        [manifest, tier].iter().for_each(|path| repo.write(&format!("../layer/{path}"), fork.read(path)));
        repo.ok(&format!("init --yes --catalog {catalogs} --tools codegraph,quota,browser,caveman"));
        assert!(repo.exists(".opencode/commands/plan-goal.md"));
        assert!(repo.read(".opencode/agents/fullstack-engineer.fast.md").contains("our chores"));
        assert_eq!(repo.read("opencode.json").matches("--ours").count(), 1);
        repo.ok("status --check");
        if catalogs == "../fork" {
            repo.refuses("config set targets claude", "has no catalog/targets/");
            repo.refuses("mcp add docs -- run", "has no catalog/targets/");
        } else {
            repo.ok("add autopilot");
            repo.ok("config set targets all");
            assert!(repo.read(".codex/agents/fullstack-engineer-fast.toml").contains("our chores"));
            assert!(repo.read("opencode.json").contains("agentic-workflow-kit"));
        }
    }
}

#[test]
fn the_first_releases_harness_packs_and_installs_on_gitlab_without_that_backlog() {
    let repo = Scratch::new();
    unpack(include_bytes!("../released/0.1.0/scaffolding.tar.gz"), &repo.at("../fork"));
    repo.ok("catalog pack ../fork --dry-run").says("No repository can have the backlog gitlab");
    repo.git(&["remote", "add", "origin", "https://gitlab.com/acme/site.git"]);
    repo.ok("init --yes --catalog ../fork");
    assert_eq!(repo.setting("platform"), serde_json::json!({ "backlog": "none", "repo": "gitlab" }));
}

/// The archive holds what `inspan init` of 0.1.0 wrote, with GitHub, three tools and a model.
#[test]
fn an_installation_of_the_first_release_keeps_its_edits_and_gains_no_other_agents_file() {
    let repo = Scratch::new();
    unpack(include_bytes!("../released/0.1.0/harness.tar.gz"), &repo);
    for sign in
        ["CLAUDE.md", "GEMINI.md", ".codex/config.toml", ".cursor/rules/a.mdc", ".github/copilot-instructions.md"]
    {
        repo.write(sign, "# Ours.\n");
    }
    let edited = [
        ".agents/skills/pc-plan-apply/SKILL.md",
        ".agents/skills/pc-guardrails-project/SKILL.md",
        ".opencode/agents/fullstack-engineer.md",
        ".opencode/agents/fullstack-engineer.fast.md",
        ".opencode/commands/plan-goal.md",
    ];
    edited.iter().for_each(|path| repo.append(path, "\nCount in dozens.\n"));
    repo.replace("opencode.json", "\"serve\"", "\"serve\", \"--quiet\"");
    repo.commit();
    let before = repo.contents();

    for line in ["update", "init --yes"] {
        repo.ok(line);
        let after = repo.contents();
        edited.iter().for_each(|path| assert_eq!(after[*path], before[*path], "{path}"));
        let is_ours = |path: &str| {
            [".agents/skills/", ".opencode/", ".gitattributes"].iter().any(|start| path.starts_with(start))
        };
        assert_eq!(after.keys().find(|path| !before.contains_key(*path) && !is_ours(path)), None);
    }
    assert!(
        repo.read("opencode.json").contains("--quiet")
            && repo.read("opencode.json").matches("opencode-quota").count() == 1
    );
    assert!(repo.read(".opencode/agents/fullstack-engineer.plan.md").contains("Count in dozens."));
    assert_eq!(repo.ok("config get targets").stdout, "[\"opencode\"]\n");
}

#[test]
fn undoing_the_upgrade_from_the_first_release_names_only_the_agent_that_goes() {
    let repo = Scratch::new();
    unpack(include_bytes!("../released/0.1.0/harness.tar.gz"), &repo);
    assert!(repo.ok("update --set targets=opencode,claude --json").json()["removed"].is_null());
    assert_eq!(repo.ok("undo --json").json()["removed"], serde_json::json!(["targets/claude"]));
}
