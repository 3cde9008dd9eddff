//! Reads a map of approved definitions, by name.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use serde::Deserializer;
use serde::de::{DeserializeOwned, Error as _, MapAccess, Visitor};

/// What a caller keeps of an approved item of the kind `K`. The library keeps a wire type with its
/// digest. The macro cannot name those types, and keeps JSON.
pub trait Entry<K>: Sized {
    /// The item's definition, as serde reads it.
    type Parsed: DeserializeOwned;

    /// The definition's `name`, or a template's `uriTemplate`.
    fn key(parsed: &Self::Parsed) -> &str;

    /// Converts the definition, or says why it is unusable.
    fn from_parsed(parsed: Self::Parsed) -> Result<Self, String>;
}

/// An [`Entry`] for every kind.
pub trait AnyEntry: Entry<Tools> + Entry<Prompts> + Entry<Templates> {}

impl<T: Entry<Tools> + Entry<Prompts> + Entry<Templates>> AnyEntry for T {}

/// The kind of the entries of `tools`.
pub struct Tools;
/// The kind of the entries of `prompts`.
pub struct Prompts;
/// The kind of the entries of `resourceTemplates`.
pub struct Templates;

pub(super) fn tools<'de, D: Deserializer<'de>, T: Entry<Tools>>(
    from: D,
) -> Result<BTreeMap<String, T>, D::Error> {
    from.deserialize_map(EntriesVisitor::<T, Tools>::new("tool", "name"))
}

pub(super) fn prompts<'de, D: Deserializer<'de>, T: Entry<Prompts>>(
    from: D,
) -> Result<BTreeMap<String, T>, D::Error> {
    from.deserialize_map(EntriesVisitor::<T, Prompts>::new("prompt", "name"))
}

pub(super) fn templates<'de, D: Deserializer<'de>, T: Entry<Templates>>(
    from: D,
) -> Result<BTreeMap<String, T>, D::Error> {
    from.deserialize_map(EntriesVisitor::<T, Templates>::new("resource template", "uriTemplate"))
}

/// serde's own impl for a map would silently keep the last of two entries with one name.
struct EntriesVisitor<T, K> {
    noun: &'static str,
    /// The field of a definition that must equal the entry's name.
    key: &'static str,
    entries: PhantomData<(T, K)>,
}

impl<T, K> EntriesVisitor<T, K> {
    fn new(noun: &'static str, key: &'static str) -> Self {
        EntriesVisitor { noun, key, entries: PhantomData }
    }
}

impl<'de, T: Entry<K>, K> Visitor<'de> for EntriesVisitor<T, K> {
    type Value = BTreeMap<String, T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "an object that maps each approved {}'s name to its definition", self.noun)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut entries = BTreeMap::new();
        while let Some((name, parsed)) = map.next_entry::<String, T::Parsed>()? {
            let error = |problem: &str| A::Error::custom(format!("the {} `{name}` {problem}", self.noun));
            if T::key(&parsed) != name {
                return Err(error(&format!("has the `{}` `{}`", self.key, T::key(&parsed))));
            }
            let entry = T::from_parsed(parsed).map_err(|cause| error(&format!("is unusable ({cause})")))?;
            if entries.insert(name.clone(), entry).is_some() {
                return Err(error("is there twice"));
            }
        }
        Ok(entries)
    }
}
