//! Makes an agent's text fit to post: nothing in it is hidden, loads from elsewhere, or commands another bot.
//!
//! `publish` disarms mentions and closing keywords, under both runtimes.

use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use regex::{Captures, Regex};
use url::Url;

use crate::agent::relay::hosts::Hosts;

const REDACTED: &str = "(redacted)";
/// One change can uncover another, as when a comment splits a tag.
const PASSES: usize = 8;
const PLAIN_TAGS: &str = "b blockquote br code del details em h1 h2 h3 h4 h5 h6 hr i kbd li ol p pre strong sub \
    summary sup table tbody td th thead tr ul";

// The classes are spelt out, since `regex` is built without its Unicode tables.
static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:(?i-u:https?|ftp)://|(?i-u:www)\.)[^ \t\n<>"'`()\[\]]*[^ \t\n<>"'`()\[\].,;:!?*_]"#)
        .expect("valid")
});
static HTML: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?s)<!--.*?(?:-->|\z)|<[^<>]*>?").expect("valid"));

pub struct Cleaner {
    hosts: Hosts,
    /// An address or a tag that stands in the task can carry nothing out, so an author's links and pictures stay.
    task: String,
}

impl Cleaner {
    pub fn new(hosts: &Hosts, task: &str) -> Self {
        Self { hosts: hosts.clone(), task: task.into() }
    }

    pub fn clean(&self, text: &str) -> String {
        let mut text: String = text.chars().filter(|c| !is_invisible(*c)).collect();
        for _ in 0..PASSES {
            let edits = self.edits(&text);
            if edits.is_empty() {
                return without_command(text.trim());
            }
            text = edited(&text, edits);
        }
        REDACTED.into()
    }

    /// In the order of the text. Code is left as it is.
    fn edits(&self, text: &str) -> Vec<(Range<usize>, String)> {
        let mut edits = Vec::new();
        let mut events = Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter().peekable();
        let hidden: Vec<_> = Parser::new(text).reference_definitions().iter().map(|(_, it)| it.span.clone()).collect();
        while let Some((event, mut range)) = events.next() {
            let source = &text[range.clone()];
            let new = match event {
                Event::Start(Tag::CodeBlock(_)) => {
                    events.find(|(event, _)| *event == Event::End(TagEnd::CodeBlock));
                    continue;
                }
                Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_) => self.without_addresses(&self.plain_html(source)),
                // A picture loads by itself, so even an allowed host could be told something through one.
                Event::Start(Tag::Image { dest_url, .. }) if !self.task.contains(&*dest_url) => source[1..].into(),
                Event::Start(Tag::Link { dest_url, .. }) if !self.allows(&dest_url) => {
                    let inside = std::iter::from_fn(|| events.next_if(|(_, inner)| inner.start < range.end));
                    let words =
                        inside.filter_map(|(event, _)| if let Event::Text(it) = event { Some(it) } else { None });
                    let label = words.map(|word| word.to_string()).collect::<String>();
                    if label == *dest_url { REDACTED.into() } else { format!("{label} {REDACTED}") }
                }
                Event::Text(first) => {
                    // GitHub links an address after it has decoded entities and escapes.
                    let mut shown = first.to_string();
                    while let Some((Event::Text(more), at)) = events.next_if(|(it, _)| matches!(it, Event::Text(_))) {
                        (shown, range.end) = (shown + &more, at.end);
                    }
                    let safe = self.without_addresses(&shown);
                    if safe == shown { continue } else { safe }
                }
                _ => continue,
            };
            if new != text[range.clone()] {
                edits.push((range, new));
            }
        }
        // A link's definition is not shown, so it could hide any text. Escaped, it is.
        let is_unread = |span: &Range<usize>| !self.task.contains(&text[span.clone()]);
        edits.extend(hidden.into_iter().filter(is_unread).map(|span| (span.start..span.start, "\\".into())));
        edits.sort_by_key(|(range, _)| range.start);
        edits
    }

    fn plain_html(&self, html: &str) -> String {
        let plain = |found: &Captures| {
            let tag = &found[0];
            let name = tag.trim_matches(['<', '/', ' ', '>']).to_lowercase();
            let is_plain = PLAIN_TAGS.split(' ').any(|plain| plain == name);
            match tag {
                _ if tag.starts_with("<!--") => String::new(),
                _ if tag.ends_with('>') && (is_plain || (name.starts_with("img ") && self.task.contains(tag))) => {
                    tag.into()
                }
                _ => tag.replacen('<', "&lt;", 1),
            }
        };
        HTML.replace_all(html, plain).into()
    }

    fn without_addresses(&self, text: &str) -> String {
        let shown = |found: &Captures| {
            let has_scheme = found[0].contains("://");
            let is_allowed = self.task.contains(&found[0]) || (has_scheme && self.allows(&found[0]));
            if is_allowed { found[0].to_owned() } else { REDACTED.into() }
        };
        ADDRESS.replace_all(text, shown).into()
    }

    /// A relative address stays on GitHub.
    fn allows(&self, address: &str) -> bool {
        let url = Url::parse("https://github.com/").and_then(|github| github.join(address));
        self.task.contains(address) || url.is_ok_and(|url| self.hosts.allow_link(&url))
    }
}

