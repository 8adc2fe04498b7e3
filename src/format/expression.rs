//! GitHub Actions expressions: where they are in a text, and what they read.

/// GitHub rejects a longer expression.
const MAX_BYTES: usize = 21_000;

/// Each whole `${{ … }}` in `text`, with its offset. Braces inside a quoted string do not close one.
pub fn expressions(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let (mut from, mut quotes_pair) = (0, true);
    std::iter::from_fn(move || {
        let start =
            text[from..].match_indices('$').map(|(at, _)| from + at).find(|&at| text[at..].starts_with("${{"))?;
        let rest = &text[start..];
        let mut quoted = false;
        let closes = |pair: &[u8]| {
            quoted ^= pair[0] == b'\'';
            !quoted && pair == b"}}"
        };
        let end = if quotes_pair { rest.as_bytes().windows(2).position(closes) } else { None };
        // Searching to the end again for every later opening would take quadratic time.
        quotes_pair = end.is_some();
        from = start + end.or_else(|| rest.find("}}"))? + 2;
        Some((start, &text[start..from]))
    })
}

/// The property paths that an expression reads, in lowercase: `needs['A'].result` gives `needs`, `a`, `result`.
pub fn paths(expression: &str) -> Vec<Vec<String>> {
    let in_name = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | '*');
    let mut paths: Vec<Vec<String>> = Vec::new();
    // The last character outside names and blanks, or `a` straight after a name.
    let mut previous = ' ';
    let mut rest = &expression[..expression.floor_char_boundary(MAX_BYTES)];
    while let Some(first) = rest.chars().next() {
        let (token, length) = match first {
            '\'' => rest[1..].split_once('\'').map_or(("", rest.len()), |(string, _)| (string, string.len() + 2)),
            _ if in_name(first) => {
                let name = rest.split(|c| !in_name(c)).next().unwrap_or(rest);
                (name, name.len())
            }
            _ => ("", first.len_utf8()),
        };
        match (previous, first == '\'', paths.last_mut()) {
            _ if token.is_empty() => {}
            ('.', false, Some(path)) | ('[', true, Some(path)) => path.push(token.to_lowercase()),
            (_, false, _) => paths.push(vec![token.to_lowercase()]),
            _ => {}
        }
        if !first.is_whitespace() {
            previous = if token.is_empty() { first } else { 'a' };
        }
        rest = &rest[length..];
    }
    paths
}

/// The quoted strings in an expression.
pub fn strings(expression: &str) -> impl Iterator<Item = &str> {
    expression.split('\'').skip(1).step_by(2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_hide_braces_and_names() {
        let found: Vec<_> = expressions("a ${{ format('{0}}}', x) }} b ${{ it's }} ${{ y }} ${{").collect();
        assert_eq!(found, [(2, "${{ format('{0}}}', x) }}"), (30, "${{ it's }}"), (42, "${{ y }}")]);
        let read = paths("Needs['A-b'].result == 'secrets.x' && !inputs.jobs");
        assert_eq!(read, [vec!["needs", "a-b", "result"], vec!["inputs", "jobs"]]);
    }
}
