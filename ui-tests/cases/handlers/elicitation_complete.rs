//! Only a client with `elicitation.url` can be told that a page has been completed.

use mcp_typestate::caps::ElicitationForm;
use mcp_typestate::revision::V2025_11_25;
use mcp_typestate::server::Context;

fn signed_in(cx: &Context<ElicitationForm, (), V2025_11_25>) {
    cx.elicitation_complete("login");
}

fn main() {}
