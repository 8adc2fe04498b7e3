//! Adds and removes one member of a JSON object or array, so that removing undoes adding byte for byte.
//!
//! jsonc-parser's own editing lays a one-line object out anew, which would touch the project's bytes.

use std::ops::Range;

use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::Token;
use jsonc_parser::{Scanner, ScannerOptions, ast};
use serde_json::Value;

use super::json;
use super::text::newline_of;

/// Where an object or array and its members stand in a text.
pub struct Container {
    pub span: Range<usize>,
    pub members: Vec<Range<usize>>,
}

pub fn span(node: &impl Ranged) -> Range<usize> {
    node.start()..node.end()
}

impl Container {
    pub fn of(value: &ast::Value) -> Option<Self> {
        let members = match value {
            ast::Value::Object(object) => object.properties.iter().map(span).collect(),
            ast::Value::Array(array) => array.elements.iter().map(span).collect(),
            _ => return None,
        };
        Some(Self { span: span(value), members })
    }

    /// `name` is given for an object. `expand` lets an empty `{}` grow onto several lines.
    pub fn insert(&self, text: &mut String, index: usize, name: Option<&str>, value: &Value, expand: bool) {
        let named = |value: String| name.map_or_else(|| value.clone(), |name| json::member(name, &value));
        let step = indent_step(text);
        let outer = margin_at(text, self.span.start);
        let margin = match self.members.first() {
            Some(first) if starts_line(text, first.start) => margin_at(text, first.start),
            _ => format!("{outer}{step}"),
        };
        let own_line = format!("{margin}{}", named(json::indented(value, &margin, &step)));
        if expand && &text[self.span.clone()] == "{}" {
            return text.insert_str(self.span.start + 1, &format!("{own_line}{outer}"));
        }

        let previous = index.checked_sub(1).map(|index| self.members[index].end);
        let previous_comma = previous.and_then(|end| comma_after(text, end));
        let anchor = previous_comma.map(|comma| comma + 1).or(previous).unwrap_or(self.span.start + 1);
        let next = self.members.get(index);
        let inline = named(json::inline(value));
        match (line_break_after(text, anchor), next, previous) {
            (Some(line_end), ..) => {
                let comma = if next.is_some() || previous_comma.is_some() { "," } else { "" };
                text.insert_str(line_end, &format!("{own_line}{comma}"));
                if let (Some(end), None) = (previous, previous_comma) {
                    text.insert(end, ',');
                }
            }
            (None, Some(next), _) => text.insert_str(next.start, &format!("{inline}, ")),
            (None, None, Some(end)) => text.insert_str(end, &format!(", {inline}")),
            (None, None, None) => text.insert_str(anchor, &inline),
        }
    }

    /// Comments beside the member stay.
    pub fn remove(&self, text: &mut String, index: usize) {
        let Range { mut start, mut end } = self.members[index].clone();
        let previous = index.checked_sub(1).map(|index| self.members[index].end);
        let has_next = index + 1 < self.members.len();
        let own_line = starts_line(text, start);
        let own_comma = comma_after(text, end).filter(|_| has_next || own_line || previous.is_none());
        if let Some(comma) = own_comma {
            text.remove(comma);
        }
        let spaces = [' ', '\t'];
        let after_spaces = text[end..].trim_start_matches(spaces);
        if own_line && after_spaces.starts_with(['\r', '\n']) {
            let before = text[..start].trim_end_matches(spaces);
            start = before.strip_suffix("\r\n").map_or(before.len() - 1, str::len);
        } else if has_next || own_line {
            end = text.len() - after_spaces.len();
        } else if previous.is_some() {
            start = text[..start].trim_end_matches(spaces).len();
        }
        let previous_comma = previous.filter(|_| own_comma.is_none()).and_then(|end| comma_after(text, end));
        text.replace_range(start..end, "");
        if let Some(comma) = previous_comma {
            text.remove(comma);
        }
    }

    /// Whether there is only white space between the brackets.
    pub fn is_blank(&self, text: &str) -> bool {
        text[self.span.start + 1..self.span.end - 1].trim().is_empty()
    }
}

pub fn replace(text: &mut String, old: Range<usize>, value: &Value) {
    let new = json::indented(value, &margin_at(text, old.start), &indent_step(text));
    text.replace_range(old, &new);
}

pub fn comments_in(text: &str) -> Vec<&str> {
    tokens(text, 0).filter(|(token, _)| is_comment(token)).map(|(_, span)| &text[span]).collect()
}

fn tokens(text: &str, from: usize) -> impl Iterator<Item = (Token<'_>, Range<usize>)> {
    let mut scanner = Scanner::new(&text[from..], &ScannerOptions::default());
    std::iter::from_fn(move || {
        let token = scanner.scan().ok()??;
        Some((token, from + scanner.token_start()..from + scanner.token_end()))
    })
}

fn is_comment(token: &Token) -> bool {
    matches!(token, Token::CommentLine(_) | Token::CommentBlock(_))
}

fn comma_after(text: &str, from: usize) -> Option<usize> {
    let (token, span) = tokens(text, from).find(|(token, _)| !is_comment(token))?;
    (token == Token::Comma).then_some(span.start)
}

/// Where the line ends, if only comments stand between `from` and there.
fn line_break_after(text: &str, from: usize) -> Option<usize> {
    let mut gap_start = from;
    for (token, span) in tokens(text, from) {
        if let Some(offset) = text[gap_start..span.start].find(['\r', '\n']) {
            return Some(gap_start + offset);
        }
        if !is_comment(&token) {
            break;
        }
        gap_start = span.end;
    }
    None
}

fn starts_line(text: &str, at: usize) -> bool {
    text[..at].trim_end_matches([' ', '\t']).ends_with('\n')
}

fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// A line break and the indentation of the line that holds `at`.
fn margin_at(text: &str, at: usize) -> String {
    let line_start = text[..at].rfind('\n').map_or(0, |newline| newline + 1);
    format!("{}{}", newline_of(text), indentation(&text[line_start..at]))
}

fn indent_step(text: &str) -> String {
    let member_lines = text.lines().filter(|line| line.trim_start().starts_with('"'));
    member_lines.map(indentation).find(|step| !step.is_empty()).unwrap_or("  ").to_owned()
}
