//! Turns the validator's errors into short messages.

use std::fmt::Write as _;

use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind as Kind;
use jsonschema::paths::LocationSegment;

use crate::text::Escaped;

/// A rule can quote much of the schema, such as a whole `enum`.
const MAX_RULE_CHARS: usize = 300;

pub(super) fn invalid_schema(error: &ValidationError<'_>) -> String {
    let (place, cause) = (error.instance_path().as_str(), error.to_string());
    let cause = Escaped::truncated(&cause, MAX_RULE_CHARS);
    format!("the schema is not valid at `#{}`: {cause}", Escaped::new(place))
}

/// Such as "`stops[2].id` is greater than the maximum of 10 (`maximum`)".
pub(super) fn invalid_value(error: &ValidationError<'_>) -> String {
    let error = most_specific(error);
    let path = path(error);
    let subject = if path.is_empty() { "the value".to_owned() } else { format!("`{}`", Escaped::new(&path)) };
    let rule = error.masked_with(subject.as_str()).to_string();
    let shown = Escaped::truncated(&rule, subject.len() + MAX_RULE_CHARS);
    let keyword = error.kind().keyword();
    // Some messages, such as that of `required`, do not mention the value.
    if path.is_empty() || rule.contains(&subject) {
        format!("{shown} (`{keyword}`)")
    } else {
        format!("in {subject}, {shown} (`{keyword}`)")
    }
}

/// "Matches no branch" gives nothing to act on. If only one branch has the value's type and tag, as for an
/// `Option` or a tagged enum, this is the error of that branch.
fn most_specific<'a>(error: &'a ValidationError<'a>) -> &'a ValidationError<'a> {
    let (Kind::AnyOf { context } | Kind::OneOfNotValid { context }) = error.kind() else { return error };
    let depth = |error: &ValidationError<'_>| error.instance_path().segments().count();
    let own_depth = depth(error);
    let has_other_type =
        |inner: &ValidationError<'_>| matches!(inner.kind(), Kind::Type { .. }) && depth(inner) == own_depth;
    let has_other_tag = |inner: &ValidationError<'_>| {
        matches!(inner.kind(), Kind::Constant { .. }) && depth(inner) <= own_depth + 1
    };
    let mut candidates: Vec<_> = context.iter().filter(|branch| !branch.iter().any(has_other_type)).collect();
    if candidates.len() > 1 {
        candidates.retain(|branch| !branch.iter().any(has_other_tag));
    }
    match candidates[..] {
        [branch] => branch.first().map_or(error, |inner| most_specific(inner)),
        _ => error,
    }
}

fn path(error: &ValidationError<'_>) -> String {
    let mut path = String::new();
    for segment in error.instance_path().segments() {
        _ = match segment {
            LocationSegment::Property(key) if path.is_empty() => write!(path, "{key}"),
            LocationSegment::Property(key) => write!(path, ".{key}"),
            LocationSegment::Index(index) => write!(path, "[{index}]"),
        };
    }
    path
}
