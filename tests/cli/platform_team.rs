//! One layer, from `catalog new` through two releases, over repositories on all three hosts.

use serde_json::json;

use crate::support::{LAYER_ABOUT, LAYER_NOTES, Scratch};

const REMOTES: [(&str, &str); 4] = [
    ("api", "https://github.com/acme/api.git"),
    ("shop", "git@github.com:acme/shop.git"),
    ("site", "https://gitlab.com/acme/site.git"),
    ("billing", "https://dev.azure.com/acme/money/_git/billing"),
];
const ALL: &str = "--repos api shop site billing";
const REVIEW: &str = "skills/pc-repo-review/SKILL.md";
const RULES: &str = "../acme/catalog/packs/acme-rules";

#[test]
fn a_platform_team_steers_its_repositories_from_one_layer() {
    let team = Scratch::new();
    let fleet = team.at("..");
    let repos = REMOTES.map(|(name, remote)| {
        fleet.git(&["init", "-q", "-b", "main", "--template=", name]);
        fleet.at(name).git(&["remote", "add", "origin", remote]);
        fleet.at(name)
    });
    let [api, shop, site, _] = &repos;
    site.write(".gitlab-ci.yml", "build:\n  script: make\n");

    // The binary's own catalog cannot change under a test, so a copy of it stands for upstream.
    fleet.ok("catalog export upstream");
    fleet.ok("catalog new acme");
    team.append(&format!("{RULES}/rules.md.j2"), "- Never log a customer's data.\n");
    team.append(&format!("{RULES}/pack.toml"), "[mcp.handbook]\nurl = 'https://handbook.example.com/mcp'\n");
    team.write(&format!("../acme/scaffolding/{REVIEW}.append"), "Check the audit log too.\n");
    team.replace(LAYER_ABOUT, "\"acme-rules\"", "\"acme-rules\", \"agentics-checks\", \"bug-report\"");
    team.append(
        LAYER_ABOUT,
        "targets = ['opencode', 'claude']\nmodels.build = 'acme/one'\nworkflows.installInspan = 'get-inspan'\n",
    );
    fleet.ok("catalog pack acme --over upstream");
    fleet.ok(&format!("init --yes --catalog upstream --catalog acme-1.0.0.tar.gz {ALL}"));
    for (repo, host) in repos.iter().zip(["github", "github", "gitlab", "azure"]) {
        assert_eq!(repo.setting("platform.repo"), host);
        assert!(repo.read("AGENTS.md").contains("- Never log a customer's data."));
        assert!(["opencode.json", ".mcp.json"].iter().all(|file| repo.read(file).contains("handbook.example.com")));
        assert!(repo.read(&format!(".agents/{REVIEW}")).ends_with("Check the audit log too.\n"));
        assert_eq!((repo.setting("models.build"), repo.exists(".github")), (json!("acme/one"), host == "github"));
        let checks = [("github", ".github/workflows"), ("gitlab", ".gitlab/inspan"), ("azure", ".azuredevops/inspan")];
        assert!(
            checks.iter().all(|(on, folder)| repo.exists(&format!("{folder}/agentics-checks.yml")) == (*on == host))
        );
        repo.commit();
    }
    assert_eq!(site.read(".gitlab-ci.yml"), "build:\n  script: make\n");
    shop.ok("config set models.build shop/own");
    for repo in [api, site] {
        repo.replace(&format!(".agents/{REVIEW}"), "# Review a change", "# Review it our way");
    }

    let source = format!("../upstream/scaffolding/{REVIEW}.j2");
    team.replace(&source, "description: Reviews", "description: Carefully reviews");
    team.replace(LAYER_ABOUT, "\"1.0.0\"", "\"2.0.0\"");
    team.replace(LAYER_ABOUT, "acme/one", "acme/two");
    team.replace(LAYER_ABOUT, ", \"bug-report\"", "");
    team.append(LAYER_NOTES, "\n## 2.0.0\n\nA newer model builds.\n");
    fleet.ok("catalog pack acme --over upstream");
    let second = format!("--catalog upstream --catalog acme-2.0.0.tar.gz {ALL}");
    let status = fleet.ok(&format!("status {second}")).says("acme 1.0.0 → 2.0.0");
    status.says(&format!("Edited most widely:\n  2 repositories  .agents/{REVIEW}"));
    let updated = fleet.ok(&format!("update --merge {second}")).stdout;
    let rows: Vec<_> = updated.lines().take(4).collect();
    assert!(rows.iter().all(|row| row.contains("acme 1.0.0 → 2.0.0")), "{updated}");
    assert_eq!(Vec::from_iter(rows.iter().map(|row| row.contains("Removed bug-report."))), [true, true, false, false]);
    assert_eq!(updated.matches("A newer model builds.").count(), 1, "{updated}");
    assert!(updated.contains("In shop:\n  `models.build` stays \"shop/own\""), "{updated}");
    assert!(updated.contains("In api, site and billing:\n  `models.build` follows"), "{updated}");
    for (repo, model) in repos.iter().zip(["acme/two", "shop/own", "acme/two", "acme/two"]) {
        let skill = repo.read(&format!(".agents/{REVIEW}"));
        assert!(skill.contains("Carefully reviews") && skill.ends_with("Check the audit log too.\n"), "{skill}");
        assert_eq!(repo.setting("models.build"), model);
    }
    assert!(api.read(&format!(".agents/{REVIEW}")).contains("# Review it our way"));
    fleet.ok(&format!("check {ALL}"));
    // One by one, since the runs of `--repos` share their rendering.
    repos.iter().for_each(|repo| _ = repo.ok("status --check"));

    // This binary is the old one for the next release, and for a repository that a newer one has moved to it.
    let own = concat!(">=", env!("CARGO_PKG_VERSION"));
    team.replace(LAYER_ABOUT, own, ">=99.0.0");
    let before = site.contents();
    let refused = fleet.inspan(&format!("update --catalog upstream --catalog acme {ALL}")).exits(2).stdout;
    assert_eq!(refused.matches("`acme` needs inspan >=99.0.0").count(), 4, "{refused}");
    site.assert_contents(&before);
    site.change_pin(1, "requires_inspan", ">=99.0.0");
    for command in ["join --dry-run", "doctor", "check"] {
        site.inspan(command).exits(1).says("needs inspan >=99.0.0").says("installs inspan with `get-inspan`");
    }
}

