//! `inspan health` against a host that pages, limits and fails, and what it keeps between runs.

use std::collections::{BTreeSet, HashSet};

use serde_json::json;

use crate::support::github::*;
use crate::support::health::*;
use crate::support::server::{Server, response};
use crate::support::*;

const PULLS: &str = "/pulls?state=all";

/// The paths that were answered in full since the last call.
fn downloaded(shop: &Shop) -> Vec<String> {
    let served = shop.github.served().into_iter().filter(|served| served.status != 304);
    let mut paths = Vec::from_iter(served.map(|served| served.path));
    paths.sort();
    paths
}

fn spent_limit() -> Vec<u8> {
    let reset = format!("x-ratelimit-reset: {}", jiff::Timestamp::now().as_second() + 3600);
    refusal(403, &["x-ratelimit-remaining: 0", &reset], "API rate limit exceeded")
}

/// What git knows of [`Shop::busy`], and a reason with `words` for the rest.
#[track_caller]
fn assert_only_git_is_known(report: &Report, words: &str) {
    // The squashes were 24, 24, 6 and 24 hours before their tags.
    report.is(FREQUENCY, 1.0, 4).is(LEAD_TIME, 24.0, 4);
    for figure in [FAIL_RATE, RECOVERY, REWORK, RUNS, COST, MERGED, REVERTED, TIME_TO_MERGE, "/agents/waiting"] {
        report.lacks(figure, "");
    }
    assert!(report.0.to_string().contains(words), "no {words:?} in {:#}", report.0);
}

#[test]
fn every_page_of_the_periods_is_read_and_no_older_one() {
    let mut shop = Shop::hosted();
    shop.github.add((1..=230).map(|number| pull(number, "03-05").merged("03-06")));
    shop.github.add((231..=250).map(|number| pull(number, "02-05").merged("02-07")));
    shop.github.add((251..=520).map(|number| pull(number, "01-01").closed("01-01 12:00")));
    shop.report("").is(PEOPLE_TIME_TO_MERGE, 24.0, 230).was(PEOPLE_TIME_TO_MERGE, 48.0, 20);
    // The third of six pages reaches back beyond both periods.
    let asked = shop.github.server.asked();
    assert_eq!(asked.iter().filter(|asked| asked.target.contains(PULLS)).count(), 3, "{asked:#?}");
}

#[test]
fn labels_incidents_commits_and_events_are_read_beyond_their_first_page() {
    let mut shop = Shop::hosted();
    shop.git.squash(1, "03-05").tag("v1", "03-06");
    shop.github.data().labels.extend((0..120).map(|number| format!("area {number}")));
    let long = (0..120).fold(pull(1, "03-04"), |pull, _| pull.commit("03-04", "More"));
    let busy = (0..120).fold(issue(2, "03-04").label("review"), |issue, _| issue.labelled("area 1", "03-05"));
    shop.github.add([
        long.commit("03-01", "Earliest").merged_as(&shop.git.id("#1"), "03-05"),
        busy.unlabelled("review", "03-06").labelled("review", "03-07"),
        issue(3, "03-07").label("incident").closed("03-08"),
    ]);
    shop.github.add((4..124).map(|number| issue(number, "03-09").label("incident").closed("03-10")));
    let report = shop.report(LABELS);
    // From 03-01 to 03-06, and from 03-07 to 03-10.
    report.is(LEAD_TIME, 120.0, 1).is(RECOVERY, 72.0, 1);
    assert_eq!(report.column("/agents/waiting/items", "since"), moments(&["03-07"]));
}

#[test]
fn a_second_run_asks_only_for_what_is_new() {
    let mut shop = Shop::busy();
    let first = shop.report(LABELS);
    first.assert_busy();
    shop.github.served();
    assert_eq!(shop.report(LABELS), first);
    let served = shop.github.served();
    let is_settled = |path: &str| path.ends_with("/commits") || path.starts_with("contents/");
    assert!(served.iter().all(|served| served.status == 304 && !is_settled(&served.path)), "{served:#?}");

    shop.git.squash(16, "03-29").tag("v1.3", "03-30");
    shop.github.add([pull(16, "03-28").merged_as(&shop.git.id("#16"), "03-29")]);
    shop.github.record([record(108, "refine", 9, "03-22 12:00", 2.0)]);
    // 12, 48, 48, 72 and 120 hours.
    shop.report(LABELS).is(LEAD_TIME, 48.0, 5).is(COST, 10.0, 6);
    let new = ["contents/runs.jsonl", "git/matching-refs/inspan/runs/", "pulls", "pulls/16/commits"];
    assert_eq!(downloaded(&shop), new);
}

#[test]
fn a_second_run_reads_no_page_of_pull_requests_that_it_has() {
    let mut shop = Shop::hosted();
    shop.github.add((1..=230).map(|number| pull(number, "03-05").merged(&format!("03-{:02}", 6 + number / 10))));
    assert_eq!(shop.report("").at(PEOPLE_TIME_TO_MERGE)["count"], 230);
    shop.github.served();
    // It moves every other one down the list, so no page is as it was.
    shop.github.add([pull(231, "03-30").merged("03-31")]);
    assert_eq!(shop.report("").at(PEOPLE_TIME_TO_MERGE)["count"], 231);
    assert_eq!(downloaded(&shop), ["pulls"]);
}

