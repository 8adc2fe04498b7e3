//! inspan's marked block in a file that belongs to the project.

use std::ops::Range;

use super::text::{BOM, newline_of, normalize_str};
use crate::error::Problem;

pub struct Markers {
    begin: &'static str,
    end: &'static str,
    /// Markdown formatters want a blank line on each side of a comment.
    padding: &'static str,
}

pub struct Block {
    /// With the marker lines.
    whole: Range<usize>,
    inside: Range<usize>,
}

impl Markers {
    pub fn for_path(path: &str) -> Self {
        if path.ends_with(".md") {
            Self { begin: "<!-- inspan:begin -->", end: "<!-- inspan:end -->", padding: "\n" }
        } else {
            Self { begin: "# inspan:begin", end: "# inspan:end", padding: "" }
        }
    }

    /// What stands between the markers when the catalog gives `content`.
    pub fn pad(&self, content: &str) -> String {
        format!("{0}{content}\n{0}", self.padding)
    }

    pub fn find(&self, text: &str) -> Result<Option<Block>, Problem> {
        let mut markers = Vec::new();
        let mut start = text.len() - text.trim_start_matches(BOM).len();
        for line in text[start..].split_inclusive('\n') {
            if [self.begin, self.end].contains(&line.trim()) {
                markers.push((line.trim() == self.begin, start..start + line.len()));
            }
            start += line.len();
        }
        match &markers[..] {
            [] => Ok(None),
            [(true, begin), (false, end)] => {
                Ok(Some(Block { whole: begin.start..end.end, inside: begin.end..end.start }))
            }
            [.., (_, last)] => {
                let cause = format!("expected one `{}` line and, after it, one `{}` line", self.begin, self.end);
                Err(Problem::at(text, last.start, cause))
            }
        }
    }

    /// A file that ends without a line break still does afterwards, which lets [`Block::remove`] undo this exactly.
    pub fn append(&self, text: &str, content: &str) -> String {
        let (before, after) = match text.trim_start_matches(BOM) {
            "" => ("", "\n"),
            text if text.ends_with('\n') => ("\n", "\n"),
            _ => ("\n\n", ""),
        };
        let block = format!("{before}{}\n{content}{}{after}", self.begin, self.end);
        text.to_owned() + &block.replace('\n', newline_of(text))
    }
}

impl Block {
    pub fn content(&self, text: &str) -> String {
        normalize_str(&text[self.inside.clone()])
    }

    pub fn replace(&self, text: &str, content: &str) -> String {
        [&text[..self.inside.start], &content.replace('\n', newline_of(text)), &text[self.inside.end..]].concat()
    }

    pub fn remove(&self, text: &str) -> String {
        let newline = newline_of(&text[self.whole.clone()]);
        let mut before = &text[..self.whole.start];
        if let Some(shorter) = before.strip_suffix(newline).filter(|shorter| shorter.ends_with('\n')) {
            before = shorter;
        }
        if !text[..self.whole.end].ends_with('\n') {
            before = before.strip_suffix(newline).unwrap_or(before);
        }
        [before, &text[self.whole.end..]].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn removing_an_appended_block_returns_the_same_bytes() {
        let markers = Markers::for_path("AGENTS.md");
        for original in ["", "\n", "a", "a\n", "a\n\n", "\u{feff}", "\u{feff}a\r\nb\r\n", "a\r\nb", "a\rb\r"] {
            let text = markers.append(original, "ours\n");
            let block = markers.find(&text).unwrap().unwrap();
            assert_eq!(block.content(&text), "ours\n");
            assert_eq!(block.remove(&text), original);
        }
    }
}
