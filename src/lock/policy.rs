//! The policy that a lock stands for.

use mcp_typestate_common::lock::Section;

use super::Lock;
use crate::Policy;
use crate::policy::{Allowlist, Definition};

impl Lock {
    /// Allows the pinned revision, the approved capabilities, and each approved item as it was approved
    /// or with the changes that the lock accepts. It requires none of them; a contract's type does that.
    ///
    /// A lock of version 1 holds only tools, and does not restrict prompts, resource templates or
    /// instructions. No lock restricts the URIs of single resources.
    pub fn policy(&self) -> Policy {
        let mut policy = Policy::allow_all()
            .revision(self.revision)
            .capabilities(Allowlist::of(&self.capabilities).decline(&self.declined_capabilities))
            .tools(Allowlist::of(self.tools.keys()).decline(&self.declined_tools));
        policy.pins = self.tools.clone();
        let Some(additions) = &self.additions else { return policy };
        let list = |section: &Section<_>| Allowlist::of(section.approved.keys()).decline(&section.declined);
        Policy {
            prompts: list(&additions.prompts),
            prompt_pins: Some(additions.prompts.approved.clone()),
            templates: list(&additions.templates),
            template_pins: additions.templates.approved.clone(),
            instructions: Some(Definition::of_instructions(additions.instructions.as_deref())),
            declines_instructions: additions.declined_instructions,
            accept: Some(self.accept()),
            exempt: additions.exempt.clone(),
            ..policy
        }
    }
}
