//! Negotiates with a client, and logs the record.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::ClientSide;
use crate::json::Measure;
use crate::negotiation::{Advertisement, ReceivePermit, Received};
use crate::protocol::method::Method;
use crate::protocol::{RpcError, meta_key};
use crate::revision::Revision;
use crate::server::config::Config;
use crate::server::request::{Meta, NegotiatedClient, required_string};
use crate::text::Escaped;

/// The limit on the keys and values with which a client describes itself. They stay in memory,
/// parsed, for as long as the client is served.
const MAX_ADVERTISED_VALUES: usize = 2000;

/// The server's side of a negotiation. Each error is the reply to send.
#[derive(Clone, Copy)]
pub(super) struct Negotiator<'a>(pub &'a Config);

impl Negotiator<'_> {
    /// Negotiates from the parameters of `initialize`. Fails if the client lacks what the server requires.
    pub(super) fn handshake(
        self,
        params: &Value,
    ) -> Result<(Arc<NegotiatedClient>, ReceivePermit), RpcError> {
        let asked = params["protocolVersion"].as_str().ok_or_else(|| {
            self.log_unusable(RpcError::invalid_params("`protocolVersion` must be a string"))
        })?;
        let mut advertisement = Advertisement::from_initialize_params(params);
        let supported = self.0.supported_revision(asked).filter(|asked| Method::Initialize.exists_in(*asked));
        let agreed = supported.or(self.0.newest_handshake);
        if let (None, Some(counter_offer)) = (supported, agreed) {
            let warning =
                format!("the client asked for `{}`, and was offered {counter_offer}", Escaped::new(asked));
            advertisement.info.party.revisions.push(counter_offer.to_string());
            advertisement.info.warnings.push(warning);
        }
        let client = self.decide(&advertisement, agreed).ok_or_else(|| self.unsupported_version(asked))?;
        let permit = client.permit_request(Method::Initialize.name(), Received::Core(Method::Initialize))?;
        Ok((client, permit))
    }

    /// Negotiates from the `_meta` of a stateless message. What the server requires is left to the
    /// gate, because any client may send `server/discover`.
    pub(super) fn stateless(self, meta: Meta<'_>) -> Result<Arc<NegotiatedClient>, RpcError> {
        let description = meta.client_description();
        description.into_iter().try_for_each(|json| self.check_size(json))?;
        let missing_key = |key: &str| {
            let or = if self.0.accepts_handshake() { ", or send `initialize` first" } else { "" };
            RpcError::invalid_params(format_args!("put `{key}` into the request's `_meta`{or}"))
        };
        let asked = required_string(meta.version, "").map_err(|_| missing_key(meta_key::PROTOCOL_VERSION))?;
        let agreed = self.0.supported_revision(&asked).filter(|asked| Method::Discover.exists_in(*asked));
        let [version, capabilities, info] =
            description.map(|json| serde_json::from_str::<Value>(json).unwrap_or_default());
        if agreed.is_some() && !(capabilities.is_object() || capabilities.is_array()) {
            return Err(self.log_unusable(missing_key(meta_key::CLIENT_CAPABILITIES)));
        }
        let meta = json!({
            meta_key::PROTOCOL_VERSION: version,
            meta_key::CLIENT_CAPABILITIES: capabilities,
            meta_key::CLIENT_INFO: info,
        });
        self.decide(&Advertisement::from_request_meta(&meta), agreed)
            .ok_or_else(|| self.unsupported_version(&asked))
    }

    /// Fails if `json`, in which a client describes itself, is too large to keep.
    pub(super) fn check_size(self, json: &str) -> Result<(), RpcError> {
        if Measure::has_more_values(json, MAX_ADVERTISED_VALUES) {
            return Err(self.log_unusable(RpcError::invalid_params(format_args!(
                "a client may describe itself in {MAX_ADVERTISED_VALUES} keys and values; advertise less"
            ))));
        }
        Ok(())
    }

    /// Makes the decision and logs its record. `None` if there is no revision in common.
    fn decide(
        self,
        client: &Advertisement<ClientSide>,
        agreed: Option<Revision>,
    ) -> Option<Arc<NegotiatedClient>> {
        let mut record = self.0.new_record(agreed);
        record.set_peer(&client.info);
        record.decide();
        record.emit();
        NegotiatedClient::new(record, self.0).map(Arc::new)
    }

    /// Logs the record of a client whose advertisement cannot be read, and returns `error`. Its
    /// message goes into the log, so it must not quote the advertisement.
    fn log_unusable(self, error: RpcError) -> RpcError {
        let mut record = self.0.new_record(None);
        record.failure = Some(format!("the client's advertisement was not usable: {}", error.message));
        record.emit();
        error
    }

    fn unsupported_version(self, requested: &str) -> RpcError {
        let requested = Escaped::new(requested).to_string();
        let how =
            if self.0.accepts_handshake() { ", those before 2026-07-28 through `initialize`" } else { "" };
        let message = format!(
            "unsupported protocol version `{requested}`; this server speaks {}{how}",
            self.0.revisions.list()
        );
        RpcError::new(RpcError::UNSUPPORTED_VERSION, message)
            .data(json!({"supported": self.0.supported_revisions(), "requested": requested}))
    }
}
