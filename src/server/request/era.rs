//! What differs between the revisions that begin with `initialize` and the stateless ones.

use std::sync::{Arc, LazyLock, Mutex};

use memchr::memmem::Finder;
use serde_json::Value;

use crate::json::ObjectWriter;
use crate::protocol::{LogLevel, Object};
use crate::revision::Revision;
use crate::server::config::{CacheHint, Config};

/// Finds the keys that a stateless result must have. Inside a string these quotes would be escaped,
/// so a match is always a key, though perhaps of a nested object.
static REQUIRED_KEYS: LazyLock<[Finder<'static>; 4]> =
    LazyLock::new(|| ["\"_meta\":", "\"resultType\":", "\"ttlMs\":", "\"cacheScope\":"].map(Finder::new));

/// The era of a client's revision, with the state that only that era has.
pub(crate) enum Era {
    /// Up to 2025-11-25: a session begins with `initialize`, and the server can send requests.
    Handshake {
        /// Set by `logging/setLevel`.
        log_level: Mutex<LogLevel>,
    },
    /// From 2026-07-28: each request describes its client, and each result its server.
    Stateless {
        /// The `_meta` of each result, as JSON text.
        result_meta: Arc<str>,
    },
}

impl Era {
    pub(super) fn of(revision: Revision, config: &Config) -> Self {
        if revision.has_handshake() {
            Era::Handshake { log_level: Mutex::new(LogLevel::Info) }
        } else {
            Era::Stateless { result_meta: Arc::clone(&config.result_meta) }
        }
    }

    /// Writes a complete result: the fields that the era requires, then about `bytes` from `fill`.
    /// `cache` is given for a result that must say how it may be cached.
    pub(crate) fn write_result(
        &self,
        cache: Option<CacheHint>,
        bytes: usize,
        fill: impl FnOnce(&mut ObjectWriter<'_>),
    ) -> String {
        let Era::Stateless { result_meta } = self else { return ObjectWriter::text(bytes + 128, fill) };
        ObjectWriter::text(bytes + result_meta.len() + 128, |members| {
            members.raw("resultType", "\"complete\"").raw("_meta", result_meta);
            if let Some(CacheHint { ttl, scope }) = cache {
                members.value("ttlMs", &ttl.as_millis().min(1 << 53)).value("cacheScope", &scope);
            }
            fill(members);
        })
    }

    /// Adds the fields that the era requires to a handler's result. A field that the handler set is kept.
    pub(super) fn add_required_fields(&self, result: String, cache: Option<CacheHint>) -> String {
        if let Era::Handshake { .. } = self {
            return result;
        }
        // Usually the handler has set none of them, and its result need not be parsed.
        if !REQUIRED_KEYS.iter().any(|key| key.find(result.as_bytes()).is_some()) {
            return self.write_result(cache, result.len(), |members| _ = members.merge(&result));
        }
        let parse = |json: &str| serde_json::from_str::<Object>(json);
        let (Ok(mut merged), Ok(ours)) = (parse(&result), parse(&self.write_result(cache, 0, |_| {}))) else {
            return result;
        };
        for (key, value) in ours {
            match (merged.entry(key).or_insert_with(|| value.clone()), value) {
                (Value::Object(meta), Value::Object(ours)) => meta.extend(ours),
                (Value::Number(ttl), _) if ttl.as_u64().is_none() => *ttl = 0.into(),
                _ => {}
            }
        }
        Value::Object(merged).to_string()
    }
}
