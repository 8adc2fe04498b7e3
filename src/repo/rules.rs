//! One file of patterns in the syntax of `.gitignore`.

use gix_ignore::glob::Pattern;
use gix_ignore::glob::pattern::Case;
use gix_ignore::glob::wildmatch::Mode;

pub struct Patterns {
    /// The file, as messages name it.
    pub name: String,
    lines: Vec<(Pattern, usize)>,
}

pub struct Match {
    pub line: usize,
    /// The pattern starts with `!`.
    pub is_negative: bool,
}

impl Patterns {
    pub fn parse(content: &[u8], name: String) -> Self {
        Self { name, lines: gix_ignore::parse(content, false).map(|(pattern, line, _)| (pattern, line)).collect() }
    }

    /// Like `last_match`, without some lines.
    pub fn last_match_but(
        &self,
        skipped: impl Fn(usize) -> bool,
        path: &str,
        is_folder: bool,
        folds_case: bool,
    ) -> Option<Match> {
        let case = if folds_case { Case::Fold } else { Case::Sensitive };
        let name_start = path.rfind('/').map(|slash| slash + 1);
        let (pattern, line) = self.lines.iter().rfind(|(pattern, line)| {
            !skipped(*line)
                && pattern.matches_repo_relative_path(
                    path.into(),
                    name_start,
                    Some(is_folder),
                    case,
                    Mode::NO_MATCH_SLASH_LITERAL,
                )
        })?;
        Some(Match { line: *line, is_negative: pattern.is_negative() })
    }

    /// `path` is from the folder that the patterns apply to.
    pub fn last_match(&self, path: &str, is_folder: bool, folds_case: bool) -> Option<Match> {
        self.last_match_but(|_| false, path, is_folder, folds_case)
    }
}
