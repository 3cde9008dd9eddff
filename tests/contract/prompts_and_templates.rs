//! The types of prompts and resource templates.

use serde_json::json;

use crate::library::{prompts, templates};
use crate::{assert_wire, refusal};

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
