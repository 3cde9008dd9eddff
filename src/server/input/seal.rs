//! Seals `requestState`, which a client holds between two rounds and may tamper with.
//!
//! The state is encrypted with XChaCha20-Poly1305. Its associated data binds it to the server's
//! name, the caller, the method, the item and the arguments, and it carries its own expiry.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{KeyInit, XChaCha20Poly1305};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::protocol::RpcError;

const NONCE_BYTES: usize = 24;

/// Encrypts and authenticates state with the server's key.
pub(crate) struct Sealer(XChaCha20Poly1305);

/// A SHA-256 hash of `parts`. Each is prefixed by its length, so `["ab", "c"]` and `["a", "bc"]` differ.
pub(crate) fn fingerprint(parts: &[&str]) -> String {
    let mut hasher = hmac_sha256::Hash::new();
    for part in parts {
        hasher.update((part.len() as u64).to_be_bytes());
        hasher.update(part);
    }
    URL_SAFE_NO_PAD.encode(hasher.finalize())
}

impl Sealer {
    pub(crate) fn new(key: Option<[u8; 32]>) -> Result<Self, getrandom::Error> {
        Ok(Sealer(XChaCha20Poly1305::new(&key.map_or_else(random, Ok)?.into())))
    }

    /// The result can be opened only with the same `binding`, and only within `lifetime`.
    pub(crate) fn seal(
        &self,
        state: &impl Serialize,
        binding: &str,
        lifetime: Duration,
    ) -> Result<String, RpcError> {
        let failed = || RpcError::internal("the state of the request could not be sealed");
        let plain = serde_json::to_vec(&(now().saturating_add(lifetime), state)).map_err(|_| failed())?;
        let nonce: [u8; NONCE_BYTES] = random().map_err(|_| failed())?;
        let sealed = self
            .0
            .encrypt(&nonce.into(), Payload { msg: &plain, aad: binding.as_bytes() })
            .map_err(|_| failed())?;
        Ok(URL_SAFE_NO_PAD.encode([&nonce[..], &sealed].concat()))
    }

    pub(crate) fn open<T: DeserializeOwned>(&self, sealed: &str, binding: &str) -> Result<T, RpcError> {
        let open = || {
            let bytes = URL_SAFE_NO_PAD.decode(sealed).ok()?;
            let (nonce, msg) = bytes.split_first_chunk::<NONCE_BYTES>()?;
            let plain = self.0.decrypt(&(*nonce).into(), Payload { msg, aad: binding.as_bytes() }).ok()?;
            serde_json::from_slice::<(Duration, T)>(&plain).ok()
        };
        match open() {
            Some((expiry, state)) if now() < expiry => Ok(state),
            Some(_) => {
                Err(RpcError::invalid_params("`requestState` has expired; send the request again without it"))
            }
            None => Err(RpcError::invalid_params(
                "`requestState` was not issued for this request and caller; send it back unchanged, with the same parameters",
            )),
        }
    }
}

fn random<const N: usize>() -> Result<[u8; N], getrandom::Error> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map(|()| bytes)
}

/// The wall clock, because another replica may open what this one sealed.
fn now() -> Duration {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
}
