//! Skills and commands that a prompt tells OpenCode to use.

use std::collections::BTreeSet;

use super::opencode::{Harness, Names};
use crate::check::read::{Project, Source, listed};
use crate::check::{Report, Rule};

const IMPROVISES: &str = "The model does not find it, makes up its own way, and the run succeeds.";
pub const MISSING_SKILL: Rule =
    Rule::error("missing-skill", IMPROVISES, "Install the skill in the repository, or correct the name.");
pub const MISSING_COMMAND: Rule =
    Rule::error("missing-command", IMPROVISES, "Install the command in the repository, or correct the name.");

const BUILT_IN: &str = "agents clear compact connect customize-opencode details editor exit export help init models new \
    redo review sessions share skills themes thinking undo unshare";
const VERBS: &str = "apply call execute follow invoke load read run use using";
/// Words by which a sentence allows for the thing to be absent, or does not ask for it.
const HEDGES: &str = "available don't e.g exists installed never not optional suggest";

pub fn check_commands(harness: &Harness, report: &mut Report) {
    for command in &harness.commands {
        // A command often tells the person which one to type next, and that may be their own.
        check_prompt(command, &harness.names, MISSING_COMMAND.as_warning(), report);
    }
}

pub fn check_workers(project: &Project, names: &Names, report: &mut Report) {
    // Other engines get skills from places that the repository does not show.
    let workers = project.workers.values().filter(|worker| worker.engine() == "opencode" && worker.is_whole);
    let mut seen = BTreeSet::new();
    for worker in workers.filter(|worker| !worker.setting("skills").1.exists()) {
        for part in worker.parts().filter(|part| seen.insert(&part.path)) {
            check_prompt(part, names, MISSING_COMMAND, report);
        }
    }
}

fn check_prompt(source: &Source, names: &Names, missing_command: Rule, report: &mut Report) {
    let is_skill = |name: &str| names.skills.contains(name) || listed(BUILT_IN, name);
    let is_own_trigger = |name: &str| source["on"].walk().any(|node| node.text().trim_start_matches('/') == name);
    let may_name_one = |word: &Word| word.bare.starts_with('/') || word.bare.contains("skill");
    for sentence in sentences(source).into_iter().filter(|sentence| sentence.iter().any(may_name_one)) {
        let has = |list, words: &[Word]| words.iter().position(|word| listed(list, &word.bare.to_lowercase()));
        let Some(verb) = has(VERBS, &sentence) else { continue };
        let is_hedged =
            has("available exists installed optional", &sentence).is_some() || has(HEDGES, &sentence[..verb]).is_some();
        for (index, word) in sentence.iter().enumerate().skip(verb + 1).filter(|_| !is_hedged) {
            let line = source.line_at(word.offset);
            if let Some(name) = skill_at(&sentence, index).filter(|name| !is_skill(name)) {
                report.add(MISSING_SKILL, source, line, format!("the skill `{name}` is not installed"));
            }
            // Every skill also runs as a command.
            if let Some(name) = command_at(&sentence, index)
                && !(is_skill(name) || names.commands.contains(name) || is_own_trigger(name))
            {
                report.add(missing_command, source, line, format!("the command `/{name}` is not installed"));
            }
        }
    }
}

struct Word<'a> {
    offset: usize,
    /// Without the punctuation and Markdown around it.
    bare: &'a str,
    is_quoted: bool,
}

/// The prompt outside its code blocks. A sentence can run over several lines.
fn sentences(source: &Source) -> Vec<Vec<Word<'_>>> {
    let mut sentences = Vec::new();
    let mut sentence = Vec::new();
    let mut in_code = false;
    for (mut offset, piece) in source.prose() {
        let lines = piece.split_inclusive("\n\n").flat_map(|paragraph| {
            // Splitting words is the costly part, and most paragraphs name nothing.
            let matters = paragraph.contains("skill") || paragraph.contains('/');
            paragraph.split_inclusive('\n').map(move |line| (line, matters))
        });
        for (line, matters) in lines {
            let start = line.trim_start();
            in_code ^= start.starts_with("```") || start.starts_with("~~~");
            if in_code || start.is_empty() || start.starts_with(['-', '#', '|']) {
                sentences.push(std::mem::take(&mut sentence));
            }
            let mut offset_of_word = offset;
            offset += line.len();
            if in_code || !matters {
                continue;
            }
            for raw in line.split_inclusive([' ', '\t']) {
                let bare = raw
                    .trim_end()
                    .trim_start_matches(['`', '"', '\'', '*', '(', '['])
                    .trim_end_matches(['`', '"', '\'', '*', ')', ']', '.', ',', ':', ';', '!', '?']);
                if !bare.is_empty() {
                    sentence.push(Word { offset: offset_of_word, bare, is_quoted: raw.contains(['`', '"', '*']) });
                    if raw.trim_end().ends_with(['.', '!', '?']) && bare != "e.g" {
                        sentences.push(std::mem::take(&mut sentence));
                    }
                }
                offset_of_word += raw.len();
            }
        }
    }
    sentences.push(sentence);
    sentences.retain(|sentence| !sentence.is_empty());
    sentences
}

fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_lowercase())
        && text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
}

fn neighbour<'a>(sentence: &[Word<'a>], index: Option<usize>) -> &'a str {
    index.and_then(|index| sentence.get(index)).map_or("", |word| word.bare)
}

/// Reads "the skill `a`", "the skills `a` and `b`", "the `a` skill" and the path of a skill.
fn skill_at<'a>(sentence: &[Word<'a>], index: usize) -> Option<&'a str> {
    let word = &sentence[index];
    if let Some(path) = word.bare.trim_start_matches('@').strip_prefix(".agents/skills/") {
        return path.strip_suffix("/SKILL.md").filter(|name| is_name(name));
    }
    let in_list = |word: &&Word| word.is_quoted || word.bare == "and";
    let heading = sentence[..index].iter().rev().take(20).find(|word| !in_list(word)).map_or("", |word| word.bare);
    let follows_noun = neighbour(sentence, index.checked_sub(1)) == "skill" || heading == "skills";
    let precedes_noun =
        neighbour(sentence, Some(index + 1)) == "skill" && neighbour(sentence, Some(index + 2)) != "tool";
    let name = word.bare.trim_start_matches('@');
    let is_named = (word.is_quoted && (follows_noun || precedes_noun)) || is_loaded_unquoted(sentence, index);
    (is_named && is_name(name) && name != "skill").then_some(name)
}

/// Reads "load the skill a-b". With another verb or no hyphen, the word is as likely prose.
fn is_loaded_unquoted(sentence: &[Word], index: usize) -> bool {
    let before = |distance| neighbour(sentence, index.checked_sub(distance)).to_lowercase();
    let word = sentence[index].bare;
    word.contains('-')
        && !listed("as-is as-needed just-in-time on-demand up-front", word)
        && before(1) == "skill"
        && (before(2) == "load" || (before(2) == "the" && before(3) == "load"))
}

/// Reads "run `/a`" and "the `/a` command". Without a hyphen in it, "use `/a`" is as likely a folder or a URL.
fn command_at<'a>(sentence: &[Word<'a>], index: usize) -> Option<&'a str> {
    let name = sentence[index].bare.strip_prefix('/').filter(|name| is_name(name))?;
    let before = neighbour(sentence, index.checked_sub(1)).to_lowercase();
    let is_command = listed("run execute invoke command", &before)
        || neighbour(sentence, Some(index + 1)) == "command"
        || (name.contains('-') && listed("use follow then", &before));
    is_command.then_some(name)
}
