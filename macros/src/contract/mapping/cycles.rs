//! Makes recursive types finite.

use super::model::{Content, Fallback, Item, Shape, Type};

pub(super) fn cut(items: &mut [Item<'_>]) {
    // Reading an enum that leads to itself through enums alone would never get into the value.
    replace_back_edges(items, |shape| matches!(shape, Shape::Enum(_)), |_| Type::Json(Fallback::Cycle));
    replace_back_edges(items, |_| true, Type::Boxed);
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    New,
    Open,
    Done,
}

/// A depth-first search over the items that `counts` selects, with its own stack.
fn replace_back_edges(
    items: &mut [Item<'_>],
    counts: fn(&Shape<'_>) -> bool,
    replacement: fn(usize) -> Type,
) {
    let mut states: Vec<_> =
        items.iter().map(|item| if counts(&item.shape) { State::New } else { State::Done }).collect();
    // Each entry is an item and its next member. In reverse, so that the arguments come first.
    let mut stack: Vec<_> = (0..items.len()).rev().map(|index| (index, 0)).collect();
    while let Some((index, position)) = stack.pop() {
        if states[index] == State::Done {
            continue;
        }
        states[index] = State::Open;
        let Some(member) = member(&mut items[index].shape, position) else {
            states[index] = State::Done;
            continue;
        };
        stack.push((index, position + 1));
        if let Some(ty) = member.map(inline)
            && let Type::Item(target) = *ty
        {
            match states[target] {
                State::New => stack.push((target, 0)),
                State::Open => *ty = replacement(target),
                State::Done => {}
            }
        }
    }
}

/// `None` past the last member, and `Some(None)` for a member that holds nothing.
fn member<'s>(shape: &'s mut Shape<'_>, position: usize) -> Option<Option<&'s mut Type>> {
    Some(match shape {
        Shape::Struct(found) => Some(&mut found.fields.get_mut(position)?.ty),
        Shape::Enum(variants) => match &mut variants.get_mut(position)?.content {
            Content::Holds(ty) => Some(ty),
            Content::Literal(_) => None,
        },
    })
}

/// An `Option` holds its value in place, unlike a list or a map.
fn inline(ty: &mut Type) -> &mut Type {
    match ty {
        Type::Nullable(inner) => inner,
        _ => ty,
    }
}