#[test]
fn a_row_names_the_items_that_a_run_removes() {
    let repo = Scratch::new();
    repo.ok("init --yes --repo github --packs autopilot --templates bug-report --tools rtk --targets opencode,codex");
    let fleet = repo.at("..");
    let change = "update --set packs=none --set tools.rtk=false --set targets=opencode";
    fleet
        .ok(&format!("{change} --dry-run --repos repo"))
        .says("(Would remove autopilot, targets/codex and tools/rtk.)");
    let row = fleet.ok("update --set templates=feature-request --json --repos repo").json()["repos"][0].clone();
    assert_eq!(row["removed"], json!(["bug-report"]));
    fleet.ok("undo --repos repo").says("(Removed feature-request.)");
}

#[test]
fn status_names_what_a_repository_has_its_own_of() {
    let repo = Scratch::beside_fixture();
    repo.write("tools/run.sh", "ours\n");
    repo.install_fixture();
    repo.at("..").ok("status --repos repo").says("own:      tools/run.sh");
}

#[test]
fn the_checks_start_for_the_files_of_each_chosen_agent() {
    let repo = Scratch::new();
    repo.ok("init --yes --targets claude,gemini --templates agentics-checks --set workflows.installInspan=get");
    for (host, folder) in [("github", ".github/workflows"), ("gitlab", ".gitlab/inspan")] {
        repo.ok(&format!("config set platform.repo {host}"));
        let pipeline = repo.read(&format!("{folder}/agentics-checks.yml"));
        let has = |path| pipeline.contains(&format!("- \"{path}"));
        assert_eq!([".claude/", ".gemini/", ".mcp.json", ".cursor/"].map(has), [true, true, true, false], "{pipeline}");
    }
}
