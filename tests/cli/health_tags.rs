//! `inspan health` from git alone: tags as deployments, and lead time.

use serde_json::json;

use crate::support::health::*;
use crate::support::*;

#[test]
fn a_merged_branch_counts_by_its_commits_and_not_by_the_merge() {
    let mut shop = Shop::local();
    shop.git.commit("a", "03-04").switch("feature").commit("b", "03-05").commit("c", "03-06");
    shop.git.switch("main").commit("d", "03-07").merge("merge", "feature", "03-08").tag("v1", "03-09");
    shop.git.commit("unreleased", "03-10");
    let report = shop.report("");
    // 120, 96, 72 and 48 hours. With the merge's 24 the median would be 72.
    report.is(LEAD_TIME, 84.0, 4).trend(LEAD_TIME, json!([84, null, null, null]));
    report.is(FREQUENCY, 0.25, 1).trend(FREQUENCY, json!([1, 0, 0, 0]));
    let deployment = json!({ "name": "v1", "commit": shop.git.id("merge"), "at": "2024-03-09T00:00:00Z" });
    assert_eq!(report.0["deployments"], json!([deployment]));
}

#[test]
fn lead_time_starts_at_the_author_date_and_is_never_negative() {
    let mut shop = Shop::local();
    shop.git.picked("rebased", "03-01", "03-05").commit("from a fast clock", "03-20").tag("v1", "03-06");
    // 120 hours, and 0 in place of -336.
    shop.report("").is(LEAD_TIME, 60.0, 2);
}

#[test]
fn a_cherry_pick_on_a_hotfix_branch_is_a_change_of_its_own() {
    let mut shop = Shop::local();
    shop.git.commit("a", "03-04").tag("v1.0", "03-05");
    shop.git.switch("hotfix").picked("pick", "03-07", "03-08").tag("v1.0.1", "03-08 12:00");
    shop.git.switch("main").commit("b", "03-06").commit("fix", "03-07").tag("v1.1", "03-19");
    let report = shop.report("");
    // a took 24 hours, the pick 36, the fix itself 288 and b 312.
    report.is(FREQUENCY, 0.75, 3).is(LEAD_TIME, 162.0, 4).trend(LEAD_TIME, json!([30, null, 300, null]));

    // Merging the branch back deploys its commit no second time.
    shop.git.merge("back", "hotfix", "03-25").tag("v1.2", "03-26");
    shop.report("").is(FREQUENCY, 1.0, 4).is(LEAD_TIME, 162.0, 4);
}

#[test]
fn the_earliest_deployment_that_holds_a_commit_deploys_it() {
    let mut shop = Shop::local();
    shop.git.commit("a", "03-04").commit("b", "03-05").tag("v2", "03-06").tag_on("v1", "a", "03-20");
    // v2 shipped both, after 48 and 24 hours. The later tag on a ships nothing new.
    shop.report("").is(FREQUENCY, 0.5, 2).is(LEAD_TIME, 36.0, 2).trend(LEAD_TIME, json!([36, null, null, null]));
}

#[test]
fn a_lightweight_tag_takes_the_committer_date() {
    let mut shop = Shop::local();
    shop.git.commit("a", "03-08").picked("b", "03-10", "03-12").lightweight_tag("v1");
    let report = shop.report("");
    // 96 and 48 hours.
    report.is(LEAD_TIME, 72.0, 2).trend(FREQUENCY, json!([0, 1, 0, 0]));
    assert_eq!(report.column("/deployments", "at"), moments(&["03-12"]));
}

#[test]
fn several_tags_on_one_commit_are_one_deployment_at_the_earliest_date() {
    let mut shop = Shop::local();
    shop.git.commit("a", "03-04").tag("v1", "03-20").tag("v1.0.0", "03-06").tag("v1.0", "03-12");
    // Tagging the first release again deploys nothing.
    shop.git.tag_on("v0.0", "root", "03-07");
    let report = shop.report("");
    report.is(FREQUENCY, 0.25, 1).is(LEAD_TIME, 48.0, 1);
    assert_eq!(report.column("/deployments", "at"), moments(&["03-06"]));
}

#[test]
fn a_tag_of_a_tag_deploys_its_commit_and_a_tag_of_a_blob_nothing() {
    let mut shop = Shop::local();
    shop.git.commit("a", "03-04").tag("candidate", "03-05").tag_on("v1", "candidate", "03-07");
    shop.git.blob("key").tag_on("v-signing-key", "key", "03-08");
    let report = shop.report("");
    report.is(FREQUENCY, 0.25, 1).is(LEAD_TIME, 72.0, 1);
    assert_eq!(report.column("/deployments", "commit"), json!([shop.git.id("a")]));
}

#[test]
fn patterns_choose_the_tags_and_leave_some_out() {
    let mut shop = Shop::local();
    shop.git.commit("a", "03-04").tag("v1-rc1", "03-05").commit("b", "03-06").tag("v1", "03-07");
    shop.git.commit("c", "03-08").tag("release/web/1", "03-12").commit("d", "03-13").tag("nightly", "03-14");
    // By default a and b each took 24 hours.
    shop.report("").is(FREQUENCY, 0.5, 2).is(LEAD_TIME, 24.0, 2);

    let mut command = shop.command(&format!("--json {MARCH}"));
    let report = Report::of(&Ran::of(command.args(["--set", "health.tags=v* release/* !*-rc*"])).exits(0));
    // a took 72 hours, b 24 and c 96.
    report.is(LEAD_TIME, 72.0, 3);
    assert_eq!(report.column("/deployments", "name"), json!(["v1", "release/web/1"]));
}

