//! `inspan health`: its flags, its settings, and that it only reads.

use serde_json::json;

use crate::support::health::*;
use crate::support::*;

/// `v1` took 24 hours, and `release-1` 72.
fn with_two_kinds_of_tag() -> Shop {
    let mut shop = Shop::local();
    shop.git.tag("release-0", "01-02").commit("a", "03-04").tag("v1", "03-05").tag("release-1", "03-07");
    shop
}

#[test]
fn a_period_is_given_by_days_by_a_length_or_by_moments() {
    let mut shop = Shop::local();
    for (flags, since, until) in [
        ("--since 2024-03-04 --until 2024-03-04", "03-04", "03-05"),
        ("--since 10d --until 2024-03-31", "03-22", "04-01"),
        ("--since 2w --until 2024-03-31", "03-18", "04-01"),
        // 30 + 29 + 31 days.
        ("--until 2024-03-31", "01-02", "04-01"),
        ("--since 2024-03-04T09:00:00+02:00 --until 2024-03-11T09:00:00-05:00", "03-04 07:00", "03-11 14:00"),
    ] {
        let period = &shop.report_for(flags).0["period"];
        assert_eq!(json!([period["since"], period["until"]]), moments(&[since, until]), "{flags}");
    }
}

#[test]
fn a_period_ends_now_at_the_latest() {
    let mut shop = Shop::local();
    let report = shop.report_for("--since 2024-03-04 --until 2999-01-01");
    let until: jiff::Timestamp = report.at("/period/until").as_str().unwrap().parse().unwrap();
    assert!(until.as_second() <= jiff::Timestamp::now().as_second() + 1, "{until}");
}

#[test]
fn a_period_that_is_none_is_refused() {
    let mut shop = Shop::hosted();
    for (flags, named) in [
        ("--since yesterday", "--since"),
        ("--since 2024-02-30", "--since"),
        ("--since 0d", "--since"),
        ("--since=-3d", "--since"),
        ("--since 3é", "--since"),
        ("--since 99999999999999999w", "--since"),
        ("--since 9999999d", "--since"),
        ("--since 2999-01-01", "--since"),
        ("--since 2024-03-05 --until 2024-03-04", "--since"),
        ("--until 03/04/2024", "--until"),
        ("--until 12w", "--until"),
    ] {
        assert_eq!(shop.run(flags).exits(2).says(named).stdout, "", "{flags}");
    }
    assert!(shop.github.server.asked().is_empty());
}

