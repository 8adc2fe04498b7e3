//! Entries of `skills-lock.json`, as the `skills` CLI writes them. tests/real/join.test.mjs has the real one.

use std::borrow::Cow;

use inspan::vendor::skills_lock::computed_hash;
use serde_json::{Value, json};

use super::Scratch;

pub const SKILLS_LOCK: &str = "skills-lock.json";

impl Scratch {
    /// For `skills/NAME` as it is now in this repository, which is `acme/skills`.
    pub fn lock_entry(&self, name: &str) -> Value {
        let files = walkdir::WalkDir::new(self.path(&format!("skills/{name}"))).into_iter().flatten();
        let read =
            |file: walkdir::DirEntry| (file.relative_path().display().to_string(), std::fs::read(file.path()).unwrap());
        let files: Vec<_> = files.filter(|file| file.file_type().is_file()).map(read).collect();
        let hash = computed_hash(files.iter().map(|(path, bytes)| (path.as_str(), Cow::from(bytes))));
        let path = format!("skills/{name}/SKILL.md");
        json!({ "source": "acme/skills", "sourceType": "github", "skillPath": path, "computedHash": hash })
    }

    pub fn list_skills(&self, skills: Value) {
        self.write(SKILLS_LOCK, format!("{:#}\n", json!({ "version": 1, "skills": skills })));
    }

    /// Lists these skills of `source` as they are now, and commits.
    pub fn pin_skills(&self, source: &Self, names: &[&str]) {
        self.list_skills(names.iter().map(|name| (*name, source.lock_entry(name))).collect());
        self.commit();
    }

    pub fn listed_skills(&self) -> Vec<String> {
        let lock: Value = serde_json::from_str(&self.read(SKILLS_LOCK)).unwrap();
        lock["skills"].as_object().unwrap().keys().cloned().collect()
    }
}
