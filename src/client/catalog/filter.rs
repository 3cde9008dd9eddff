//! Removes from a listing what the gate would refuse to call.

use std::collections::HashSet;

use super::listing::Page;
use crate::Role;
use crate::client::request::Sender;
use crate::error::Error;
use crate::negotiation::{Denied, Drift, Effective, ItemKind, Record};
use crate::protocol::{
    ListPromptsResult, ListResourceTemplatesResult, ListResourcesResult, ListToolsResult, Prompt, Resource,
    ResourceTemplate, Tool,
};

/// A list whose items a policy can rule out.
pub(crate) trait Filtered: Page {
    fn is_usable(item: &Self::Item, effective: Effective<'_>, record: &Record) -> bool;
}

impl Filtered for ListToolsResult {
    /// A tool is shown only with the definition that the record has, since that is the one that was judged.
    fn is_usable(tool: &Tool, effective: Effective<'_>, record: &Record) -> bool {
        record.listed.tool(&tool.name) == Some(tool) && effective.tool(&tool.name).is_ok()
    }
}

impl Filtered for ListPromptsResult {
    fn is_usable(prompt: &Prompt, effective: Effective<'_>, _: &Record) -> bool {
        effective.prompt(&prompt.name).is_ok()
    }
}

impl Filtered for ListResourcesResult {
    fn is_usable(resource: &Resource, effective: Effective<'_>, _: &Record) -> bool {
        effective.resource(&resource.uri).is_ok()
    }
}

impl Filtered for ListResourceTemplatesResult {
    fn is_usable(template: &ResourceTemplate, effective: Effective<'_>, _: &Record) -> bool {
        effective.template(&template.uri_template).is_ok()
    }
}

/// Keeps the items that the sender's handle may use. Fails if the listing has shown that the server
/// as a whole must be refused.
pub(crate) fn keep_usable<P: Filtered>(sender: &Sender, items: &mut Vec<P::Item>) -> Result<(), Error> {
    let filtered = sender.with_gate(|gate, state| -> Result<(), Denied> {
        gate.effective().method(P::METHOD, Role::Client)?;
        gate.check_nothing_unexpected()?;
        keep_first(items, P::name, |item| P::is_usable(item, gate.effective(), &state.record));
        Ok(())
    });
    filtered.map_err(|denied| sender.session.error_for(denied))
}

/// Keeps the first item of each name, if it passes `test`. Later ones are dropped untested, because
/// comparing each of them with one large definition would take quadratic time.
pub(super) fn keep_first<T>(items: &mut Vec<T>, name: fn(&T) -> &str, test: impl Fn(&T) -> bool) {
    let mut seen = HashSet::with_capacity(items.len());
    let kept: Vec<_> = items.iter().map(|item| seen.insert(name(item)) && test(item)).collect();
    let mut kept = kept.into_iter();
    items.retain(|_| kept.next() == Some(true));
}

/// Drift as the sender's handle sees it. A restricted handle may not use all that the connection may.
pub(crate) fn drift_for(sender: &Sender, mut drift: Drift) -> Drift {
    sender.with_gate(|gate, _| {
        drift.usable &= !gate.is_restricted()
            || match drift.kind {
                ItemKind::Tool => gate.effective().tool(&drift.name).is_ok(),
                ItemKind::Prompt => gate.effective().prompt(&drift.name).is_ok(),
                ItemKind::Capability => gate.effective().capability(Role::Server, &drift.name).is_ok(),
                _ => true,
            };
    });
    drift
}