#[test]
fn days_are_utc_whatever_the_zones_of_the_tagger_the_author_and_the_reader() {
    let mut shop = Shop::local();
    // In UTC the tags are at 03-03 23:00, 03-04 04:00, 03-31 23:00 and 04-01 01:00.
    shop.git.commit("a", "03-03").tag("v1", "03-04 01:00 +0200");
    shop.git.commit("b", "03-04 05:30 +0530").tag("v2", "03-03 20:00 -0800");
    shop.git.commit("c", "03-31 10:00 -0300").tag("v3", "04-01 08:00 +0900");
    shop.git.commit("d", "03-31 23:30").tag("v4", "03-31 20:00 -0500");
    for zone in ["UTC0", "EAST-14", "WEST12"] {
        let report = Report::of(&Ran::of(shop.command(&format!("--json {MARCH}")).env("TZ", zone)).exits(0));
        assert_eq!(report.column("/deployments", "at"), moments(&["03-04 04:00", "03-31 23:00"]), "{zone}");
        // b was written at 00:00 and c at 13:00: 4 and 10 hours.
        report.is(LEAD_TIME, 7.0, 2).was(LEAD_TIME, 23.0, 1).trend(FREQUENCY, json!([1, 0, 0, 1]));
    }
}

#[test]
fn the_period_before_is_as_long_and_shares_no_deployment() {
    let mut shop = Shop::local();
    shop.git.commit("a", "02-01").tag("v1", "02-04 23:59").commit("b", "02-04").tag("v2", "02-05");
    shop.git.commit("c", "02-08").tag("v3", "02-10").commit("d", "02-15").tag("v4", "02-20");
    shop.git.commit("e", "03-01").tag("v5", "03-04").commit("f", "03-30").tag("v6", "04-01");
    let report = shop.report("");
    assert_eq!(report.0["period"], json!({ "since": "2024-03-04T00:00:00Z", "until": "2024-04-01T00:00:00Z" }));
    assert_eq!(report.0["before"], json!({ "since": "2024-02-05T00:00:00Z", "until": "2024-03-04T00:00:00Z" }));
    // b, c and d took 24, 48 and 120 hours. e counts where it was deployed, not where it was written.
    report.was(FREQUENCY, 0.75, 3).was(LEAD_TIME, 48.0, 3).is(FREQUENCY, 0.25, 1).is(LEAD_TIME, 72.0, 1);
}

#[test]
fn an_unfinished_week_is_marked_and_counts_by_its_length() {
    let mut shop = Shop::local();
    shop.git.commit("a", "03-04").tag("v1", "03-05").commit("b", "03-12").tag("v2", "03-13 23:59");
    let flags = "--since 2024-03-04 --until 2024-03-13";
    let report = shop.report_for(flags);
    // 2 deployments in 10/7 weeks.
    report.is(FREQUENCY, 1.4, 2).trend(FREQUENCY, json!([1, 1]));
    assert_eq!(report.column("/weeks", "until"), moments(&["03-11", "03-14"]));
    assert_eq!(report.column("/weeks", "unfinished"), json!([false, true]));
    assert_eq!(shop.report("").column("/weeks", "unfinished"), json!([false, false, false, false]));
}

#[test]
fn more_than_26_weeks_share_their_bars() {
    let mut shop = Shop::local();
    shop.git.commit("a", "01-08").tag("v1", "01-09").commit("b", "01-15").tag("v2", "01-16");
    // 182 days are 26 weeks.
    let weekly = shop.report_for("--since 2024-01-01 --until 2024-06-30");
    weekly.trend(FREQUENCY, json!([&[1, 1, 1][..], &[0; 23]].concat()));
    // 189 days are 27 weeks: 13 bars of two, and one week left.
    let shared = shop.report_for("--since 2024-01-01 --until 2024-07-07");
    shared.is(FREQUENCY, 3.0 / 27.0, 3).trend(FREQUENCY, json!([&[2, 1][..], &[0; 12]].concat()));
    assert_eq!(shared.column("/weeks", "unfinished"), json!([&[false; 13][..], &[true]].concat()));
}

#[test]
fn a_period_without_a_deployment_has_a_frequency_of_zero_and_no_lead_time() {
    let mut shop = Shop::local();
    shop.git.commit("a", "03-05");
    shop.report("").is(FREQUENCY, 0.0, 0).lacks(LEAD_TIME, "No change was deployed in this period.");
}

#[test]
fn without_tags_the_figures_are_unknown_and_the_setting_is_named() {
    let mut shop = Shop::empty();
    shop.git.commit("a", "03-05");
    shop.report("").lacks(FREQUENCY, "no tags").lacks(LEAD_TIME, "git fetch --tags");
    shop.git.tag("release-1", "03-06");
    shop.report("").lacks(FREQUENCY, "health.tags");
    shop.run(MARCH).exits(0).says("health.tags");
    shop.report("--set health.tags=release-*").is(FREQUENCY, 0.25, 1).is(LEAD_TIME, 24.0, 1);
}

#[test]
fn a_shallow_clone_has_no_figures_until_it_is_whole() {
    let mut shop = Shop::local();
    shop.git.commit("a", "03-04").tag("v1", "03-05").commit("b", "03-09").commit("c", "03-11").tag("v2", "03-12");
    shop.git.import();
    shop.scratch = shop.scratch.clone_to("shallow", &["--depth=1"]);
    shop.report("").lacks(FREQUENCY, "shallow").lacks(LEAD_TIME, "--unshallow");
    shop.scratch.git(&["fetch", "-q", "--unshallow", "--tags"]);
    // 24, 72 and 24 hours.
    shop.report("").is(FREQUENCY, 0.5, 2).is(LEAD_TIME, 24.0, 3);
}
