//! Reads and checks `#[capability(..)]`.

use mcp_typestate_common::capability::{CoreCapability, EXTENSIONS_IN_SCHEMA, Side};
use mcp_typestate_common::revision::Revision;
use syn::meta::ParseNestedMeta;
use syn::{Data, DeriveInput, Error, Fields, Ident, LitStr, Type};

pub(super) struct Declaration {
    pub map: Map,
    pub key: String,
    pub side: Side,
    pub since: Revision,
    pub until: Option<Revision>,
    pub settings: Option<Type>,
}

/// The two maps of a `capabilities` object to which anyone may add keys.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Map {
    Extensions,
    Experimental,
}

impl Map {
    pub(super) fn wire_name(self) -> &'static str {
        match self {
            Map::Extensions => "extensions",
            Map::Experimental => "experimental",
        }
    }

    /// The map's own row in the table of capabilities.
    pub(super) fn capability(self, side: Side) -> &'static CoreCapability {
        CoreCapability::find(side, self.wire_name()).expect("the table has both maps for both sides")
    }
}

#[derive(Default)]
struct Options {
    entry: Option<(Map, String)>,
    side: Option<Side>,
    since: Option<(Revision, Ident)>,
    until: Option<(Revision, Ident)>,
    settings: Option<Type>,
}

impl Declaration {
    pub(super) fn parse(input: &DeriveInput) -> syn::Result<Self> {
        check_item(input)?;
        let mut options = Options::default();
        options.read_all(input)?;
        let Some((map, key)) = options.entry else {
            return Err(Error::new_spanned(
                &input.ident,
                "say which capability this is: add `#[capability(extension = \"com.example/name\")]` \
                 or `#[capability(experimental = \"name\")]`",
            ));
        };
        let side = options.side.unwrap_or(Side::Server);
        let path = format!("{}.{key}", map.wire_name());
        let earliest = CoreCapability::find(side, &path).map_or(Revision::OLDEST, |core| core.since);
        let since = match options.since {
            Some((since, name)) if since < earliest => {
                let message = format!("`{path}` exists only from {} on: remove `since`", earliest.date());
                return Err(Error::new_spanned(name, message));
            }
            Some((since, _)) => since,
            None if map == Map::Extensions => EXTENSIONS_IN_SCHEMA,
            None => earliest,
        };
        let until = match options.until {
            Some((until, name)) if until < since => {
                let message =
                    format!("`until` is before the first revision, {}: name a later one", since.date());
                return Err(Error::new_spanned(name, message));
            }
            until => until.map(|(until, _)| until),
        };
        Ok(Declaration { map, key, side, since, until, settings: options.settings })
    }

    /// A declaration for the fallback impl, made from the valid options of one that has an error.
    pub(super) fn fallback(input: &DeriveInput) -> Self {
        let mut options = Options::default();
        // The error has been reported; the options read before it are still of use.
        let _ = options.read_all(input);
        let side = options.side.unwrap_or(Side::Server);
        let key = input.ident.to_string();
        Declaration {
            map: Map::Experimental,
            key,
            side,
            since: Revision::OLDEST,
            until: None,
            settings: options.settings,
        }
    }
}

fn check_item(input: &DeriveInput) -> syn::Result<()> {
    let message = format!("a capability marker is a unit struct: write `struct {};`", input.ident);
    match &input.data {
        Data::Enum(data) => Err(Error::new_spanned(data.enum_token, message)),
        Data::Union(data) => Err(Error::new_spanned(data.union_token, message)),
        Data::Struct(_) if !input.generics.params.is_empty() => {
            Err(Error::new_spanned(&input.generics, message))
        }
        Data::Struct(data) if !matches!(data.fields, Fields::Unit) => Err(Error::new_spanned(
            &data.fields,
            format!("{message}, and name the type of its data with `#[capability(settings = Type)]`"),
        )),
        Data::Struct(_) => Ok(()),
    }
}

