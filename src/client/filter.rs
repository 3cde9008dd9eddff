//! Takes out of a listing what the gate would refuse to call.

use std::collections::HashSet;

use super::listing::Page;
use super::operation::{Operation, Subject};
use crate::negotiation::{Drift, Gate, ItemKind, Refusal};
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
    /// Of items with one name, only the first is kept.
    pub(super) fn keep_usable<P: Filtered>(&self, items: &mut Vec<P::Item>) -> Result<(), Error> {
        let state = self.check(Subject::Method(P::METHOD))?;
        state.check_expected()?;
        let (gate, mut seen) = (self.gate(&state), HashSet::with_capacity(items.len()));
        let names = items.iter().map(P::name);
        let kept: Vec<bool> = names.map(|name| P::check(gate, name).is_ok() && seen.insert(name)).collect();
        let mut kept = kept.into_iter();
        items.retain(|_| kept.next() == Some(true));
        Ok(())
    }

    /// A tool is shown only as the record has it, which is the definition that was judged.
    pub(super) fn keep_usable_tools(&self, tools: &mut Vec<Tool>) -> Result<(), Error> {
        let state = self.session.state();
        drop_namesakes(tools);
        tools.retain(|tool| state.record.listed.tool(&tool.name) == Some(tool));
        self.keep_usable::<ListToolsResult>(tools)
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
        drop_namesakes(&mut page.tools);
        let state = self.session.state();
        if page.tools.iter().any(|tool| state.record.listed.tool(&tool.name) != Some(tool)) {
            self.session.list_changed(ItemKind::Tool);
            self.session.refresh_if_stale(ItemKind::Tool).await?;
        }
        self.keep_usable_tools(&mut page.tools)?;
        Ok(page)
    }
}

/// Comparing each of many namesakes with one large definition would take quadratic time.
fn drop_namesakes(tools: &mut Vec<Tool>) {
    let mut seen = HashSet::with_capacity(tools.len());
    let mut is_first = tools.iter().map(|tool| seen.insert(&tool.name)).collect::<Vec<_>>().into_iter();
    tools.retain(|_| is_first.next() == Some(true));
}
