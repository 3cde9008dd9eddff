//! The server's side of the digest check: a call that was made for another definition runs nothing.

use std::sync::Arc;

use super::{Catalog, Entry, Item};
use crate::policy::Listable;
use crate::protocol::digest_check::{CHECKED, Mismatch, add_flag};
use crate::protocol::{RpcError, Shape};
use crate::server::request::NegotiatedClient;

/// The tool or prompt `name`, if its definition has one of the `digests`, which are JSON text. The entry
/// has the handler too, so replacing the item cannot part the two.
pub(crate) fn entry_if_match<D: Item + Listable + Shape>(
    catalog: &Catalog,
    client: &NegotiatedClient,
    name: &str,
    digests: &str,
) -> Result<Arc<Entry<D>>, RpcError> {
    let entry = D::map(&mut catalog.items()).get(name).cloned();
    let Some((entry, digest)) =
        entry.as_ref().and_then(|entry| Some((entry, entry.digest(client.revision)?)))
    else {
        return Err(Mismatch::default().into_error());
    };
    if digest.with_text(|own| digests.split('"').any(|given| given == own)) {
        return Ok(Arc::clone(entry));
    }
    // The error shows no more than a listing would.
    let json =
        entry.handler.is_listed_for(client).then(|| entry.json(client.revision, |definition| definition));
    let definition = json.and_then(|json| serde_json::from_str(json).ok());
    Err(Mismatch { digest: json.map(|_| digest.to_string()), definition }.into_error())
}

/// Tells the client that its call was checked. A handler that has run cannot claim that none has.
pub(crate) fn confirm(reply: &mut Result<String, RpcError>) {
    match reply {
        Ok(result) => add_flag(result, CHECKED),
        Err(error) if Mismatch::from_error(error).is_some() => *error = RpcError::internal(&error.message),
        Err(_) => {}
    }
}
