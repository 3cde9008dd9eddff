//! Helpers for error messages and logs, which often quote a peer's text.

pub(crate) use mcp_typestate_common::escape::{Escaped, escape_json};

/// Implements `Debug` as `Display`. An error that `main` returns is printed with `Debug`, and the user
/// should see the message with its remedy.
macro_rules! debug_as_display {
    ($($name:ident $(<$parameter:ident>)?),*) => {$(
        impl $(<$parameter>)? std::fmt::Debug for $name $(<$parameter>)? {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }
    )*};
}

pub(crate) use debug_as_display;

/// Up to twenty names in backticks, and how many more there are.
pub(crate) fn quoted_list<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let mut names = names.into_iter();
    let shown: Vec<_> = names.by_ref().take(20).map(|name| format!("`{}`", Escaped::new(name))).collect();
    match (shown.is_empty(), names.count()) {
        (true, _) => "none".to_owned(),
        (false, 0) => shown.join(", "),
        (false, more) => format!("{} and {more} more", shown.join(", ")),
    }
}
