//! The history holds plain copies of files, and some linters look into `.git`. One that fixed a copy would break `undo`.

use include_dir::{Dir, include_dir};

use crate::repo::Repo;

/// Configs that such tools read in any folder, and that tell them to skip it.
static CONFIGS: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/apply/hiding/configs");

/// A run does not depend on these, so a failure is no error.
#[allow(clippy::disallowed_methods)]
pub fn hide_history(repo: &Repo) {
    for config in CONFIGS.files() {
        let path = repo.state.join(config.path());
        if !path.exists() {
            let _ = std::fs::write(path, config.contents());
        }
    }
}
