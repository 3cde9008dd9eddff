//! Gives recursive types a finite size, by boxing one member of each cycle.

use super::model::{Content, Fallback, Item, Shape, Type};

pub(super) fn break_cycles(items: &mut [Item<'_>]) {
    // An enum that contains itself through enums alone would recurse for ever without consuming any JSON.
    // Such a member becomes untyped JSON.
    replace_back_edges(items, |shape| matches!(shape, Shape::Enum(_)), |_| Type::Json(Fallback::Cycle));
    replace_back_edges(items, |_| true, Type::Boxed);
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unvisited,
    InProgress,
    Done,
}

/// Replaces each member that closes a cycle among the items that `is_included` selects. The depth-first
/// search is iterative, so a long chain of types cannot overflow the stack.
fn replace_back_edges(
    items: &mut [Item<'_>],
    is_included: fn(&Shape<'_>) -> bool,
    replacement: fn(usize) -> Type,
) {
    let mut states: Vec<_> = items
        .iter()
        .map(|item| if is_included(&item.shape) { State::Unvisited } else { State::Done })
        .collect();
    // Each entry is an item and its next member. In reverse, so that the arguments come first.
    let mut stack: Vec<_> = (0..items.len()).rev().map(|index| (index, 0)).collect();
    while let Some((index, position)) = stack.pop() {
        if states[index] == State::Done {
            continue;
        }
        states[index] = State::InProgress;
        let Some(member) = member(&mut items[index].shape, position) else {
            states[index] = State::Done;
            continue;
        };
        stack.push((index, position + 1));
        if let Some(ty) = member.map(stored_inline)
            && let Type::Item(target) = *ty
        {
            match states[target] {
                State::Unvisited => stack.push((target, 0)),
                State::InProgress => *ty = replacement(target),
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

/// The type that is stored inline. An `Option` adds no indirection, unlike a list or a map.
fn stored_inline(ty: &mut Type) -> &mut Type {
    match ty {
        Type::Nullable(inner) => inner,
        _ => ty,
    }
}
