//! Lists all that a lock pins, whether the session's policy needs it or not.

use std::sync::Arc;

use super::Catalog;
use super::freshness::capability_of;
use super::listing::{Page, warning_for};
use super::recorded::Detail;
use crate::client::request::Sender;
use crate::error::Error;
use crate::negotiation::{ItemKind, Record};
use crate::policy::{Definition, Listable};
use crate::protocol::{ListPromptsResult, ListResourceTemplatesResult};

/// A copy of the session's record, with the definitions of the prompts and templates, and the instructions.
pub(crate) async fn survey(catalog: &Catalog) -> Result<Record, Error> {
    let mut warnings = Vec::new();
    let prompts = list::<ListPromptsResult>(catalog, &mut warnings).await?;
    let templates = list::<ListResourceTemplatesResult>(catalog, &mut warnings).await?;
    let state = catalog.session.state();
    let mut record = Arc::unwrap_or_clone(Arc::clone(&state.record));
    Detail::Definitions.store(&prompts, &mut record);
    Detail::Definitions.store(&templates, &mut record);
    record.listed.instructions =
        Some(Definition::of_instructions(state.introduction.instructions.as_deref()));
    record.warn_all(warnings);
    record.decide();
    Ok(record)
}

/// As when connecting, a server that cannot list one kind of item counts as having none.
async fn list<P: Page<Item: Listable>>(
    catalog: &Catalog,
    warnings: &mut Vec<String>,
) -> Result<Vec<P::Item>, Error> {
    let kind: ItemKind = P::Item::KIND;
    if !catalog.session.record().decision.effective.contains(capability_of(kind)) {
        return Ok(Vec::new());
    }
    let listing = catalog.read_list::<P>(&mut Sender::new(&catalog.session, None)).await;
    listing.map(|listing| listing.items).or_else(|error| {
        warnings.push(warning_for(kind, error)?);
        Ok(Vec::new())
    })
}
