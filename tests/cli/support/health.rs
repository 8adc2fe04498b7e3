//! A repository to run `inspan health` on, and the report that comes back.

use std::process::Command;

use jiff::SignedDuration;
use serde_json::{Value, json};

use super::github::{GitHub, issue, pull, route_pull};
use super::history::{History, moment};
use super::server::AUTHORITY;
use super::{Ran, Scratch};

/// Four weeks, which start on 03-04, 03-11, 03-18 and 03-25. The period before starts on 02-05.
pub const MARCH: &str = "--since 2024-03-04 --until 2024-03-31";
pub const TOKEN: &str = "token-of-the-user";
pub const ROUTER: &str = ".github/workflows/work-router.yml";
/// The settings that give [`Shop::busy`] every metric.
pub const LABELS: &str = "--set health.incidentLabels=incident --set health.reworkLabels=incident";

pub const FREQUENCY: &str = "/metrics/deployment_frequency";
pub const LEAD_TIME: &str = "/metrics/lead_time";
pub const FAIL_RATE: &str = "/metrics/change_fail_rate";
pub const RECOVERY: &str = "/metrics/recovery_time";
pub const REWORK: &str = "/metrics/rework_rate";
pub const RUNS: &str = "/agents/runs";
pub const COST: &str = "/agents/cost";
pub const TOKENS: &str = "/agents/tokens";
pub const MINUTES: &str = "/agents/minutes";
pub const MERGED: &str = "/agents/pull_requests/merged";
pub const CLOSED: &str = "/agents/pull_requests/closed";
pub const REPAIRED: &str = "/agents/pull_requests/repaired";
pub const REVERTED: &str = "/agents/pull_requests/reverted";
pub const COST_OF_MERGED: &str = "/agents/pull_requests/cost_of_merged";
pub const TIME_TO_MERGE: &str = "/agents/pull_requests/time_to_merge";
pub const PEOPLE_TIME_TO_MERGE: &str = "/agents/pull_requests/people_time_to_merge";

pub struct Shop {
    pub scratch: Scratch,
    pub git: History,
    pub github: GitHub,
}

impl Shop {
    /// No commit and no remote.
    pub fn empty() -> Self {
        let scratch = Scratch::new();
        scratch.write("../ca.pem", &AUTHORITY.pem);
        scratch.install_program("gh", "exit 1");
        Self { git: History::of(&scratch), scratch, github: GitHub::start() }
    }

    /// No remote, and one commit, `root`, which was released before both periods.
    pub fn local() -> Self {
        let mut shop = Self::empty();
        shop.git.commit("root", "01-01").tag("v0", "01-02");
        shop
    }

    /// The same as a clone of `acme/shop`.
    pub fn hosted() -> Self {
        let shop = Self::local();
        shop.scratch.git(&["remote", "add", "origin", &shop.github.server.url("/acme/shop.git")]);
        shop
    }

    /// Something of everything. [`Report::assert_busy`] has the answers.
    pub fn busy() -> Self {
        let mut shop = Self::hosted();
        shop.scratch.write(ROUTER, "name: Work Router\n");
        shop.git.commit("a", "02-06").tag("v0.1", "02-10").commit("b", "02-20").tag("v0.2", "02-22");
        shop.git.squash(10, "03-05").tag("v1.0", "03-06").squash(11, "03-12").tag("v1.1", "03-13");
        shop.git.squash(12, "03-14").tag("v1.1.1", "03-14 06:00").squash(13, "03-26").tag("v1.2", "03-27");
        let [ten, eleven, twelve, thirteen] = ["#10", "#11", "#12", "#13"].map(|name| shop.git.id(name));
        let repaired = route_pull(13, "03-25", "4").commit("03-22", "Add").commit("03-25 06:00", "Repair CI for #13");
        shop.github.add([
            issue(2, "02-11").label("incident").closed("02-13"),
            issue(5, "03-13 12:00").label("incident").closed("03-14 08:00"),
            issue(7, "03-15").title("Let a customer change the delivery address").labelled("review", "03-18"),
            route_pull(10, "03-04 12:00", "3").commit("03-04", "Add").merged_as(&ten, "03-05"),
            pull(11, "03-10").merged_as(&eleven, "03-12"),
            pull(12, "03-13 20:00").body("Fixes #5").commit("03-13 18:00", "Mend").merged_as(&twelve, "03-14"),
            repaired.merged_as(&thirteen, "03-26"),
            route_pull(14, "03-19", "6").closed("03-20"),
            route_pull(15, "03-28", "8").title("Show the stock on the product page").draft(),
        ]);
        let opened = json!({ "outcome": "create_pull_request" });
        shop.github.record([
            record(101, "refine", 1, "02-20", 0.25),
            record(102, "refine", 3, "03-04", 0.5),
            with(record(103, "implement", 3, "03-04 11:00", 2.0), &opened),
            with(record(104, "implement", 6, "03-18", 1.5), &json!({ "status": "failed", "outcome": null })),
            with(record(105, "implement", 4, "03-22", 3.0), &opened),
            record(106, "merge-gate", 13, "03-25 05:00", 1.0),
        ]);
        shop.github.run(104, "Route: implement #6", moment("03-18"), Some("failure"));
        shop.github.run(107, "Route: refine #9", moment("03-20"), Some("failure"));
        shop
    }

