//! From what a peer advertised to a proof, with no I/O, clock or runtime.
//!
//! **Effective = advertised ∩ supported in the agreed revision ∩ allowed by policy.** [`negotiate`]
//! computes that, and proves a set against it. The client and the server use the same code; call it
//! yourself to get a proof from the JSON of another SDK.
//!
//! ```
//! use mcp_typestate::caps::{Prompts, Resources, Tools};
//! use mcp_typestate::negotiation::{Advertisement, negotiate};
//! use mcp_typestate::{Policy, Proof};
//!
//! let answer = serde_json::json!({
//!     "protocolVersion": "2025-06-18",
//!     "capabilities": {"tools": {}},
//!     "serverInfo": {"name": "notes", "version": "1.0"},
//! });
//! let server = Advertisement::from_initialize_result(&answer);
//!
//! let proof: Proof<Tools> = negotiate(&server, &Policy::allow_all())?;
//! assert_eq!(proof.revision().as_str(), "2025-06-18");
//!
//! let refused: Result<Proof<(Tools, Resources, Prompts)>, _> = negotiate(&server, &Policy::allow_all());
//! let error = refused.unwrap_err();
//! let missing: Vec<_> = error.missing().iter().map(|item| item.name.as_str()).collect();
//! assert_eq!(missing, ["prompts", "resources"]);
//! # Ok::<(), mcp_typestate::negotiation::NegotiationError>(())
//! ```

mod accepted;
mod advertisement;
pub(crate) mod capabilities;
mod decision;
mod drift;
mod effective;
mod error;
mod gate;
mod listed;
mod pins;
mod proof;
mod record;
mod refusal;
mod requirement;
mod scope;

use std::sync::Arc;

pub use accepted::AcceptedChange;
pub use advertisement::Advertisement;
pub(crate) use advertisement::PeerInfo;
pub use decision::{Decision, Verdicts};
pub use drift::{Change, Drift};
pub(crate) use effective::Effective;
pub use error::{NegotiationError, Unproven};
pub(crate) use gate::{
    Denied, Gate, HandlerPermit, Message, MethodName, Phase, ReceivePermit, Received, SendPermit,
    TaskSystemKind,
};
pub use listed::Listed;
pub(crate) use pins::Pins;
pub use proof::Proof;
pub use record::{Party, Record};
pub use refusal::{Reason, Refusal};
pub(crate) use requirement::Requirement;
pub(crate) use scope::Scope;

pub use crate::policy::item::ItemKind;

use crate::capability::revision::RevisionRange;
use crate::revision::Revisions;
use crate::{Policy, Provable, Side};

/// Proves `S` of a peer, at a revision in `V`, under `policy`.
///
/// The record of the negotiation also goes to `tracing`, whatever the outcome.
///
/// # Errors
///
/// If the peer has no revision in `V`, or lacks members of `S` or entries that the policy requires.
/// The error lists all that is missing.
#[rustfmt::skip]
pub fn negotiate<S: Provable<D, V>, V: Revisions, D: Side>(peer: &Advertisement<D>, policy: &Policy) -> Result<Proof<S, V, D>, NegotiationError> {
    let mut record = Record::new(D::ROLE.opposite(), RevisionRange::of::<V>(), policy.clone());
    record.set_peer(&peer.info);
    record.required = Requirement::of::<S>();
    record.decide();
    record.emit();
    Proof::checked(Arc::new(record))
}
