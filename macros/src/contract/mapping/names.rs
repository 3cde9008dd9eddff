//! Makes Rust identifiers from a server's names.
//!
//! They are ASCII, because the compiler's lints on other identifiers can be turned off only for a
//! whole crate. Each depends on its own name alone, unless two names would get the same one.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt::Write;

use heck::{ToSnakeCase, ToUpperCamelCase};

/// The field for the properties that a schema does not list.
pub(crate) const EXTRA: &str = "extra";

/// How much of a name goes into its identifier.
const MAX_CHARS: usize = 128;

const KEYWORDS: &str = "abstract as async await become box break const continue do dyn else enum extern false \
    final fn for gen if impl in let loop macro match mod move mut override priv pub ref return static struct \
    trait true try type typeof unsafe unsized use virtual where while yield";

/// Keywords that cannot be raw identifiers.
const PATH_KEYWORDS: &str = "crate self super";

/// What a glob import of a generated module must not shadow.
const PRELUDE: &str = "AsMut AsRef AsyncFn AsyncFnMut AsyncFnOnce Box Clone Copy Default DoubleEndedIterator \
    Drop Eq Err ExactSizeIterator Extend Fn FnMut FnOnce From FromIterator Future Into IntoFuture IntoIterator \
    Iterator None Ok Option Ord PartialEq PartialOrd Result Self Send Sized Some String Sync ToOwned ToString \
    TryFrom TryInto Unpin Vec";
const CRATES_AND_PRIMITIVES: &str = "alloc core std mcp_typestate bool char str f32 f64 i8 i16 i32 i64 i128 \
    isize u8 u16 u32 u64 u128 usize";

/// The items that every generated module has.
const FIXED: &str = "Contract Capabilities Revision caps policy";

/// The items that the option `service` adds.
pub(crate) const OF_SERVICE: &str = "Context Service";

/// The name of each tool's struct. `taken` has the names of the module's optional items.
pub(crate) fn tools(names: &[&str], taken: &str) -> Vec<String> {
    let escape = |name: String| {
        let is_reserved = [PRELUDE, FIXED, taken].iter().any(|words| contains_word(words, &name));
        if is_reserved { name + "Tool" } else { name }
    };
    // If two tools would get the same name, both get a hash as a suffix. If one kept the plain name,
    // an update of the lock could silently hand that name to the other.
    assign(names, &[&|name| escape(upper_camel(name)), &|name| upper_camel(name) + "X" + &short_hash(name)])
}

/// The name of the module that has each tool's other types.
pub(crate) fn modules(names: &[&str], taken: &str) -> Vec<String> {
    let reserved = [KEYWORDS, PATH_KEYWORDS, CRATES_AND_PRIMITIVES, FIXED, taken];
    let escape = |name: String| {
        if reserved.iter().any(|words| contains_word(words, &name)) { name + "_tool" } else { name }
    };
    assign(names, &[&|name| escape(snake(name)), &|name| snake(name) + "_x" + &short_hash(name)])
}

/// The name of each prompt's or template's struct, and that name in snake case. Each item is its key and the
/// text to name it after. Prompts and templates have modules of their own, so they collide with no tool.
pub(crate) fn in_submodule(items: &[(&str, &str)], noun: &str) -> Vec<(String, String)> {
    let (keys, labels): (Vec<_>, HashMap<_, _>) = items.iter().map(|item| (item.0, *item)).unzip();
    let escape = |name: String| if is_reserved_type(&name) { name + &upper_camel(noun) } else { name };
    let hashed = |key: &str| upper_camel(labels[key]) + "X" + &short_hash(key);
    let structs = assign(&keys, &[&|key| escape(upper_camel(labels[key])), &hashed]);

    let is_reserved = |name: &str| is_keyword(name) || contains_word(PATH_KEYWORDS, name);
    let escape = |name: String| if is_reserved(&name) { name + "_" + noun } else { name };
    let hashed = |key: &str| snake(labels[key]) + "_x" + &short_hash(key);
    structs.into_iter().zip(assign(&keys, &[&|key| escape(snake(labels[key])), &hashed])).collect()
}

/// The name of each field. The caller must write a keyword as a raw identifier.
pub(crate) fn fields(keys: &[&str], has_extra: bool) -> Vec<String> {
    let escape = |name: String| {
        if contains_word(PATH_KEYWORDS, &name) || (has_extra && name == EXTRA) { name + "_" } else { name }
    };
    let hashed = |key: &str| snake(key) + "_x" + &short_hash(key);
    assign(keys, &[&|key| escape(snake(key)), &|key| escape(snake(&spell_symbols(key))), &hashed])
}

