//! A git history with chosen dates, written by one `git fast-import`.

use std::collections::HashMap;
use std::fs::File;

use jiff::Timestamp;

use super::{Ran, Scratch};

/// `MM-DD`, `MM-DD HH:MM` or `MM-DD HH:MM +ZONE`, in 2024. Without a zone it is UTC.
pub fn moment(text: &str) -> Timestamp {
    let mut parts = text.split(' ');
    let (day, time, zone) = (parts.next().unwrap(), parts.next().unwrap_or("00:00"), parts.next().unwrap_or("Z"));
    format!("2024-{day}T{time}:00{zone}").parse().unwrap()
}

/// As git stores a date, with its zone.
fn git_date(text: &str) -> String {
    format!("{} {}", moment(text).as_second(), text.split(' ').nth(2).unwrap_or("+0000"))
}

fn data(text: &str) -> String {
    format!("data {}\n{text}\n", text.len())
}

/// A test names its commits, and dates them as [`moment`] takes it.
pub struct History {
    scratch: Scratch,
    stream: String,
    /// An object's mark is its place here, from 1.
    names: Vec<String>,
    branch: String,
    tips: HashMap<String, usize>,
}

impl History {
    pub fn of(scratch: &Scratch) -> Self {
        Self { scratch: scratch.clone(), stream: "".into(), names: vec![], branch: "main".into(), tips: HashMap::new() }
    }

    pub fn commit(&mut self, name: &str, at: &str) -> &mut Self {
        self.add(name, at, at, name, None)
    }

    pub fn commit_saying(&mut self, name: &str, at: &str, message: &str) -> &mut Self {
        self.add(name, at, at, message, None)
    }

    /// What a rebase or a cherry-pick leaves.
    pub fn picked(&mut self, name: &str, authored: &str, committed: &str) -> &mut Self {
        self.add(name, authored, committed, name, None)
    }

    /// What GitHub's squash of a pull request leaves. The commit's name is `#NUMBER`.
    pub fn squash(&mut self, number: u64, at: &str) -> &mut Self {
        self.add(&format!("#{number}"), at, at, &format!("Change {number} (#{number})"), None)
    }

    pub fn merge(&mut self, name: &str, branch: &str, at: &str) -> &mut Self {
        self.add(name, at, at, &format!("Merge {branch}"), Some(self.tips[branch]))
    }

    /// Starts a branch at the last commit, or goes back to it.
    pub fn switch(&mut self, branch: &str) -> &mut Self {
        let tip = self.tips[&self.branch];
        self.tips.entry(branch.into()).or_insert(tip);
        self.branch = branch.into();
        self
    }

    /// An annotated tag on the branch's last commit.
    pub fn tag(&mut self, name: &str, at: &str) -> &mut Self {
        let target = self.names[self.tips[&self.branch] - 1].clone();
        self.tag_on(name, &target, at)
    }

    /// `target` names a commit, a tag or a blob.
    pub fn tag_on(&mut self, name: &str, target: &str, at: &str) -> &mut Self {
        let (mark, target, date) = (self.new_mark(name), self.mark(target), git_date(at));
        self.stream += &format!("tag {name}\nmark :{mark}\nfrom :{target}\ntagger t <t@example.invalid> {date}\n");
        self.stream += &data(name);
        self
    }

    pub fn lightweight_tag(&mut self, name: &str) -> &mut Self {
        self.stream += &format!("reset refs/tags/{name}\nfrom :{}\n\n", self.tips[&self.branch]);
        self
    }

    pub fn blob(&mut self, name: &str) -> &mut Self {
        let mark = self.new_mark(name);
        self.stream += &format!("blob\nmark :{mark}\n{}", data(name));
        self
    }

    /// A ref outside the branches, whose commit holds one file.
    pub fn file_at(&mut self, reference: &str, path: &str, text: &str) -> &mut Self {
        self.stream += &format!("commit {reference}\ncommitter t <t@example.invalid> 0 +0000\n{}", data(path));
        self.stream += &format!("M 644 inline {path}\n{}", data(text));
        self
    }

    /// Writes what was added since the last call.
    pub fn import(&mut self) {
        if self.stream.is_empty() {
            return;
        }
        self.scratch.write(".git/test-stream", std::mem::take(&mut self.stream));
        let marks = ["--import-marks-if-exists=.git/test-marks", "--export-marks=.git/test-marks"];
        let mut git = self.scratch.program("git", &["-c", "fastimport.unpackLimit=0", "fast-import", "--quiet"]);
        Ran::of(git.args(marks).stdin(File::open(self.scratch.path(".git/test-stream")).unwrap())).exits(0);
    }

    pub fn id(&mut self, name: &str) -> String {
        self.import();
        let start = format!(":{} ", self.mark(name));
        self.scratch.read(".git/test-marks").lines().find_map(|line| line.strip_prefix(&start)).unwrap().into()
    }

    fn add(&mut self, name: &str, authored: &str, committed: &str, message: &str, merged: Option<usize>) -> &mut Self {
        let mark = self.new_mark(name);
        self.stream += &format!("commit refs/heads/{}\nmark :{mark}\n", self.branch);
        for (role, at) in [("author", authored), ("committer", committed)] {
            self.stream += &format!("{role} t <t@example.invalid> {}\n", git_date(at));
        }
        self.stream += &data(&format!("{message}\n"));
        for (role, parent) in [("from", self.tips.insert(self.branch.clone(), mark)), ("merge", merged)] {
            self.stream.extend(parent.map(|parent| format!("{role} :{parent}\n")));
        }
        self
    }

    fn new_mark(&mut self, name: &str) -> usize {
        self.names.push(name.into());
        self.names.len()
    }

    fn mark(&self, name: &str) -> usize {
        1 + self.names.iter().position(|known| known == name).unwrap_or_else(|| panic!("nothing is named {name}"))
    }
}