#[test]
fn a_second_run_asks_only_for_the_statuses_of_new_deployments() {
    let mut shop = Shop::hosted();
    shop.git.commit("a", "03-04").commit("b", "03-10");
    let [root, a, b] = ["root", "a", "b"].map(|name| shop.git.id(name));
    shop.github.deploy("production", &root, "02-06", &[("success", "02-06")]);
    shop.github.deploy("production", &a, "03-05", &[("success", "03-05")]);
    shop.report("--set health.environment=production").is(FREQUENCY, 0.25, 1);
    shop.github.served();
    shop.github.deploy("production", &b, "03-11", &[("success", "03-11")]);
    shop.report("--set health.environment=production").is(FREQUENCY, 0.5, 2);
    assert_eq!(downloaded(&shop), ["deployments", "deployments/3/statuses"]);
}

#[test]
fn what_changed_since_the_first_run_is_not_taken_from_the_cache() {
    let mut shop = Shop::busy();
    shop.report(LABELS).assert_busy();
    shop.github.add([
        route_pull(15, "03-28", "8").merged("03-30"),
        issue(5, "03-13 12:00").label("incident").closed_as("not_planned", "03-30"),
        issue(7, "03-15").labelled("review", "03-18").unlabelled("review", "03-29").labelled("review", "03-30"),
    ]);
    let report = shop.report(LABELS);
    report.is(MERGED, 3.0, 4).is(FAIL_RATE, 0.0, 4);
    assert_eq!(report.column("/agents/waiting/items", "since"), moments(&["03-30"]));
}

#[test]
fn a_longer_period_reads_what_a_shorter_one_left_out() {
    let mut shop = Shop::hosted();
    shop.github.add((1..=120).map(|number| pull(number, "03-05").merged("03-06")));
    shop.github.add([pull(121, "03-29").merged("03-30")]);
    shop.report_for("--since 2d --until 2024-03-31").is(PEOPLE_TIME_TO_MERGE, 24.0, 1);
    shop.report("").is(PEOPLE_TIME_TO_MERGE, 24.0, 121);
}

#[test]
fn a_damaged_cache_is_asked_for_again() {
    let mut shop = Shop::busy();
    shop.report(LABELS);
    let files = Vec::from_iter(std::fs::read_dir(shop.scratch.home().join(".cache/inspan/github")).unwrap());
    assert!(!files.is_empty());
    files.into_iter().for_each(|file| std::fs::write(file.unwrap().path(), "{\"content\":").unwrap());
    shop.report(LABELS).assert_busy();
}

#[test]
fn a_bad_gateway_and_a_broken_connection_are_tried_again() {
    let mut shop = Shop::busy();
    let mut troubles = vec![
        (PULLS, refusal(502, &[], "Server Error")),
        ("/pulls/10/commits", Vec::new()),
        ("/contents/", response(200, &["content-length: 900"], b"{\"version\":")),
    ];
    shop.github.trouble(move |asked| {
        let place = troubles.iter().position(|(part, _)| asked.target.contains(part))?;
        Some(troubles.remove(place).1)
    });
    shop.report(LABELS).assert_busy();
    assert_eq!(shop.github.server.asked().len(), shop.github.served().len() + 3);
}

#[test]
fn a_short_rate_limit_is_waited_out() {
    let mut shop = Shop::busy();
    let mut limit = Some(refusal(403, &["retry-after: 1"], "You have exceeded a secondary rate limit"));
    shop.github.trouble(move |asked| limit.take_if(|_| asked.target.contains(PULLS)));
    shop.report(LABELS).assert_busy();
    assert_eq!(shop.github.server.asked().len(), shop.github.served().len() + 1);
}

#[test]
fn a_long_rate_limit_gives_reasons_and_no_zeros() {
    let mut shop = Shop::busy();
    shop.github.trouble(|_| Some(spent_limit()));
    assert_only_git_is_known(&shop.partial_report(LABELS), "rate limit");
    shop.run(MARCH).exits(1).says("Lead time").says("rate limit").says("60 min");
}

#[test]
fn the_run_after_a_rate_limit_goes_on_where_that_one_stopped() {
    let mut shop = Shop::busy();
    let mut commit_lists = 0;
    shop.github.trouble(move |asked| {
        commit_lists += usize::from(asked.target.contains("/commits"));
        (commit_lists > 2).then(spent_limit)
    });
    shop.partial_report(LABELS).is(FREQUENCY, 1.0, 4).lacks(REPAIRED, "");
    let commits = |shop: &Shop| BTreeSet::from_iter(downloaded(shop).into_iter().filter(|it| it.ends_with("/commits")));
    let first = commits(&shop);
    shop.github.recover();
    shop.report(LABELS).assert_busy();
    // #10 to #14 are needed.
    let second = commits(&shop);
    assert!((first.len(), second.len()) == (2, 3) && first.is_disjoint(&second), "{first:?} {second:?}");
}

