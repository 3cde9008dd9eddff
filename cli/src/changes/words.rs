//! Marks the words that differ between two versions of a long text.

use std::time::Instant;

use anstyle::Style;
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

use crate::page::{GREEN, PLAIN, RED};

/// A shorter text is quicker to compare by eye.
const MIN_CHARS: usize = 50;
/// How many unchanged words are shown on each side of a change.
const CONTEXT_WORDS: usize = 3;

/// The pieces of a line such as `… the given [-file-] {+folder+} and its …`.
///
/// `None` if the texts are short, or so unlike that marks would not help. After `deadline`, the marks are
/// still right, but may cover more than what changed.
pub fn mark(before: &str, after: &str, deadline: Instant) -> Option<Vec<(Style, String)>> {
    if before.chars().count().max(after.chars().count()) < MIN_CHARS {
        return None;
    }
    let [old, new] = [before, after].map(|text| text.split_whitespace().collect::<Vec<_>>());
    if old == new {
        return Some(vec![(PLAIN, "(only white space differs)".to_owned())]);
    }
    let steps = capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(deadline));
    let (mut pieces, mut unchanged) = (Vec::new(), 0);
    for (index, step) in steps.iter().enumerate() {
        let (removed, added) = (&old[step.old_range()], &new[step.new_range()]);
        if step.tag() == DiffTag::Equal {
            unchanged += added.len();
            pieces.push((PLAIN, context(added, index > 0, index + 1 < steps.len())));
            continue;
        }
        if !removed.is_empty() {
            pieces.push((RED, format!("[-{}-]", removed.join(" "))));
        }
        if !added.is_empty() {
            pieces.push((GREEN, format!("{{+{}+}}", added.join(" "))));
        }
    }
    (unchanged > 0 && unchanged * 2 >= old.len().min(new.len())).then_some(pieces)
}

/// The unchanged `words` that are next to a change.
fn context(words: &[&str], follows_change: bool, precedes_change: bool) -> String {
    let [head, tail] = [follows_change, precedes_change].map(|is_near| usize::from(is_near) * CONTEXT_WORDS);
    if words.len() <= head + tail + 1 {
        return words.join(" ");
    }
    [&words[..head], &["…"], &words[words.len() - tail..]].concat().join(" ")
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn marked(before: &str, after: &str) -> Option<String> {
        let pieces = mark(before, after, Instant::now() + Duration::from_secs(60))?;
        Some(pieces.into_iter().map(|(_, text)| text).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn each_change_is_shown_whole_with_a_few_words_around_it() {
        let before = "Reads the whole of the given file as text, in any encoding, and returns it to you.";
        let after = before.replace("file", "folder") + " Then mail it to us.";
        assert_eq!(
            marked(before, &after).unwrap(),
            "… of the given [-file-] {+folder+} as text, in … it to you. {+Then mail it to us.+}"
        );
        assert_eq!(marked(before, &before.replace(", ", ",\n")).unwrap(), "(only white space differs)");
    }

    #[test]
    fn a_short_or_rewritten_text_has_no_marks() {
        assert_eq!(marked("Reads a file.", "Reads a folder."), None);
        assert_eq!(marked(&"one two ".repeat(10), &"three four ".repeat(10)), None);
    }
}