pub(super) fn variants(labels: &[&str]) -> Vec<String> {
    let escape = |name: String| if name == "Self" { name + "Value" } else { name };
    // Equal labels, such as those of two objects, can only be told apart by number.
    let distinct: Vec<_> = labels.iter().copied().collect::<BTreeSet<_>>().into_iter().collect();
    let hashed = |label: &str| upper_camel(label) + "X" + &short_hash(label);
    let names = assign(
        &distinct,
        &[&|label| escape(upper_camel(label)), &|label| escape(upper_camel(&spell_symbols(label))), &hashed],
    );
    let names: HashMap<_, _> = distinct.into_iter().zip(names).collect();
    let mut taken = Numbering::default();
    labels.iter().map(|label| taken.unique(names[label].clone())).collect()
}

/// The name of a type within the type `owner`.
pub(super) fn nested(owner: &str, name: &str) -> String {
    let owner = if owner.len() > MAX_CHARS { "" } else { owner };
    owner.to_owned() + &upper_camel(name)
}

pub(crate) fn is_keyword(name: &str) -> bool {
    contains_word(KEYWORDS, name)
}

pub(super) fn is_reserved_type(name: &str) -> bool {
    contains_word(PRELUDE, name)
}

/// Makes equal names distinct by appending a number.
#[derive(Default)]
pub(super) struct Numbering(HashMap<String, usize>);

impl Numbering {
    pub(super) fn unique(&mut self, name: String) -> String {
        let mut unique = name.clone();
        while self.0.contains_key(&unique) {
            let count = self.0.entry(name.clone()).or_default();
            *count += 1;
            unique = format!("{name}{count}");
        }
        self.0.insert(unique.clone(), 1);
        unique
    }
}

/// Gives each name the first of its `spellings` that no other name wants or has.
fn assign(names: &[&str], spellings: &[&dyn Fn(&str) -> String]) -> Vec<String> {
    let mut chosen: Vec<_> = names.iter().map(|_| (String::new(), false)).collect();
    let mut taken = Numbering::default();
    for spell in spellings {
        let (mut wanted, mut contested) = (HashSet::new(), HashSet::new());
        for (name, (spelling, _)) in names.iter().zip(&mut chosen).filter(|(_, (_, is_final))| !is_final) {
            *spelling = spell(name);
            if !wanted.insert(spelling.clone()) || taken.0.contains_key(spelling) {
                contested.insert(spelling.clone());
            }
        }
        for (spelling, is_final) in &mut chosen {
            if !*is_final && !contested.contains(spelling) {
                *is_final = true;
                taken.unique(spelling.clone());
            }
        }
    }
    chosen
        .into_iter()
        .map(|(spelling, is_final)| if is_final { spelling } else { taken.unique(spelling) })
        .collect()
}

fn upper_camel(name: &str) -> String {
    let name = words(name).to_upper_camel_case();
    if name.starts_with(|c: char| c.is_ascii_digit()) { format!("N{name}") } else { name }
}

fn snake(name: &str) -> String {
    let name = words(name).to_snake_case();
    if name.starts_with(|c: char| c.is_ascii_digit()) { format!("n{name}") } else { name }
}

/// ASCII text with at least one letter or digit.
fn words(name: &str) -> String {
    let mut words = String::new();
    for c in name.chars().take(MAX_CHARS) {
        if c.is_ascii() {
            words.push(c);
        } else {
            let _ = write!(words, " u{:04x} ", u32::from(c));
        }
    }
    match words.contains(|c: char| c.is_ascii_alphanumeric()) {
        true => words,
        false if words.is_empty() => "empty".to_owned(),
        false => spell_symbols(&words),
    }
}

/// Replaces each symbol with a word, so that `-date` differs from `date`.
fn spell_symbols(name: &str) -> String {
    let word = |c: char| match c {
        '_' => " underscore ".to_owned(),
        '-' => " minus ".to_owned(),
        '+' => " plus ".to_owned(),
        '.' => " dot ".to_owned(),
        '/' => " slash ".to_owned(),
        '*' => " star ".to_owned(),
        '<' => " less ".to_owned(),
        '>' => " greater ".to_owned(),
        '=' => " equal ".to_owned(),
        '!' => " not ".to_owned(),
        '@' => " at ".to_owned(),
        '#' => " hash ".to_owned(),
        '$' => " dollar ".to_owned(),
        ' ' => " space ".to_owned(),
        _ if c.is_ascii_alphanumeric() => c.to_string(),
        _ => format!(" u{:04x} ", u32::from(c)),
    };
    name.chars().take(MAX_CHARS).map(word).collect()
}

/// Six hex digits of FNV-1a, which unlike the standard hasher is the same in every release.
fn short_hash(name: &str) -> String {
    let hash =
        name.bytes().fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    format!("{:06x}", (hash >> 24) ^ (hash & 0xff_ffff))
}

fn contains_word(words: &str, name: &str) -> bool {
    words.split(' ').any(|word| word == name)
}
