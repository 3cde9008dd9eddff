//! Approving a definition again keeps the order from which `contract!` takes the arguments of `new`.

use mcp_typestate::Lock;
use mcp_typestate::negotiation::ItemKind;
use serde_json::{Value, json};

use crate::lock_version_2::{Offer, json_of};

fn object(required: &str) -> Value {
    let names: Vec<_> = required.split(' ').collect();
    let properties: Value = names.iter().map(|name| (*name, json!({"type": "string"}))).collect();
    json!({"type": "object", "properties": properties, "required": names})
}

fn offer(description: &str, schema: &Value) -> Offer {
    let tool =
        json!({"name": "create", "description": description, "inputSchema": schema, "outputSchema": schema});
    Offer { tools: vec![tool], ..Offer::default() }
}

/// The schema in a lock of `old`, once `new` is approved. Each way of approving must give the same.
fn relocked(old: Value, new: Value) -> Value {
    let (before, record) = (offer("Old.", &old).lock(), offer("New.", &new).record());
    let ways: [&dyn Fn(&mut Lock); 3] =
        [&|lock| lock.update(&record, |_| true), &|lock| lock.reset(&record, |_| true), &|lock| {
            lock.approve(ItemKind::Tool, "create", &record).unwrap()
        }];
    let [updated, reset, approved] = ways.map(|way| {
        let mut lock = before.clone();
        way(&mut lock);
        assert_eq!(lock.drift(&record), []);
        json_of(&lock)["tools"]["create"].take()
    });
    assert!(updated == reset && updated == approved && updated["description"] == "New.");
    assert_eq!(updated["inputSchema"], updated["outputSchema"]);
    updated["inputSchema"].clone()
}

#[test]
fn required_arguments_keep_their_positions() {
    for (old, new, expected) in [
        ("title body", "body title", "title body"),
        ("title body", "tag body title", "title body tag"),
        ("owner title body", "body title user", "user title body"),
    ] {
        assert_eq!(relocked(object(old), object(new))["required"], object(expected)["required"]);
    }
}

#[test]
fn so_do_those_of_nested_types() {
    type Shape = fn(Value) -> Value;
    let shapes: [(Shape, &str); 4] = [
        (|inner| json!({"properties": {"a": inner}}), "/properties/a"),
        (|inner| json!({"properties": {"a": {"type": "array", "items": inner}}}), "/properties/a/items"),
        (|inner| json!({"properties": {"a": {"anyOf": [inner, {"type": "null"}]}}}), "/properties/a/anyOf/0"),
        (|inner| json!({"properties": {"a": {"$ref": "#/$defs/A"}}, "$defs": {"A": inner}}), "/$defs/A"),
    ];
    // The server may also move the type, as into `$defs`.
    for (old, _) in shapes {
        for (new, place) in shapes.into_iter().filter(|(new, _)| is_list(new) == is_list(&old)) {
            let schema = relocked(old(object("title body")), new(object("body title")));
            assert_eq!(schema.pointer(place).unwrap()["required"], json!(["title", "body"]), "{schema}");
        }
    }

    fn is_list(shape: &fn(Value) -> Value) -> bool {
        shape(Value::Null)["properties"]["a"]["type"] == "array"
    }
}

#[test]
fn a_recursive_type_keeps_its_order() {
    let tree = |required| {
        let mut schema = object(required);
        schema["properties"]["child"] = json!({"$ref": "#"});
        schema
    };
    assert_eq!(relocked(tree("a b"), tree("b a"))["required"], json!(["a", "b"]));
}

#[test]
fn a_change_of_order_alone_changes_nothing() {
    let before = offer("Same.", &object("title body")).lock();
    let (mut lock, record) = (before.clone(), offer("Same.", &object("body title")).record());
    lock.reset(&record, |_| true);
    assert_eq!((lock.drift(&record), lock), (vec![], before));
}

#[test]
fn a_prompts_arguments_keep_their_positions() {
    let offer = |names: &str| {
        let arguments: Vec<_> =
            names.split(' ').map(|name| json!({"name": name, "required": true})).collect();
        Offer { prompts: vec![json!({"name": "draft", "arguments": arguments})], ..Offer::default() }
    };
    let mut lock = offer("title body").lock();
    lock.approve(ItemKind::Prompt, "draft", &offer("tag body title").record()).unwrap();
    assert_eq!(lock, offer("title body tag").lock());
}