#[test]
fn a_repository_that_cannot_be_read_leaves_what_git_knows() {
    for (status, message, hint) in [(404, "Not Found", "token"), (401, "Bad credentials", "GH_TOKEN")] {
        let mut shop = Shop::busy();
        shop.github.trouble(move |_| Some(refusal(status, &[], message)));
        assert_only_git_is_known(&shop.partial_report(LABELS), &status.to_string());
        let asked = shop.github.server.asked();
        assert_eq!(HashSet::<&str>::from_iter(asked.iter().map(|it| it.target.as_str())).len(), asked.len());
        shop.run(&format!("{MARCH} --html ../health.html")).exits(1).says("Lead time").says(hint);
        assert!(shop.scratch.read("../health.html").contains(&status.to_string()));
    }
}

#[test]
fn an_answer_that_is_not_githubs_is_a_failure() {
    let mut shop = Shop::busy();
    shop.github.trouble(|_| Some(response(200, &["content-type: text/html"], b"<h1>Sign in to the network</h1>")));
    assert_only_git_is_known(&shop.partial_report(LABELS), "not what GitHub's API gives");
}

#[test]
fn a_list_that_keeps_failing_is_not_counted_in_part() {
    let mut shop = Shop::hosted();
    shop.github.add((1..=120).map(|number| pull(number, "03-05").merged("03-06")));
    shop.github.trouble(|asked| asked.target.ends_with("&page=2").then(|| refusal(502, &[], "Server Error")));
    let report = shop.partial_report("");
    report.lacks(PEOPLE_TIME_TO_MERGE, "");
    assert!(report.0.to_string().contains("502"), "{:#}", report.0);
    shop.github.recover();
    shop.report("").is(PEOPLE_TIME_TO_MERGE, 24.0, 120);
}

#[test]
fn a_token_that_may_not_read_issues_costs_only_what_rests_on_them() {
    let mut shop = Shop::busy();
    let denied = || refusal(403, &[], "Resource not accessible by integration");
    shop.github.trouble(move |asked| asked.target.contains("/issues").then(denied));
    let report = shop.partial_report(LABELS);
    report.lacks(FAIL_RATE, "").lacks(REWORK, "").lacks("/agents/waiting", "");
    report.is(LEAD_TIME, 60.0, 4).is(COST, 8.0, 5).is(MERGED, 2.0, 3);
}

#[test]
fn a_renamed_repository_is_reported_under_its_new_name() {
    let mut shop = Shop::busy();
    shop.github.data().name = "acme/store".into();
    let report = shop.report(LABELS);
    report.assert_busy();
    assert_eq!(report.0["repository"], "acme/store");
    let bearer = Some(format!("Bearer {TOKEN}"));
    assert!(shop.github.server.asked().iter().all(|asked| asked.authorization == bearer));
    shop.github.add([pull(20, "03-29").body("Reverts acme/store#10").merged("03-30")]);
    shop.report("").is(REVERTED, 1.0, 2);
}

#[test]
fn a_public_repository_needs_no_token() {
    let mut shop = Shop::busy();
    let ran = Ran::of(shop.command(&format!("--json {MARCH} {LABELS}")).env_remove("GH_TOKEN")).exits(0);
    Report::of(&ran).assert_busy();
    assert!(shop.github.server.asked().iter().all(|asked| asked.authorization.is_none()));
}

#[test]
fn the_token_follows_no_redirect_or_link_to_another_host() {
    let (mut shop, other) = (Shop::busy(), Server::tls());
    let location = format!("location: {}", other.url("/moved"));
    shop.github.trouble(move |asked| asked.target.contains(PULLS).then(|| refusal(301, &[&location], "Moved")));
    shop.partial_report("").lacks(MERGED, "");
    assert_eq!(Vec::from_iter(other.asked().into_iter().map(|asked| asked.authorization)), [None]);

    let link = format!("link: <{}>; rel=\"next\"", other.url("/labels?page=2"));
    shop.github.trouble(move |asked| asked.target.contains("/labels").then(|| response(200, &[&link], b"[]")));
    shop.partial_report(LABELS).lacks(FAIL_RATE, "");
    assert!(other.asked().is_empty());
}

#[test]
fn a_remote_on_another_host_is_not_asked() {
    let mut shop = Shop::busy();
    // The same server, under a name that is not GH_HOST's.
    let url = shop.github.server.url("/acme/shop.git").replace("127.0.0.1", "localhost");
    shop.scratch.git(&["remote", "set-url", "origin", &url]);
    let report = shop.report(LABELS);
    assert_only_git_is_known(&report, "GitHub");
    assert_eq!(report.0["repository"], json!("repo"));
    assert!(shop.github.server.asked().is_empty());
}
