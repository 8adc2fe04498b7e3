//! Adds and removes one member of a JSON object or array, so that removing undoes adding byte for byte.
//!
//! jsonc-parser's own editing lays a one-line object out anew, which would touch the project's bytes.

use std::ops::Range;

use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::Token;
use jsonc_parser::{Scanner, ScannerOptions, ast};
use serde_json::Value;

use super::json;
use super::json_layout::{Layout, Printer};
use super::text::{BOM, newline_of};

/// Where an object or array and its members stand in a text.
pub struct Container {
    pub span: Range<usize>,
    pub members: Vec<Range<usize>>,
}

pub struct Member<'a> {
    /// None in an array.
    pub name: Option<&'a str>,
    pub value: &'a Value,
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

    /// `expand` lets an empty `{}` grow onto several lines.
    pub fn insert(&self, text: &mut String, index: usize, member: Member, expand: bool, printer: &Printer) {
        let name = member.name.map_or_else(String::new, |name| json::member(name, ""));
        let outer = margin_at(text, self.span.start);
        let margin = match self.members.first() {
            Some(first) if starts_line(text, first.start) => margin_at(text, first.start),
            _ => format!("{outer}{}", printer.step),
        };
        let previous = index.checked_sub(1).map(|index| self.members[index].end);
        let previous_comma = previous.and_then(|end| comma_after(text, end));
        let anchor = previous_comma.map(|comma| comma + 1).or(previous).unwrap_or(self.span.start + 1);
        let next = self.members.get(index);
        let ends_with_comma =
            if previous.is_some() { previous_comma.is_some() } else { printer.layout.trailing_commas };
        let comma = if next.is_some() || ends_with_comma { "," } else { "" };
        let own_line = format!("{margin}{name}{}{comma}", printer.value(member.value, &margin, &name, comma));
        if expand && &text[self.span.clone()] == "{}" {
            return text.insert_str(anchor, &format!("{own_line}{outer}"));
        }
        let inline = name + &json::inline(member.value);
        match (line_break_after(text, anchor), next, previous) {
            (Some(line_end), ..) => {
                text.insert_str(line_end, &own_line);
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

    /// With a line for each member, if it stands on one line exactly as [`Self::folded`] would put it back.
    pub fn unfolded(&self, text: &str, printer: &Printer) -> Option<String> {
        let lines = || printer.on_lines(self.brackets(text), &self.texts(text), &margin_at(text, self.span.start));
        (self.folded(text, printer.layout)? == text[self.span.clone()]).then(lines)
    }

    /// On one line, if it holds no comment and fits there.
    pub fn folded(&self, text: &str, layout: Layout) -> Option<String> {
        let [open, close] = self.brackets(text);
        let space = if open == "{" && layout.bracket_spacing && !self.members.is_empty() { " " } else { "" };
        let folded = format!("{open}{space}{}{space}{close}", self.texts(text).join(", "));
        let line = format!("{}{folded}{}", line_before(text, self.span.start), comma_text(text, self.span.end));
        (!folded.contains('\n') && layout.fits(&line) && comments_in(&text[self.span.clone()]).is_empty())
            .then_some(folded)
    }

    /// Whether the last member has a comma after it. None without members.
    pub fn has_trailing_comma(&self, text: &str) -> Option<bool> {
        self.members.last().map(|last| comma_after(text, last.end).is_some())
    }

    fn brackets<'a>(&self, text: &'a str) -> [&'a str; 2] {
        [self.span.start, self.span.end - 1].map(|at| &text[at..=at])
    }

    fn texts<'a>(&self, text: &'a str) -> Vec<&'a str> {
        self.members.iter().map(|member| &text[member.clone()]).collect()
    }

    /// Whether there is only white space between the brackets.
    pub fn is_blank(&self, text: &str) -> bool {
        text[self.span.start + 1..self.span.end - 1].trim().is_empty()
    }
}

pub fn replace(text: &mut String, old: Range<usize>, value: &Value, printer: &Printer) {
    let before = line_before(text, old.start).trim_start();
    let new = printer.value(value, &margin_at(text, old.start), before, comma_text(text, old.end));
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

fn comma_text(text: &str, from: usize) -> &'static str {
    if comma_after(text, from).is_some() { "," } else { "" }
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

pub fn starts_line(text: &str, at: usize) -> bool {
    text[..at].trim_end_matches([' ', '\t']).ends_with('\n')
}

fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

fn line_before(text: &str, at: usize) -> &str {
    text[..at].rsplit('\n').next().unwrap_or_default().trim_start_matches(BOM)
}

/// A line break and the indentation of the line that holds `at`.
fn margin_at(text: &str, at: usize) -> String {
    format!("{}{}", newline_of(text), indentation(line_before(text, at)))
}

pub fn indent_step(text: &str) -> Option<&str> {
    let member_lines = text.lines().filter(|line| line.trim_start().starts_with('"'));
    member_lines.map(indentation).find(|step| !step.is_empty())
}
