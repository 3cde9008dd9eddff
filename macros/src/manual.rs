//! Turns a page of the manual into documentation, with links that work in rustdoc.

use std::path::PathBuf;

use proc_macro2::TokenStream;
use quote::quote;
use syn::LitStr;

/// The text of the Markdown file at `path`, which is relative to the library's `src`.
pub(crate) fn page(path: &LitStr) -> TokenStream {
    let folder = PathBuf::from(std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default());
    match std::fs::read_to_string(folder.join("src").join(path.value())) {
        Ok(text) => {
            let text = with_rustdoc_links(&text);
            quote!(#text)
        }
        Err(error) => syn::Error::new(path.span(), error).into_compile_error(),
    }
}

/// A link to another page becomes one to its module. A link to any other file of the repository becomes
/// text, since rustdoc's output does not have that file.
fn with_rustdoc_links(markdown: &str) -> String {
    let (mut output, mut rest) = (String::new(), markdown);
    while let Some((before, after)) = rest.split_once("](")
        && let Some((target, after)) = after.split_once(')')
    {
        output += &match (before.rsplit_once('['), target.strip_prefix("../"), target.split_once(".md")) {
            (Some((start, label)), Some(file), _) => format!("{start}{label} (`{file}` in the repository)"),
            (_, _, Some((page, anchor))) if !page.contains('/') => {
                format!("{before}](crate::manual::{}{anchor})", page.replace('-', "_"))
            }
            _ => format!("{before}]({target})"),
        };
        rest = after;
    }
    output + rest
}

#[cfg(test)]
mod tests {
    use super::with_rustdoc_links;

    #[test]
    fn links_to_pages_lead_to_modules_and_links_to_other_files_become_text() {
        let page = "[a](http-server.md#limits), [b](../ui-tests/README.md), [c](#here), [d](https://e.example/f.md).";
        let expected = "[a](crate::manual::http_server#limits), b (`ui-tests/README.md` in the repository), \
                        [c](#here), [d](https://e.example/f.md).";
        assert_eq!(with_rustdoc_links(page), expected);
    }
}
