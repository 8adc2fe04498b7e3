//! A team's layer beside the repository.

use serde_json::Value;

use super::{LOCK, Scratch};

pub const LAYER_ABOUT: &str = "../acme/catalog/catalog.toml";
pub const LAYER_NOTES: &str = "../acme/catalog/CHANGELOG.md";

impl Scratch {
    /// Gives `../acme` this version, and `rest` below it in its catalog.toml.
    pub fn release_layer(&self, version: &str, rest: &str) {
        self.write(LAYER_ABOUT, format!("name = \"acme\"\nversion = \"{version}\"\n{rest}\n"));
    }

    /// The fixture, with `../acme` over it.
    pub fn with_layer(rest: &str) -> Self {
        let scratch = Self::beside_fixture();
        scratch.release_layer("1.0.0", rest);
        scratch.ok("init --yes --catalog ../catalog --catalog ../acme");
        scratch
    }

    /// Makes the lock say that another inspan wrote it.
    pub fn change_pin(&self, layer: usize, key: &str, value: &str) {
        let mut lock: Value = serde_json::from_str(&self.read(LOCK)).unwrap();
        lock["catalogs"][layer][key] = value.into();
        self.write(LOCK, format!("{lock:#}\n"));
    }

    pub fn setting(&self, key: &str) -> Value {
        self.ok(&format!("config get {key} --json")).json()
    }
}
