//! Finds the types that are equal, within one tool or across tools.
//!
//! Two types are equal if they have the same members, in the same order, with equal types and defaults.
//! Their own names and their descriptions do not count, so rewording a schema never splits a type.

use std::collections::HashMap;
use std::hash::Hash;

use serde_json::Value;

use super::model::{Constant, Content, Item, Model, Shape, Type};

/// The index of a model, and that of one of its items.
pub(crate) type Place = (usize, usize);

/// For each item of each model, the place of the first item that equals it. That may be its own.
pub(crate) fn first_equals(models: &[&Model<'_>]) -> Vec<Vec<Place>> {
    let (mut places, mut outlines, mut children) = (Vec::new(), Vec::new(), Vec::new());
    for (model_index, model) in models.iter().enumerate() {
        let start = places.len();
        for (index, item) in model.items.iter().enumerate() {
            let mut held = Vec::new();
            // The arguments are also the tool's marker, so they are never shared.
            let owner = (index == Model::ARGUMENTS).then_some(model_index);
            outlines.push((owner, outline(item, &mut held)));
            children.push(held.into_iter().map(|child| start + child).collect::<Vec<_>>());
            places.push((model_index, index));
        }
    }

    // Types can be recursive, so all with one outline are taken to be equal, and then split by the classes
    // of the types that they hold until nothing changes. This is Moore's partition refinement.
    let mut classes = classify(outlines.into_iter());
    loop {
        let classes_of = |held: &[usize]| held.iter().map(|child| classes[*child]).collect::<Vec<_>>();
        let refined = classify(classes.iter().zip(&children).map(|(own, held)| (own, classes_of(held))));
        if refined == classes {
            break;
        }
        classes = refined;
    }

    let mut firsts = classes.into_iter().map(|first| places[first]);
    models.iter().map(|model| firsts.by_ref().take(model.items.len()).collect()).collect()
}

/// For each key, the index of the first that equals it.
fn classify<K: Eq + Hash>(keys: impl Iterator<Item = K>) -> Vec<usize> {
    let mut firsts = HashMap::new();
    keys.enumerate().map(|(index, key)| *firsts.entry(key).or_insert(index)).collect()
}

/// A member of an item, without its description and without saying which named type it holds.
#[derive(PartialEq, Eq, Hash)]
enum Member<'a> {
    Field { key: &'a str, default: Option<&'a Value>, is_required: bool, ty: Type },
    Constant(&'a Constant<'a>),
    Extra(Type),
    Variant(&'a str, Content<'a>),
}

/// The members of `item`. The indices of the named types that they hold go into `held`.
fn outline<'a>(item: &'a Item<'a>, held: &mut Vec<usize>) -> Vec<Member<'a>> {
    match &item.shape {
        Shape::Struct(found) => {
            let mut members: Vec<_> = found.constants.iter().map(Member::Constant).collect();
            members.extend(found.fields.iter().map(|field| Member::Field {
                key: field.key,
                default: field.default,
                is_required: field.is_required,
                ty: erase(&field.ty, held),
            }));
            members.extend(found.extra.iter().map(|ty| Member::Extra(erase(ty, held))));
            members
        }
        Shape::Enum(variants) => (variants.iter())
            .map(|variant| match &variant.content {
                Content::Holds(ty) => Member::Variant(&variant.name, Content::Holds(erase(ty, held))),
                literal => Member::Variant(&variant.name, literal.clone()),
            })
            .collect(),
    }
}

/// `ty`, with the index of its named type moved into `held`.
fn erase(ty: &Type, held: &mut Vec<usize>) -> Type {
    match ty {
        Type::Nullable(inner) => Type::Nullable(Box::new(erase(inner, held))),
        Type::List(inner) => Type::List(Box::new(erase(inner, held))),
        Type::Map(inner) => Type::Map(Box::new(erase(inner, held))),
        Type::Item(index) => {
            held.push(*index);
            Type::Item(0)
        }
        Type::Boxed(index) => {
            held.push(*index);
            Type::Boxed(0)
        }
        scalar => scalar.clone(),
    }
}
