//! Adds to a result the fields that its revision requires, so that no handler has to.

use std::sync::LazyLock;
use std::time::Duration;

use memchr::memmem::Finder;
use serde_json::Value;

use super::builder::Core;
use crate::connection::Members;
use crate::protocol::{CacheScope, Object};
use crate::revision::Revision;

pub(super) type Cache = (Duration, CacheScope);

pub(super) const UNCACHED: Cache = (Duration::ZERO, CacheScope::Private);

/// Inside a string these quotes would be escaped, so a match is a key, at some depth.
static STAMPED_KEYS: LazyLock<[Finder<'static>; 4]> =
    LazyLock::new(|| ["\"_meta\":", "\"resultType\":", "\"ttlMs\":", "\"cacheScope\":"].map(Finder::new));

impl Core {
    /// `cache` is given for a result that must say how it may be cached. What a handler set is kept.
    pub(super) fn stamp(&self, result: String, revision: Revision, cache: Option<Cache>) -> String {
        if revision.has_handshake() {
            return result;
        }
        if !STAMPED_KEYS.iter().any(|key| key.find(result.as_bytes()).is_some()) {
            return self.result(revision, cache, result.len(), |members| _ = members.merge(&result));
        }
        let parse = |json: &str| serde_json::from_str::<Object>(json);
        let (Ok(mut merged), Ok(ours)) = (parse(&result), parse(&self.result(revision, cache, 0, |_| {})))
        else {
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

    /// A complete result, whose own members `fill` writes.
    pub(super) fn result(
        &self,
        revision: Revision,
        cache: Option<Cache>,
        bytes: usize,
        fill: impl FnOnce(&mut Members<'_>),
    ) -> String {
        Members::text(bytes + self.result_meta.len() + 128, |members| {
            if !revision.has_handshake() {
                members.raw("resultType", "\"complete\"").raw("_meta", &self.result_meta);
                if let Some((ttl, scope)) = cache {
                    members.value("ttlMs", &ttl.as_millis().min(1 << 53)).value("cacheScope", &scope);
                }
            }
            fill(members);
        })
    }
}
