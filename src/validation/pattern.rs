//! How slow a regular expression can be.

/// About how many states `pattern` has: its characters and classes, with each counted repetition written
/// out. The linear engine may visit them all for each byte of a text.
pub(super) fn states(pattern: &str) -> usize {
    // `total` is for the innermost open group, and `last` for what a repetition would apply to.
    let (mut enclosing, mut total, mut last) = (Vec::new(), 0_usize, 0_usize);
    let mut chars = pattern.chars();
    while let Some(c) = chars.next() {
        last = match c {
            '(' => {
                enclosing.push(std::mem::take(&mut total));
                0
            }
            ')' => std::mem::replace(&mut total, enclosing.pop().unwrap_or_default()),
            '{' => {
                let bounds = chars.as_str().split(|c| !matches!(c, '0'..='9' | ',' | ' ')).next();
                let counts = bounds.unwrap_or_default().split(',').filter_map(|n| n.trim().parse().ok());
                let Some(count) = counts.max() else { continue };
                chars.find(|c| *c == '}');
                total = total.saturating_sub(last);
                last.saturating_mul(count)
            }
            '[' => {
                while let Some(c) = chars.next().filter(|c| *c != ']') {
                    if c == '\\' {
                        chars.next();
                    }
                }
                1
            }
            '\\' => {
                if matches!(chars.next(), Some('p' | 'P' | 'u' | 'x')) && chars.as_str().starts_with('{') {
                    chars.find(|c| *c == '}');
                }
                1
            }
            '*' | '+' | '?' | '|' | '^' | '$' => continue,
            _ => 1,
        };
        total = total.saturating_add(last);
    }
    enclosing.into_iter().fold(total, usize::saturating_add).max(1)
}

#[cfg(test)]
mod tests {
    use super::states;

    #[test]
    fn repetitions_are_written_out() {
        for (pattern, expected) in [
            ("^[a-z]+$", 1),
            (r"^\d{4}-\d{2}$", 7),
            ("(ab{3}){2,5}c", 21),
            (r"[\](]{8,}\p{L}{2}\(", 11),
            ("((a{100}){100}){100}", 1_000_000),
        ] {
            assert_eq!(states(pattern), expected, "{pattern}");
        }
    }
}