#[test]
fn a_bad_setting_is_refused() {
    let scratch = Scratch::new();
    scratch.refuses("health --set health.tag=v*", "health.tag");
    scratch.refuses("health --set health.tags=v[", "health.tags");
    scratch.refuses("health --set health.agentBranches=[", "health.agentBranches");
    scratch.inspan("health --set health.tags").exits(2).says("KEY=VALUE");
    scratch.write(SETTINGS, r#"{ "version": 3, "health": { "tags": 7 } }"#);
    scratch.refuses("health", "health.tags");
    scratch.write(SETTINGS, "{ broken");
    scratch.refuses("health", "harness.json");
}

#[test]
fn an_empty_repository_without_a_harness_gets_reasons() {
    let mut shop = Shop::empty();
    let report = shop.report("");
    for figure in [FREQUENCY, LEAD_TIME, FAIL_RATE, RECOVERY, REWORK, RUNS, MERGED, "/agents/waiting"] {
        report.lacks(figure, "");
    }
    assert_eq!((&report.0["repository"], &report.0["deployments"]), (&json!("repo"), &json!([])));
    shop.run("").exits(0).says("Lead time");
}

#[test]
fn a_folder_in_no_repository_is_refused() {
    Scratch::new().at("../home").refuses("health", "git repository");
}

#[test]
fn saved_settings_apply_and_a_flag_wins() {
    let mut shop = with_two_kinds_of_tag();
    shop.report("").is(LEAD_TIME, 24.0, 1);
    let plain = r#"{ "version": 3, "health": { "tags": "release-*" } }"#;
    let from_windows =
        "\u{feff}{\r\n  // Ours.\r\n  \"version\": 3,\r\n  \"health\": { \"tags\": \"release-*\", },\r\n}\r\n";
    for settings in [plain, from_windows] {
        shop.scratch.write(SETTINGS, settings);
        shop.report("").is(LEAD_TIME, 72.0, 1);
        shop.report("--set health.tags=v*").is(LEAD_TIME, 24.0, 1);
        assert_eq!(shop.scratch.read(SETTINGS), settings);
    }
}

#[test]
fn config_set_saves_what_the_report_reads() {
    let mut shop = Shop::busy();
    shop.scratch.ok("init --yes");
    shop.scratch.ok("config set health.incidentLabels incident,hotfix");
    shop.report("").is(FAIL_RATE, 0.25, 4).lacks(REWORK, "health.reworkLabels");
}

#[test]
fn a_subfolder_reports_on_its_repository() {
    let mut shop = with_two_kinds_of_tag();
    shop.scratch.write(SETTINGS, r#"{ "version": 3, "health": { "tags": "release-*" } }"#);
    shop.scratch.write("src/file", "");
    let mut command = shop.command(&format!("--json {MARCH}"));
    Report::of(&Ran::of(command.current_dir(shop.scratch.path("src"))).exits(0)).is(LEAD_TIME, 72.0, 1);
}

#[test]
fn the_users_git_settings_change_nothing() {
    let mut shop = Shop::busy();
    let settings = "[log]\ndate = relative\nshowSignature = true\ndecorate = full\n[format]\npretty = oneline\n\
                    [color]\nui = always\n[tag]\nsort = -version:refname\n";
    shop.scratch.append("../home/.gitconfig", settings);
    shop.report(LABELS).assert_busy();
}

#[test]
fn nothing_is_written_to_the_repository_or_to_github() {
    let mut shop = Shop::busy();
    let git = shop.scratch.at(".git");
    let git_files = || {
        let files = walkdir::WalkDir::new(&git.dir).sort_by_file_name().into_iter().map(Result::unwrap);
        Vec::from_iter(files.map(|file| (file.path().to_owned(), file.metadata().unwrap().modified().unwrap())))
    };
    let before = (shop.scratch.contents(), git_files());
    shop.report(LABELS).assert_busy();
    shop.run(&format!("{MARCH} --html ../health.html")).exits(0);
    shop.run(&format!("{MARCH} --offline")).exits(0);
    assert_eq!((shop.scratch.contents(), git_files()), before);
    let asked = shop.github.server.asked();
    assert!(!asked.is_empty() && asked.iter().all(|asked| asked.method == "GET"), "{asked:?}");
}

#[test]
fn many_repositories_come_in_the_order_given_each_with_its_settings() {
    let mut shop = with_two_kinds_of_tag();
    shop.git.import();
    shop.scratch.clone_to("zebra", &[]).write(SETTINGS, r#"{ "version": 3, "health": { "tags": "release-*" } }"#);
    let report = Report(shop.run(&format!("{MARCH} --json --repos ../zebra .")).exits(0).json());
    assert_eq!(report.column("/repos", "repo"), json!(["../zebra", "."]));
    report.is(&format!("/repos/0{LEAD_TIME}"), 72.0, 1).is(&format!("/repos/1{LEAD_TIME}"), 24.0, 1);

    shop.scratch.clone_to("aardvark", &[]);
    let text = shop.run(&format!("{MARCH} --html ../all.html --repos ../zebra ../aardvark")).exits(0).stdout;
    for output in [text, shop.scratch.read("../all.html")] {
        assert!(output.find("zebra").unwrap() < output.find("aardvark").unwrap(), "{output}");
    }
}

#[test]
fn a_repository_that_fails_stops_no_other() {
    let mut shop = with_two_kinds_of_tag();
    let report = Report(shop.run(&format!("{MARCH} --json --repos ../missing .")).exits(2).json());
    assert_eq!(report.column("/repos", "exit"), json!([2, 0]));
    assert!(report.at("/repos/0/error/cause").as_str().unwrap().contains("missing"));
    report.is(&format!("/repos/1{LEAD_TIME}"), 24.0, 1);
}

#[test]
fn the_encoding_of_gits_log_changes_nothing() {
    let mut shop = Shop::busy();
    shop.scratch.append("../home/.gitconfig", "[i18n]\nlogOutputEncoding = UTF-16\n");
    shop.report(LABELS).assert_busy();
}