    /// `inspan health FLAGS`, whose own host is the fake one.
    pub fn command(&mut self, flags: &str) -> Command {
        self.git.import();
        let mut command = self.scratch.command(&format!("health {flags}"));
        command.env("SSL_CERT_FILE", self.scratch.path("../ca.pem")).env("GH_HOST", &self.github.server.host);
        command.env("GH_TOKEN", TOKEN);
        command
    }

    #[track_caller]
    pub fn run(&mut self, flags: &str) -> Ran {
        let ran = Ran::of(&mut self.command(flags));
        assert!(!ran.stdout.contains(TOKEN) && !ran.stderr.contains(TOKEN), "{ran:?}");
        ran
    }

    /// For [`MARCH`].
    #[track_caller]
    pub fn report(&mut self, flags: &str) -> Report {
        self.report_for(&format!("{MARCH} {flags}"))
    }

    #[track_caller]
    pub fn report_for(&mut self, flags: &str) -> Report {
        Report::of(&self.run(&format!("--json {flags}")).exits(0))
    }

    /// For [`MARCH`], when GitHub cannot be read.
    #[track_caller]
    pub fn partial_report(&mut self, flags: &str) -> Report {
        Report::of(&self.run(&format!("--json {MARCH} {flags}")).exits(1))
    }
}

/// A run that succeeded in 10 minutes, with 1,000 + 200 + 30 + 4 = 1,234 tokens.
pub fn record(run: u64, route: &str, number: u64, started: &str, cost: f64) -> Value {
    json!({
        "version": 1, "run": run.to_string(), "attempt": 1, "route": route, "number": number, "runtime": "gh-aw",
        "by": "shop-agent[bot]", "budget": "team", "cap": 10,
        "started": moment(started), "ended": moment(started) + SignedDuration::from_mins(10), "minutes": 10,
        "status": "succeeded", "outcome": "add_comment", "model": "model",
        "input_tokens": 1000, "output_tokens": 200, "cache_read_tokens": 30, "cache_write_tokens": 4,
        "requests": null, "cost": cost, "detection_estimate": 0.4,
    })
}

pub fn with(mut record: Value, changes: &Value) -> Value {
    record.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    record
}

/// Figures are named by JSON pointers.
#[derive(Debug, PartialEq)]
pub struct Report(pub Value);

impl Report {
    /// Checks what holds for every report.
    #[track_caller]
    pub fn of(ran: &Ran) -> Self {
        let report = ran.json();
        assert_eq!(report["complete"], ran.code == 0);
        let (mut open, bars) = (vec![&report], report["weeks"].as_array().unwrap().len());
        while let Some(value) = open.pop() {
            if value.get("value").is_some() {
                assert_ne!(value["value"].is_null(), value["reason"].is_null(), "{value}");
                assert!(value.get("trend").is_none_or(|trend| trend.as_array().unwrap().len() == bars), "{value}");
            }
            open.extend(value.as_object().into_iter().flat_map(|object| object.values()));
            open.extend(value.as_array().into_iter().flatten());
        }
        Self(report)
    }