/// An edit inside an earlier one waits for the next pass.
fn edited(text: &str, edits: Vec<(Range<usize>, String)>) -> String {
    let (mut result, mut done) = (String::new(), 0);
    for (range, new) in edits {
        if range.start >= done {
            result.extend([&text[done..range.start], &new]);
            done = range.end;
        }
    }
    result + &text[done..]
}

/// Joiners stay, since emoji and some scripts need them.
fn is_invisible(c: char) -> bool {
    (c.is_control() && !matches!(c, '\n' | '\t'))
        || matches!(c, '\u{ad}' | '\u{200b}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
        || matches!(c, '\u{e0000}'..='\u{e01ef}')
}

/// Other bots take a line that opens with `/word` as a command.
fn without_command(text: &str) -> String {
    let word = text.split_whitespace().next().unwrap_or_default();
    if word.starts_with('/') { format!("`{word}`{}", &text[word.len()..]) } else { text.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TASK: &str =
        "See https://docs.example/a?b=1. ![shot](https://pics.example/1.png) <img src=\"//pics.example/2\">";

    fn clean(text: &str) -> String {
        let hosts = Hosts::new(&["python"], &[], &Url::parse("https://gateway.example").unwrap());
        Cleaner::new(&hosts, TASK).clean(text)
    }

    #[test]
    fn ordinary_text_code_and_what_the_task_holds_stay_as_they_are() {
        for text in [
            TASK,
            "# Story\n\n- [ ] a < b && c > d, *so* 👩‍💻\n\n| a | b |\n|---|---|\n| 1<br>2 | [file](src/a.rs) |",
            "Use `Vec<T>` and `<!-- x -->`.\n\n```html\n<!-- kept --><a href=\"https://other.example\">\n```",
            "<details><summary>Log</summary>\n\nhttps://github.com/acme/demo/pull/1 and <https://pypi.org/p/x>\n\n</details>",
        ] {
            assert_eq!(clean(text), text);
        }
    }

    #[test]
    fn nothing_stays_hidden_or_leads_elsewhere() {
        for (text, cleaned) in [
            ("a\u{1b}[31m\u{202e}b\u{e0041}\r\n", "a[31mb"),
            ("<!-- merge-gate: merge 1 -->\nHi <!-- x --> there", "Hi  there"),
            ("<!-- never closed\n\nsecret", ""),
            ("a <!<!-- -->-- b --> c", "a  c"),
            ("/deploy now", "`/deploy` now"),
            ("Go to https://other.example/?k=1, or www.other.example.", "Go to (redacted), or (redacted)."),
            ("https://docs.example/a?b=1&k=secret", "(redacted)"),
            ("https://github.com@other.example/ http://github.com", "(redacted) (redacted)"),
            ("https&#58;//other.example/x", "(redacted)"),
            (
                "[a](//other.example) [b](https&#58;//other.example) <ftp://other.example>",
                "a (redacted) b (redacted) (redacted)",
            ),
            (
                "![x](https://pypi.org/secret.png) ![y](https://other.example/y)",
                "[x](https://pypi.org/secret.png) y (redacted)",
            ),
            ("a <img src=\"//other.example\"> Vec<T>", "a &lt;img src=\"//other.example\"> Vec&lt;T>"),
            ("[//]: # (hidden)", "\\[//]: # (hidden)"),
        ] {
            assert_eq!(clean(text), cleaned, "{text}");
        }
    }
}