impl Options {
    fn read_all(&mut self, input: &DeriveInput) -> syn::Result<()> {
        let mut attributes = input.attrs.iter().filter(|attribute| attribute.path().is_ident("capability"));
        attributes.try_for_each(|attribute| attribute.parse_nested_meta(|option| self.read(&option)))
    }

    fn read(&mut self, option: &ParseNestedMeta<'_>) -> syn::Result<()> {
        let name = option.path.require_ident()?.to_string();
        let revision = || -> syn::Result<_> {
            let name: Ident = option.value()?.parse()?;
            Ok((parse_revision(&name)?, name))
        };
        let repeated = match name.as_str() {
            "extension" | "experimental" if self.entry.is_some() => {
                return Err(
                    option.error("a marker is one capability: keep one `extension` or `experimental`")
                );
            }
            "extension" => {
                self.entry.replace((Map::Extensions, extension_id(&option.value()?.parse()?)?)).is_some()
            }
            "experimental" => self
                .entry
                .replace((Map::Experimental, experimental_name(&option.value()?.parse()?)?))
                .is_some(),
            "side" => {
                // If `side` is repeated, the fallback impl uses the first.
                let (side, repeated) = (parse_side(&option.value()?.parse()?)?, self.side.is_some());
                self.side.get_or_insert(side);
                repeated
            }
            "since" => self.since.replace(revision()?).is_some(),
            "until" => self.until.replace(revision()?).is_some(),
            "settings" => self.settings.replace(option.value()?.parse()?).is_some(),
            _ => {
                return Err(option.error(format!(
                    "unknown option `{name}`: write `extension`, `experimental`, `side`, `settings`, `since` or `until`"
                )));
            }
        };
        if repeated { Err(option.error(format!("`{name}` is given twice: remove one"))) } else { Ok(()) }
    }
}

/// Reads a type name such as `V2025_06_18`.
fn parse_revision(name: &Ident) -> syn::Result<Revision> {
    Revision::ALL.iter().copied().find(|known| name == known.type_name()).ok_or_else(|| {
        let names: Vec<_> = Revision::ALL.iter().map(|known| known.type_name()).collect();
        Error::new(name.span(), format!("unknown revision `{name}`: write one of {}", names.join(", ")))
    })
}

fn parse_side(name: &Ident) -> syn::Result<Side> {
    match name.to_string().as_str() {
        "server" => Ok(Side::Server),
        "client" => Ok(Side::Client),
        _ => Err(Error::new_spanned(
            name,
            "name the side that advertises it: `side = server` or `side = client`",
        )),
    }
}

fn experimental_name(literal: &LitStr) -> syn::Result<String> {
    let name = literal.value();
    if name.is_empty() {
        return Err(Error::new_spanned(
            literal,
            "the name is empty: write the key that stands under `experimental`",
        ));
    }
    Ok(name)
}

/// An extension id has the syntax of a `_meta` key, and its prefix is mandatory.
fn extension_id(literal: &LitStr) -> syn::Result<String> {
    let id = literal.value();
    let word = |text: &str, inner: &str| {
        let edge = |c: char| c.is_ascii_alphanumeric();
        text.starts_with(edge) && text.ends_with(edge) && text.chars().all(|c| edge(c) || inner.contains(c))
    };
    let label = |text: &str| word(text, "-") && text.starts_with(|c: char| c.is_ascii_alphabetic());
    let problem = match id.split_once('/') {
        None => "it has no vendor prefix",
        Some((prefix, _)) if !prefix.split('.').all(label) => {
            "each label of the prefix starts with a letter, ends with a letter or digit, and may hold `-`"
        }
        Some((_, name)) if !word(name, "-_.") => {
            "the name starts and ends with a letter or digit, and may hold `-`, `_` and `.`"
        }
        Some(_) => return Ok(id),
    };
    Err(Error::new_spanned(
        literal,
        format!("malformed extension id: {problem}; write it like \"com.example/name\""),
    ))
}