    #[track_caller]
    pub fn at(&self, pointer: &str) -> &Value {
        self.0.pointer(pointer).unwrap_or_else(|| panic!("no {pointer} in {:#}", self.0))
    }

    #[track_caller]
    pub fn is(&self, figure: &str, value: f64, count: u64) -> &Self {
        let found = self.at(figure);
        let is_close = found["value"].as_f64().is_some_and(|found| (found - value).abs() < 1e-3);
        assert!(is_close && found["count"] == count, "{figure} should be {value} from {count}, and is {found}");
        self
    }

    /// In the period before.
    #[track_caller]
    pub fn was(&self, figure: &str, value: f64, count: u64) -> &Self {
        self.is(&format!("{figure}/before"), value, count)
    }

    /// The figure is unknown, for a reason that holds `words`.
    #[track_caller]
    pub fn lacks(&self, figure: &str, words: &str) -> &Self {
        let found = self.at(figure);
        let has_reason = found["reason"].as_str().is_some_and(|reason| reason.contains(words));
        assert!(has_reason, "{figure} should be unknown with {words:?} in its reason, and is {found}");
        self
    }

    #[track_caller]
    pub fn trend(&self, figure: &str, bars: Value) -> &Self {
        let numbers = |list: &Value| Vec::from_iter(list.as_array().unwrap().iter().map(Value::as_f64));
        assert_eq!(numbers(&self.at(figure)["trend"]), numbers(&bars), "{figure}");
        self
    }

    /// One key of each entry of a list.
    #[track_caller]
    pub fn column(&self, list: &str, key: &str) -> Value {
        let entries = self.at(list).as_array().unwrap_or_else(|| panic!("{list} is no list in {:#}", self.0));
        entries.iter().map(|entry| entry[key].clone()).collect()
    }

    /// The pointer to a route's figures.
    #[track_caller]
    pub fn route(&self, name: &str) -> String {
        let routes = self.column("/agents/routes", "route");
        let place = routes.as_array().unwrap().iter().position(|route| route == name);
        format!("/agents/routes/{}", place.unwrap_or_else(|| panic!("no {name} in {routes}")))
    }

    /// The answers for [`Shop::busy`] with [`LABELS`].
    #[track_caller]
    pub fn assert_busy(&self) {
        self.is(FREQUENCY, 1.0, 4).was(FREQUENCY, 0.5, 2);
        // #10 to #13 took 48, 72, 12 and 120 hours from their first commits; a and b took 96 and 48.
        self.is(LEAD_TIME, 60.0, 4).was(LEAD_TIME, 72.0, 2);
        // #5 failed v1.1 for 20 hours, and v1.1.1 shipped its fix. #2 failed v0.1 for 48.
        self.is(FAIL_RATE, 0.25, 4).is(RECOVERY, 20.0, 1).is(REWORK, 0.25, 4);
        self.was(FAIL_RATE, 0.5, 2).was(RECOVERY, 48.0, 1).was(REWORK, 0.0, 2);
        // 0.5 + 2 + 1.5 + 3 + 1 dollars, and 5 times 1,234 tokens and 10 minutes.
        self.is(RUNS, 5.0, 5).is(COST, 8.0, 5).is(TOKENS, 6170.0, 5).is(MINUTES, 50.0, 5).was(COST, 0.25, 1);
        self.is(MERGED, 2.0, 3).is(CLOSED, 1.0, 3).is(REPAIRED, 1.0, 3).is(REVERTED, 0.0, 2);
        // #10 cost 0.5 + 2 and took 12 hours, #13 cost 3 + 1 and took 24. People's took 48 and 4.
        self.is(COST_OF_MERGED, 3.25, 2).is(TIME_TO_MERGE, 18.0, 2).is(PEOPLE_TIME_TO_MERGE, 26.0, 2);
        assert_eq!(self.at(&self.route("refine"))["unrecorded_failures"], 1);
        assert_eq!(self.column("/agents/waiting/items", "number"), json!([7, 15]));
    }
}

/// Moments as a report gives them.
pub fn moments(texts: &[&str]) -> Value {
    texts.iter().map(|text| json!(moment(text))).collect()
}
