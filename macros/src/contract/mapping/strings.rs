//! A prompt's arguments and a template's variables, which have no schema and are always text.

use std::collections::HashSet;

use serde_json::Value;

use super::model::{Field, Item, Model, Shape, Struct, Type};
use super::{MAX_TEXT_BYTES, MAX_WORK, names, schema};

pub(crate) struct Argument<'a> {
    pub name: &'a str,
    pub description: Option<&'a str>,
    pub is_required: bool,
    pub is_list: bool,
}

pub(crate) fn of_prompt(definition: &Value) -> Model<'_> {
    let arguments = schema::list(&definition["arguments"]).iter().map(|argument| Argument {
        name: argument["name"].as_str().unwrap_or_default(),
        description: schema::description(argument).or(argument["title"].as_str()),
        is_required: argument["required"] == true,
        is_list: false,
    });
    model(arguments.collect())
}

/// One struct, with the required arguments first and otherwise in the given order. A name that is
/// repeated gets one field. Past the limits of a schema, there is a map in place of the fields.
pub(crate) fn model(mut arguments: Vec<Argument<'_>>) -> Model<'_> {
    let mut found = Struct::default();
    if arguments.len() > MAX_WORK || arguments.iter().any(|argument| argument.name.len() > MAX_TEXT_BYTES) {
        arguments.clear();
        found.extra = Some(Type::String);
    }
    arguments.sort_by_key(|argument| !argument.is_required);
    let mut seen = HashSet::new();
    arguments.retain(|argument| seen.insert(argument.name));

    let keys: Vec<_> = arguments.iter().map(|argument| argument.name).collect();
    for (name, argument) in names::fields(&keys, false).into_iter().zip(arguments) {
        let Argument { name: key, description, is_required, is_list } = argument;
        let ty = if is_list { Type::List(Box::new(Type::String)) } else { Type::String };
        found.fields.push(Field { name, key, description, default: None, is_required, ty });
    }
    Model {
        items: vec![Item { name: String::new(), description: None, shape: Shape::Struct(found) }],
        output: None,
    }
}
