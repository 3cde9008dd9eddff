//! The names of the tools or the capabilities in a lock, as sets that can be compared.

use std::collections::BTreeSet;

use mcp_typestate::Lock;

/// The approved and the declined names of one kind of item. Without a lock there are none.
#[derive(Default)]
pub struct Names<'a> {
    pub approved: BTreeSet<&'a str>,
    pub declined: BTreeSet<&'a str>,
}

impl<'a> Names<'a> {
    pub fn tools(lock: Option<&'a Lock>) -> Self {
        lock.map_or_else(Names::default, |lock| Names {
            approved: lock.tools().map(|tool| tool.name.as_str()).collect(),
            declined: lock.declined_tools().collect(),
        })
    }

    pub fn capabilities(lock: Option<&'a Lock>) -> Self {
        lock.map_or_else(Names::default, |lock| Names {
            approved: lock.capabilities().collect(),
            declined: lock.declined_capabilities().collect(),
        })
    }

    pub fn all(&self) -> BTreeSet<&'a str> {
        &self.approved | &self.declined
    }
}
