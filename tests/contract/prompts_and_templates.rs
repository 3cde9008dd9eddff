//! The types of prompts and resource templates.

use mcp_typestate::Has;
use mcp_typestate::caps::{Prompts, Resources, Tools};
use serde_json::json;
use static_assertions::{assert_impl_all, assert_not_impl_any};

use crate::library::{self, prompts, templates};
use crate::{assert_wire, refusal};

assert_impl_all!(library::Contract: Has<library::Review>, Has<prompts::Review>, Has<templates::Book>);
assert_impl_all!(prompts::Review: Has<Prompts>);
assert_impl_all!(templates::Book: Has<Resources>);
assert_not_impl_any!(prompts::Review: Has<library::Review>, Has<Tools>);
assert_not_impl_any!(library::Capabilities: Has<prompts::Review>, Has<templates::Book>);

#[test]
fn new_takes_the_required_arguments_in_the_order_of_the_lock() {
    let review = prompts::Review::new("Emma", "Austen");
    assert_wire(review.clone(), json!({"title": "Emma", "author": "Austen"}));
    assert_wire(
        review.with_tone_of_voice("dry"),
        json!({"title": "Emma", "author": "Austen", "toneOfVoice": "dry"}),
    );
    assert_wire(prompts::StringPrompt::default(), json!({}));
    assert_eq!(refusal::<prompts::Review>(json!({"title": "Emma"})), "`author` is missing");
}

#[test]
fn a_query_is_optional_and_an_exploded_variable_is_a_list() {
    assert_wire(templates::Book::new("a", "7"), json!({"shelf": "a", "id": "7"}));
    assert_wire(templates::Book::new("a", "7").with_page("2"), json!({"shelf": "a", "id": "7", "page": "2"}));
    assert_wire(templates::ScannedFile::new(vec!["a".into()]), json!({"path": ["a"]}));
}
