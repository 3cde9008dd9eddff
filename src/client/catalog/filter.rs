//! Removes from a listing what the gate would refuse to call, and shows the rest as it was approved.

use std::collections::HashSet;

use super::listing::Page;
use crate::Role;
use crate::client::request::Sender;
use crate::error::Error;
use crate::negotiation::{Denied, Drift, Effective, ItemKind, Record};
use crate::policy::Listable;
use crate::protocol::{
    ListPromptsResult, ListResourceTemplatesResult, ListResourcesResult, ListToolsResult, Resource,
};

/// A list whose items a policy can rule out.
pub(crate) trait Filtered: Page {
    fn is_usable(item: &Self::Item, effective: Effective<'_>, record: &Record) -> bool;

    /// Puts the approved definition in place of a usable item's own.
    fn show_approved(_: &mut Self::Item, _: Effective<'_>, _: &Record) {}
}

impl Filtered for ListResourcesResult {
    fn is_usable(resource: &Resource, effective: Effective<'_>, _: &Record) -> bool {
        effective.resource(&resource.uri).is_ok()
    }
}

macro_rules! pinnable {
    ($($page:ty),*) => {$(
        impl Filtered for $page {
            fn is_usable(item: &Self::Item, effective: Effective<'_>, record: &Record) -> bool {
                is_usable(item, effective, record)
            }

            fn show_approved(item: &mut Self::Item, effective: Effective<'_>, record: &Record) {
                show_approved(item, effective, record);
            }
        }
    )*};
}

pinnable!(ListToolsResult, ListPromptsResult, ListResourceTemplatesResult);

/// A tool, and anything that is pinned, is shown only with the definition that the record has, since
/// that is the one that was judged.
fn is_usable<T: Listable>(item: &T, effective: Effective<'_>, record: &Record) -> bool {
    let is_free = T::KIND != ItemKind::Tool && effective.pins(T::KIND, item.key(), None).is_empty();
    (is_free || record.listed.get(item.key()) == Some(item))
        && effective.item(T::KIND, item.key(), None).is_ok()
}

fn show_approved<T: Listable>(item: &mut T, effective: Effective<'_>, record: &Record) {
    let pins = effective.pins(T::KIND, item.key(), None);
    if let Some(approved) =
        record.listed.definition(T::KIND, item.key()).and_then(|live| pins.approved_view(live))
    {
        *item = approved;
    }
}

/// Keeps the items that the sender's handle may use, as they were approved. Fails if the listing has shown that the server
/// as a whole must be refused.
pub(crate) fn keep_usable<P: Filtered>(sender: &Sender, items: &mut Vec<P::Item>) -> Result<(), Error> {
    let filtered = sender.with_gate(|gate, state| -> Result<(), Denied> {
        gate.effective().method(P::METHOD, Role::Client)?;
        gate.check_nothing_unexpected()?;
        keep_first(items, P::name, &|item| P::is_usable(item, gate.effective(), &state.record));
        items.iter_mut().for_each(|item| P::show_approved(item, gate.effective(), &state.record));
        Ok(())
    });
    filtered.map_err(|denied| sender.session.error_for(denied))
}

/// Keeps the first item of each name, if it passes `test`. Later ones are dropped untested, because
/// comparing each of them with one large definition would take quadratic time.
pub(super) fn keep_first<T>(items: &mut Vec<T>, name: fn(&T) -> &str, test: &dyn Fn(&T) -> bool) {
    let (mut seen, mut kept) = (HashSet::with_capacity(items.len()), Vec::with_capacity(items.len()));
    for item in items.iter() {
        kept.push(seen.insert(name(item)) && test(item));
    }
    let mut kept = kept.into_iter();
    items.retain(|_| kept.next() == Some(true));
}

/// Drift as the sender's handle sees it. A restricted handle may not use all that the connection may.
pub(crate) fn drift_for(sender: &Sender, mut drift: Drift) -> Drift {
    sender.with_gate(|gate, _| {
        drift.usable &= !gate.is_restricted()
            || match drift.kind {
                ItemKind::Tool | ItemKind::Prompt | ItemKind::Template => {
                    gate.effective().item(drift.kind, &drift.name, None).is_ok()
                }
                ItemKind::Capability => gate.effective().capability(Role::Server, &drift.name).is_ok(),
                _ => true,
            };
    });
    drift
}
