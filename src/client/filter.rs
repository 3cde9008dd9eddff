//! Takes out of a listing what the gate would refuse to call.

use std::collections::HashSet;

use super::listing::Page;
use super::operation::{Operation, Subject};
use crate::negotiation::{Drift, Gate, ItemKind, Record, Refusal};
use crate::protocol::method::Method;
use crate::protocol::{
    ListPromptsResult, ListResourceTemplatesResult, ListResourcesResult, ListToolsResult, Tool,
};
use crate::{Error, Role};

/// A list whose items a policy names.
pub(super) trait Filtered: Page<Item: PartialEq> {
    fn name(item: &Self::Item) -> &str;
    fn check(gate: Gate<'_>, name: &str) -> Result<(), Refusal>;
}

macro_rules! filtered {
    ($($page:ty: $name:ident, $check:ident;)*) => {$(
        impl Filtered for $page {
            fn name(item: &Self::Item) -> &str {
                &item.$name
            }

            fn check(gate: Gate<'_>, name: &str) -> Result<(), Refusal> {
                gate.$check(name)
            }
        }
    )*};
}

filtered! {
    ListToolsResult: name, tool;
    ListPromptsResult: name, prompt;
    ListResourcesResult: uri, resource;
    ListResourceTemplatesResult: uri_template, template;
}

impl Operation {
    pub(super) fn keep_usable<P: Filtered>(&self, items: &mut Vec<P::Item>) -> Result<(), Error> {
        self.keep_usable_if::<P>(items, |_, _| true)
    }

    /// Of items with one name, only the first is kept.
    fn keep_usable_if<P: Filtered>(
        &self,
        items: &mut Vec<P::Item>,
        fits: fn(&Record, &P::Item) -> bool,
    ) -> Result<(), Error> {
        let state = self.check(Subject::Method(P::METHOD))?;
        state.check_expected()?;
        let gate = self.gate(&state);
        keep_first(items, P::name, |item| fits(&state.record, item) && P::check(gate, P::name(item)).is_ok());
        Ok(())
    }

    /// A tool is shown only as the record has it, which is the definition that was judged.
    pub(super) fn keep_usable_tools(&self, tools: &mut Vec<Tool>) -> Result<(), Error> {
        self.keep_usable_if::<ListToolsResult>(tools, |record, tool| {
            record.listed.tool(&tool.name) == Some(tool)
        })
    }

    /// What the connection may use, a restricted handle may still not.
    pub(super) fn restrict_drift(&self, mut drift: Drift) -> Drift {
        if self.is_restricted() {
            drift.usable &= self.with_gate(|gate| match drift.kind {
                ItemKind::Tool => gate.tool(&drift.name).is_ok(),
                ItemKind::Prompt => gate.prompt(&drift.name).is_ok(),
                ItemKind::Capability => gate.capability(Role::Server, &drift.name).is_ok(),
                _ => true,
            });
        }
        drift
    }

    pub(super) async fn usable_page<P: Filtered>(&mut self, cursor: Option<&str>) -> Result<P, Error> {
        if P::METHOD == Method::PromptsList {
            self.session.refresh_if_stale(ItemKind::Prompt).await?;
        }
        let (mut page, _) = self.page::<P>(cursor).await?;
        self.keep_usable::<P>(page.items())?;
        Ok(page)
    }

    /// One page cannot be judged alone: a surprise on it has the whole list read again.
    pub(super) async fn tools_page(&mut self, cursor: Option<&str>) -> Result<ListToolsResult, Error> {
        let (mut page, _) = self.page::<ListToolsResult>(cursor).await?;
        keep_first(&mut page.tools, ListToolsResult::name, |_| true);
        let state = self.session.state();
        if page.tools.iter().any(|tool| state.record.listed.tool(&tool.name) != Some(tool)) {
            self.session.list_changed(ItemKind::Tool);
            self.session.refresh_if_stale(ItemKind::Tool).await?;
        }
        self.keep_usable_tools(&mut page.tools)?;
        Ok(page)
    }
}

/// Keeps the first item of each name, if it `fits`. Comparing each of many namesakes with one large
/// definition would take quadratic time.
fn keep_first<T>(items: &mut Vec<T>, name: fn(&T) -> &str, fits: impl Fn(&T) -> bool) {
    let mut seen = HashSet::with_capacity(items.len());
    let kept: Vec<_> = items.iter().map(|item| seen.insert(name(item)) && fits(item)).collect();
    let mut kept = kept.into_iter();
    items.retain(|_| kept.next() == Some(true));
}
