use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::shaped::*;
use crate::{assert_wire, refusal};

#[test]
fn new_takes_the_required_fields_in_order_and_a_constant_is_sent() {
    assert_wire(
        Scalars::new("a", -1, u64::MAX, 0.5, true, vec!["b".into()], BTreeMap::from([("c".into(), 3)])),
        json!({
            "text": "a", "count": -1, "size": u64::MAX, "ratio": 0.5, "flag": true,
            "list": ["b"], "map": {"c": 3}, "version": 2,
        }),
    );
}

#[test]
fn absent_and_null_differ_unless_null_is_the_default() {
    assert_wire(Nulls::new(None), json!({"required": null}));
    assert_wire(
        Nulls { required: Some("a".into()), patch: Some(None), pydantic: Some(1), open_api: Some(None) },
        json!({"required": "a", "patch": null, "pydantic": 1, "open_api": null}),
    );
    assert_wire(Nulls::new(None).with_patch("b"), json!({"required": null, "patch": "b"}));
    assert_eq!(refusal::<Nulls>(json!({})), "`required` is missing");
}

#[test]
fn unions_have_a_variant_for_each_branch() {
    use unions::{Id, Level, Width};
    assert_wire(Unions::default(), json!({}));
    assert_wire(
        Unions::new().with_width(Width::Auto).with_id(Id::String("7".into())).with_level(Level::Minus1),
        json!({"width": "auto", "id": "7", "level": -1}),
    );
    assert_wire(Width::Integer(3), json!(3));
    assert_eq!(refusal::<Width>(json!("wide")), "the value is none of the values that its schema allows");
}

#[test]
fn a_tag_is_sent_and_picks_the_variant() {
    use unions::{Cat, Dog, Pet};
    assert_wire(Pet::Cat(Cat { age: 1 }), json!({"kind": "cat", "age": 1}));
    assert_wire(Pet::Dog(Dog { age: 2 }), json!({"kind": "dog", "age": 2}));
    assert_eq!(refusal::<Pet>(json!({"kind": "dog"})), "`age` is missing");
}

#[test]
fn of_two_branches_that_fit_the_one_that_loses_nothing_wins() {
    use unions::{Contact, ContactObject, ContactObject2};
    assert_wire(Contact::Object(ContactObject::new("a")), json!({"name": "a"}));
    assert_wire(Contact::Object2(ContactObject2::new("a", "b")), json!({"name": "a", "email": "b"}));
}

#[test]
fn all_of_merges_objects() {
    assert_wire(Merge { a: "x".into(), b: 1 }, json!({"a": "x", "b": 1}));
}

#[test]
fn additional_properties_are_kept_and_cannot_override_a_field() {
    assert_wire(
        Open::new("a").with_extra_(1).with_extra("b", "c"),
        json!({"name": "a", "extra": 1, "b": "c"}),
    );
    let error = serde_json::to_string(&Open::new("a").with_extra("name", "b")).unwrap_err();
    assert_eq!(error.to_string(), "`name` is a listed property; remove it from `extra`");
}

#[test]
fn recursive_schemas_give_recursive_types() {
    use tree::{Link, LinkOrNull, Nest};
    let tree = Tree::new()
        .with_next(Tree::new().with_children(vec![Tree::new()]))
        .with_nest(Nest::Value(vec![Nest::Value(vec![])]))
        .with_link(LinkOrNull::Value(Link::new(LinkOrNull::Null)));
    assert_wire(tree, json!({"next": {"children": [{}]}, "nest": [[]], "link": {"to": null}}));
}

#[test]
fn what_has_no_type_is_json_at_that_field_only() {
    let store = Store {
        blob: Some(json!({"any": [1]})),
        remote: Some(json!(1)),
        cycle: Some(Value::Null),
        itself: Some(store::U::U(json!(2))),
        pair: Some(vec![json!("a"), json!(1)]),
        odd: None,
        typed: Some(String::from("b")),
    };
    assert_wire(
        store,
        json!({"blob": {"any": [1]}, "remote": 1, "cycle": null, "itself": 2, "pair": ["a", 1], "typed": "b"}),
    );
}

#[test]
fn a_tool_whose_schemas_make_no_sense_can_still_be_called() {
    assert_wire(Broken::new().with_extra("a", 1), json!({"a": 1}));
    let _: broken::Output = Value::Null;
}
